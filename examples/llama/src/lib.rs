//! A Llama language model on the kernel library.
