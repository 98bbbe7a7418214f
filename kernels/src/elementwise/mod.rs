//! Operations on each element, with broadcasting and any strides.

pub mod activation;
pub mod arithmetic;
mod macros;
pub mod map;
pub mod nonlinear;
