//! The compiler from Rust kernels to WGSL.
