//! The library, through its public API, against plain `f64` references.

mod matmul;
mod operations;
mod support;
mod tensor;
