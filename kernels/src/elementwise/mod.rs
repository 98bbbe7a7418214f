//! The activations, and the kernel that users instantiate for their own functions of each element.

pub mod activation;
pub mod gradient;
mod macros;
pub mod map;
pub mod nonlinear;
