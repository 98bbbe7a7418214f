//! Operations on each element of tensors of any type, which share one kernel.
//!
//! The activations are in `elementwise`, with the kernel that users instantiate for their own functions.

pub(crate) mod access;
pub mod binary;
mod cast;
pub(crate) mod functions;
pub(crate) mod input;
pub(crate) mod kernel;
mod operators;
pub(crate) mod rows;
pub mod ternary;
pub mod unary;

pub(crate) use cast::Words;
pub(crate) use functions::{Binary, Cast, Ternary, Unary};
pub use input::Operand;
pub(crate) use input::{Input, Output};
pub(crate) use kernel::Pointwise;
