//! The library, against plain `f64` references.

mod extending;
mod matmul;
mod operations;
mod outputs;
mod pytorch;
mod refusals;
mod support;
mod tensor;
mod traffic;
mod tuning;
mod variants;
