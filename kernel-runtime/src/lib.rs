//! Write GPU kernels in Rust, and run them.
