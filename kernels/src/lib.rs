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
//! # Indices
//!
//! Indices are `u32`. They are on the device, and a call does not wait to look at them, so one that is
//! out of range is no error. It reads as NaN, or as 0 in a type without NaN, and nothing is written to it.
//!
//! # Errors
//!
//! Besides the errors that it lists, any operation fails if its tensors are on different devices,
//! if the device cannot hold one of them, or if the device has failed. A call that fails on a
//! working device has changed nothing.

mod arrange;
mod attention;
mod call;
mod conv;
mod cross_entropy;
#[cfg(not(target_arch = "wasm32"))]
mod display;
mod dtype;
mod elementwise;
mod embedding;
mod erased;
mod fft;
#[cfg(all(feature = "safetensors", not(target_arch = "wasm32")))]
mod files;
mod format;
mod group;
mod increment;
mod indexing;
mod join;
mod lora;
mod loss;
mod matmul;
mod norm;
mod optimizer;
mod paged;
mod parallel;
mod pointwise;
#[cfg(prebuilt)]
mod prebuilt;
mod precision;
mod quantized;
mod random;
mod reduce;
mod resize;
mod rope;
mod rows;
mod scalar;
mod shaders;
mod softmax;
mod tensor;
pub mod tile;
mod turns;
mod variant;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

/// The `#[device]` helpers that the library's kernels are made of, for use in your own.
pub mod helpers {
    pub use crate::group::{group_max, group_min, group_sum};
    pub use crate::matmul::loops::factor::{Factor, FactorLayout, accumulate};
}

pub use arrange::*;
pub use attention::{
    Attention, KvCache, attention, attention_backward, attention_backward_into,
    attention_backward_with_lse, attention_backward_with_lse_into, attention_into,
    attention_with_lse,
};
pub use conv::{backward::*, forward::*, options::*, pool::*, transposed::*};
pub use cross_entropy::{
    CrossEntropy, Reduction, cross_entropy, cross_entropy_backward, cross_entropy_backward_into,
    cross_entropy_into,
};
pub use elementwise::activation::Activation;
pub use elementwise::nonlinear::*;
pub use embedding::{embedding, embedding_backward, embedding_backward_into, embedding_into};
pub use fft::{fft, fft_into, ifft, ifft_into, irfft, irfft_into, rfft, rfft_into};
#[cfg(all(feature = "safetensors", not(target_arch = "wasm32")))]
pub use files::{FileError, SafeTensors, Savable, save_safetensors};
pub use increment::increment;
pub use indexing::{gather::*, scatter::*};
pub use join::{concat, concat_into};
pub use kernel_runtime as runtime;
pub use kernel_runtime::{Buffer, Device, Element, Error, Float, View, ViewMut, bf16, f16};
pub use lora::*;
pub use loss::*;
pub use matmul::{Gemm, Weight, linear, linear_backward, linear_into, matmul, matmul_into};
pub use norm::{channels::*, *};
pub use optimizer::{Adam, Sgd, adam_step, adam_step_recordable, clip_grad_norm, sgd_step};
pub use paged::PagedKvCache;
pub use parallel::{buffers, tensors::*};
pub use pointwise::{Operand, binary::*, ternary::*, unary::*};
pub use precision::Precision;
pub use quantized::{Quantization, Quantized};
pub use random::generator::{
    Generator, dropout, dropout_backward, dropout_backward_into, rand, randn,
};
pub use random::{multinomial::multinomial, rng::Rng};
pub use reduce::*;
pub use resize::*;
pub use rope::{Rope, rope, rope_backward, rope_backward_into, rope_in_place, rope_into};
pub use scalar::{Bitwise, Numeric, Real, Scalar};
pub use shaders::{shaders, variants};
pub use softmax::*;
pub use tensor::{INFER, Tensor, TensorMut, Writable};
pub use variant::Variant;
