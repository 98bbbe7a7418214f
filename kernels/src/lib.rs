//! Machine-learning kernels written in Rust.
