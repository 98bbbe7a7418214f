//! The element types that the library computes with.

use kernel_runtime::{Float, bf16, f16};

use crate::format::Format;

/// `f32`, `f16` or `bf16`. Whichever is stored, the library computes and sums in `f32`.
#[diagnostic::on_unimplemented(
    message = "the library does not compute with `{Self}`",
    note = "its operations take tensors of `f32`, `f16` or `bf16`"
)]
pub trait Real: Sealed {}

pub trait Sealed: Float {
    const FORMAT: Format;
}

macro_rules! reals {
    ($($ty:ty: $name:ident),*) => {$(
        impl Real for $ty {}

        impl Sealed for $ty {
            const FORMAT: Format = Format::$name;
        }
    )*};
}

reals!(f32: F32, f16: F16, bf16: Bf16);

pub(crate) const fn is_f32<T: Real>() -> bool {
    matches!(T::FORMAT, Format::F32)
}
