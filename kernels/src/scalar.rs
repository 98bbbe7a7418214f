//! The element types that the library computes with.

use kernel_runtime::{Float, Storable, bf16, f16};

use crate::dtype::DType;
use crate::format::Format;

/// Any element type that the operations accept: a [`Numeric`] type, or `bool`.
#[diagnostic::on_unimplemented(
    message = "the library does not compute with `{Self}`",
    note = "its operations take tensors of `f32`, `f16`, `bf16`, `bool`, and integers of up to 32 bits"
)]
pub trait Scalar: Storable + Copy + Typed + 'static {
    /// The result type of a sum or a product: the same type for floats, `i32` for signed integers, and `u32`
    /// for unsigned integers and `bool`.
    type Sum: Numeric;
}

/// An element type that supports arithmetic: a [`Real`] type, or an integer of 8, 16 or 32 bits. Integers wrap
/// on overflow.
#[diagnostic::on_unimplemented(
    message = "the library does no arithmetic on `{Self}`",
    note = "it takes tensors of `f32`, `f16`, `bf16`, and integers of up to 32 bits"
)]
pub trait Numeric: Scalar {}

/// An element type that supports bitwise operations: an integer of 8, 16 or 32 bits, or `bool`.
pub trait Bitwise: Scalar {}

/// A floating-point element type: `f32`, `f16` or `bf16`. Arithmetic and accumulation always use `f32`.
#[diagnostic::on_unimplemented(
    message = "the library does not compute with `{Self}`",
    note = "its operations take tensors of `f32`, `f16` or `bf16`"
)]
pub trait Real: Sealed + Numeric + Scalar<Sum = Self> {}

pub trait Sealed: Float {
    const FORMAT: Format;
}

pub trait Typed {
    const DTYPE: DType;

    /// The value as the word that a kernel computes with.
    fn to_word(self) -> u32;
}

macro_rules! scalars {
    ($($ty:ty: $name:ident, $sum:ty, [$($bound:ident),*], $word:expr;)*) => {$(
        impl Scalar for $ty {
            type Sum = $sum;
        }

        impl Typed for $ty {
            const DTYPE: DType = DType::$name;

            fn to_word(self) -> u32 {
                $word(self)
            }
        }

        $(impl $bound for $ty {})*
    )*};
}

scalars! {
    f32: F32, f32, [Numeric, Real], f32::to_bits;
    f16: F16, f16, [Numeric, Real], |x: f16| x.to_f32().to_bits();
    bf16: Bf16, bf16, [Numeric, Real], |x: bf16| x.to_f32().to_bits();
    i32: I32, i32, [Numeric, Bitwise], i32::cast_unsigned;
    i16: I16, i32, [Numeric, Bitwise], |x| i32::from(x).cast_unsigned();
    i8: I8, i32, [Numeric, Bitwise], |x| i32::from(x).cast_unsigned();
    u32: U32, u32, [Numeric, Bitwise], u32::from;
    u16: U16, u32, [Numeric, Bitwise], u32::from;
    u8: U8, u32, [Numeric, Bitwise], u32::from;
    bool: Bool, u32, [Bitwise], u32::from;
}

impl Sealed for f32 {
    const FORMAT: Format = Format::F32;
}

impl Sealed for f16 {
    const FORMAT: Format = Format::F16;
}

impl Sealed for bf16 {
    const FORMAT: Format = Format::Bf16;
}
