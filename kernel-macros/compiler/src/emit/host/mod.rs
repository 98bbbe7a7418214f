//! The Rust that the macros give back.

pub mod assumptions;
pub mod compiled;
pub mod data;
mod element;
pub mod generic;
pub mod hidden_members;
mod holder;
mod host_type;
mod inherent;
mod interface;
pub mod kernel;
mod probe;
pub mod registry;
pub mod replica;
pub mod source;
