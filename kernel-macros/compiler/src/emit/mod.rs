//! The back ends: a shader and native code from the IR, and the Rust that launches them.

pub mod cpu;
pub mod host;
pub mod wgsl;
