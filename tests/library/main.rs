//! The library, against plain `f64` references.

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate browser_test;

mod extending;
mod failures;
mod families;
mod matmul;
mod operations;
mod outputs;
mod pytorch;
mod refusals;
mod sharing;
mod strided;
mod support;
mod tensor;
#[cfg(not(target_arch = "wasm32"))]
mod traffic;
mod tuning;
mod variants;
