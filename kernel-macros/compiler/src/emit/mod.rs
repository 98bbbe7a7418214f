//! The back ends: a shader from the IR, and the Rust that launches it.

pub mod host;
pub mod wgsl;
