//! The Rust that the macros give back.

pub mod data;
pub mod kernel;
pub mod source;
