//! Machine-learning kernels written in Rust.
//!
//! Operations take [`Tensor`]s, follow PyTorch's names and conventions, and queue their work on
//! the tensors' [`Device`]. Only a read waits for it.
//!
//! # Outputs
//!
//! An operation returns a new tensor, and its `_into` form writes to one of yours. That tensor must
//! have the result's shape or, as with PyTorch's `out`, no elements. It is written in place if it is
//! contiguous and aligned to 4 elements, and otherwise becomes a contiguous tensor in a new buffer.
//! Its clones and views keep their values. To write to a part of a tensor, pass a [`TensorMut`].
//!
//! # Errors
//!
//! Besides the errors that it lists, any operation fails if its tensors are on different devices,
//! if the device cannot hold one of them, or if the device has failed. A call that fails on a
//! working device has changed nothing.

mod attention;
mod call;
mod convert;
mod cross_entropy;
#[cfg(not(target_arch = "wasm32"))]
mod display;
mod elementwise;
mod embedding;
mod erased;
mod format;
mod group;
mod increment;
mod join;
mod lora;
mod matmul;
mod norm;
mod optimizer;
mod paged;
#[cfg(prebuilt)]
mod prebuilt;
mod precision;
mod quantized;
mod real;
mod reduce;
mod rope;
mod rows;
mod shaders;
mod softmax;
mod tensor;
pub mod tile;
mod variant;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

/// The `#[device]` helpers that the library's kernels are made of, for use in your own.
pub mod helpers {
    pub use crate::group::{group_max, group_min, group_sum};
    pub use crate::matmul::loops::factor::{Factor, FactorLayout, accumulate};
}

pub use attention::{
    Attention, KvCache, attention, attention_backward, attention_backward_into,
    attention_backward_with_lse, attention_backward_with_lse_into, attention_into,
    attention_with_lse,
};
pub use cross_entropy::{
    CrossEntropy, Reduction, cross_entropy, cross_entropy_backward, cross_entropy_backward_into,
    cross_entropy_into,
};
pub use elementwise::activation::Activation;
pub use elementwise::arithmetic::*;
pub use elementwise::nonlinear::*;
pub use embedding::{embedding, embedding_backward, embedding_backward_into, embedding_into};
pub use increment::increment;
pub use join::{concat, concat_into};
pub use kernel_runtime as runtime;
pub use kernel_runtime::{Buffer, Device, Element, Error, Float, View, ViewMut, bf16, f16};
pub use lora::*;
pub use matmul::{Gemm, Weight, linear, linear_into, matmul, matmul_into};
pub use norm::*;
pub use optimizer::{Adam, Sgd, adam_step, adam_step_recordable, clip_grad_norm, sgd_step};
pub use paged::PagedKvCache;
pub use precision::Precision;
pub use quantized::{Quantization, Quantized};
pub use real::Real;
pub use reduce::*;
pub use rope::{Rope, rope, rope_backward, rope_backward_into, rope_in_place, rope_into};
pub use shaders::{shaders, variants};
pub use softmax::*;
pub use tensor::{Tensor, TensorMut, Writable};
pub use variant::Variant;
