//! The Rust that the macros give back.

pub mod assumptions;
pub mod compiled;
pub mod data;
mod element;
pub mod kernel;
mod probe;
pub mod replica;
pub mod source;
