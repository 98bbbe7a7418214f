//! Machine-learning kernels written in Rust.
//!
//! Operations take [`Tensor`]s, follow PyTorch's names and conventions, and queue their work on
//! the tensors' [`Device`]. Only a read waits for it.

mod argmax;
mod attention;
#[cfg(test)]
mod barriers;
mod elementwise;
mod embedding;
mod matmul;
mod rms_norm;
mod rope;
mod rows;
mod softmax;
mod tensor;
#[cfg(test)]
mod testing;
mod work;

pub use argmax::argmax;
pub use attention::{Attention, attention};
pub use elementwise::{add, mul, silu, swiglu};
pub use embedding::embedding;
pub use kernel_runtime as runtime;
pub use kernel_runtime::{Buffer, Device, Element, Error, Float, View, ViewMut, bf16, f16};
pub use matmul::{linear, matmul};
pub use rms_norm::rms_norm;
pub use rope::{Rope, rope};
pub use softmax::softmax;
pub use tensor::Tensor;
