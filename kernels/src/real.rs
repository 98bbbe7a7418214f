//! The element types that the library computes with.

use kernel_runtime::{Float, bf16, f16};

use crate::Tensor;
use crate::matmul::AnyWeight;

/// `f32`, `f16` or `bf16`. Whichever is stored, the library computes and sums in `f32`.
#[diagnostic::on_unimplemented(
    message = "the library does not compute with `{Self}`",
    note = "its operations take tensors of `f32`, `f16` or `bf16`"
)]
pub trait Real: Sealed {}

pub trait Sealed: Float {
    fn as_weight(tensor: &Tensor<Self>) -> &dyn AnyWeight;
}

macro_rules! reals {
    ($($ty:ty),*) => {$(
        impl Real for $ty {}

        impl Sealed for $ty {
            fn as_weight(tensor: &Tensor<Self>) -> &dyn AnyWeight {
                tensor
            }
        }
    )*};
}

reals!(f32, f16, bf16);

pub(crate) const fn is_f32<T: Real>() -> bool {
    size_of::<T>() == 4
}
