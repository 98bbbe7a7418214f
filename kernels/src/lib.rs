//! Machine-learning kernels written in Rust.
//!
//! Operations take [`Tensor`]s, follow PyTorch's names and conventions, and queue their work on
//! the tensors' [`Device`]. Only a read waits for it.

mod matmul;
mod tensor;

pub use kernel_runtime as runtime;
pub use kernel_runtime::{Buffer, Device, Element, Error, Float, View, ViewMut, bf16, f16};
pub use matmul::{linear, matmul};
pub use tensor::Tensor;
