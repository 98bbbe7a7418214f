//! The Rust that the macros give back.

pub mod compiled;
pub mod data;
pub mod kernel;
pub mod source;
