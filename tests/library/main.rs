//! The library, through its public API, against plain `f64` references.

mod support;
mod tensor;
