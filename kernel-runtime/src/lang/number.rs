//! The bounds that generic kernels and helpers are written against.

use std::fmt::Debug;
use std::iter::{Product, Sum};
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

use super::float_math::FloatMath;
pub use super::lane::InScope;
use super::lane::Lane;
use crate::{DeviceValue, Element, bf16, f16};

/// Any integer or float that a kernel can compute with.
pub trait Number:
    Lane
    + DeviceValue
    + Copy
    + Debug
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
    + Sum
    + Product
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    /// Converts from `f32` like an `as` cast: it rounds to a float type, and truncates and
    /// saturates to an integer type.
    fn from_f32(value: f32) -> Self;

    /// Converts to `f32` like an `as` cast.
    fn to_f32(self) -> f32;

    #[doc(hidden)]
    fn __number_in_scope(self) -> InScope {
        InScope
    }
}

/// A floating-point type: `f32`, `f16`, `bf16` or `f64`. The bound also gives all of [`FloatMath`],
/// such as `sqrt` and `exp`.
pub trait Float: Number + FloatMath + Element + Neg<Output = Self> {
    /// Infinity.
    const INFINITY: Self;
    /// Negative infinity.
    const NEG_INFINITY: Self;

    /// The absolute value.
    #[must_use]
    fn abs(self) -> Self;

    /// The lesser value, or the one that is not NaN.
    #[must_use]
    fn min(self, other: Self) -> Self {
        self.lane_min(other)
    }

    /// The greater value, or the one that is not NaN.
    #[must_use]
    fn max(self, other: Self) -> Self {
        self.lane_max(other)
    }

    /// Whether this is NaN.
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    #[doc(hidden)]
    fn __float_in_scope(self) -> InScope {
        InScope
    }
}

macro_rules! number {
    ($ty:ty, $zero:expr, $one:expr, $from:expr, $to:expr) => {
        impl Number for $ty {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const MIN: Self = <$ty>::MIN;
            const MAX: Self = <$ty>::MAX;

            #[inline]
            fn from_f32(value: f32) -> Self {
                $from(value)
            }

            #[inline]
            fn to_f32(self) -> f32 {
                $to(self)
            }
        }
    };
}

macro_rules! primitives {
    ($($ty:ty)*) => {$(number!($ty, 0 as $ty, 1 as $ty, |x| x as $ty, |x| x as f32);)*};
}

primitives!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);
number!(f16, f16::ZERO, f16::ONE, f16::from_f32, f16::to_f32);
number!(bf16, bf16::ZERO, bf16::ONE, bf16::from_f32, bf16::to_f32);

macro_rules! floats {
    ($($ty:ty)*) => {$(
        impl Float for $ty {
            const INFINITY: Self = <$ty>::INFINITY;
            const NEG_INFINITY: Self = <$ty>::NEG_INFINITY;

            fn abs(self) -> Self {
                self.copysign(<Self as Number>::ONE)
            }
        }
    )*};
}

floats!(f16 bf16 f32 f64);
