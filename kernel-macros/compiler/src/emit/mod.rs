//! The back ends: a shader, native code and a checked program, and the Rust that launches them.

pub mod checked;
pub mod cpu;
pub mod host;
pub mod wgsl;
