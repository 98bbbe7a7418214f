//! The methods of `f32`, for every float type.

use std::cmp::Ordering;

use half::{bf16, f16};

use super::lane::{InScope, Lane};

/// Calls `$then!` with the methods that all take and give floats.
macro_rules! with_functions {
    ($then:ident) => {
        $then! {
            floor() ceil() trunc() round() round_ties_even() fract() recip() sqrt() cbrt()
            exp() exp2() exp_m1() ln() ln_1p() log2() log10() log(base) powf(exponent)
            sin() cos() tan() asin() acos() atan() atan2(x) hypot(other)
            sinh() cosh() tanh() asinh() acosh() atanh() to_degrees() to_radians()
            mul_add(factor, addend) midpoint(other) div_euclid(divisor) rem_euclid(divisor)
        }
    };
}

/// The same, for those that every float type has as its own.
macro_rules! with_inherent {
    ($then:ident) => {
        $then! {
            signum() -> Self, copysign(sign: Self) -> Self, clamp(low: Self, high: Self) -> Self,
            is_finite() -> bool, is_infinite() -> bool, is_normal() -> bool,
            is_sign_positive() -> bool, is_sign_negative() -> bool,
        }
    };
}

macro_rules! declare {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty,)*) => {$(
        #[doc = concat!("As [`f32::", stringify!($name), "`].")]
        #[must_use]
        fn $name(self $(, $parameter: $ty)*) -> $result;
    )*};
    ($($name:ident($($parameter:ident),*))*) => {
        declare!($($name($($parameter: Self),*) -> Self,)*);
    };
}

macro_rules! forward {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty,)*) => {$(
        #[inline]
        fn $name(self $(, $parameter: $ty)*) -> $result {
            self.$name($($parameter),*)
        }
    )*};
    ($($name:ident($($parameter:ident),*))*) => {
        forward!($($name($($parameter: Self),*) -> Self,)*);
    };
}

macro_rules! in_f32 {
    ($($name:ident($($parameter:ident),*))*) => {$(
        #[inline]
        fn $name(self $(, $parameter: Self)*) -> Self {
            Self::from_f32(f32::$name(self.to_f32() $(, $parameter.to_f32())*))
        }
    )*};
}

/// The maths functions and constants of a [`Float`](crate::Float). `f16` and `bf16` compute in `f32`, and round once.
///
/// A type with the bound `Float` has these members with no import. Import this trait only to call
/// them on a concrete `f16` or `bf16`.
#[allow(clippy::wrong_self_convention)]
pub trait FloatMath: Lane {
    /// The distance from 1 to the next greater value.
    const EPSILON: Self;
    /// The least positive normal value.
    const MIN_POSITIVE: Self;
    /// Not a number.
    const NAN: Self;
    /// The number of significant binary digits.
    const MANTISSA_DIGITS: u32;
    /// π.
    const PI: Self;
    /// The base of the natural logarithm.
    const E: Self;
    /// ln 2.
    const LN_2: Self;
    /// log₂ e.
    const LOG2_E: Self;
    /// √2.
    const SQRT_2: Self;
    /// 1 / √2.
    const FRAC_1_SQRT_2: Self;

    with_functions!(declare);
    with_inherent!(declare);
    declare! {
        powi(exponent: i32) -> Self, sin_cos() -> (Self, Self), is_subnormal() -> bool,
        next_up() -> Self, next_down() -> Self,
    }

    /// As [`f32::total_cmp`].
    fn total_cmp(&self, other: &Self) -> Ordering;

    /// The error function. On a concrete `f32` or `f64`, call [`erf`](crate::math::erf).
    #[must_use]
    fn erf(self) -> Self;

    /// The complementary error function, `1 - erf(self)`. On a concrete `f32` or `f64`, call
    /// [`erfc`](crate::math::erfc).
    #[must_use]
    fn erfc(self) -> Self;

    #[doc(hidden)]
    fn __float_math_in_scope(self) -> InScope {
        InScope
    }
}

macro_rules! common {
    ($ty:ty, $($constants:ident)::+) => {
        const EPSILON: Self = <$ty>::EPSILON;
        const MIN_POSITIVE: Self = <$ty>::MIN_POSITIVE;
        const NAN: Self = <$ty>::NAN;
        const MANTISSA_DIGITS: u32 = <$ty>::MANTISSA_DIGITS;
        const PI: Self = $($constants)::+::PI;
        const E: Self = $($constants)::+::E;
        const LN_2: Self = $($constants)::+::LN_2;
        const LOG2_E: Self = $($constants)::+::LOG2_E;
        const SQRT_2: Self = $($constants)::+::SQRT_2;
        const FRAC_1_SQRT_2: Self = $($constants)::+::FRAC_1_SQRT_2;

        with_inherent!(forward);

        #[inline]
        fn total_cmp(&self, other: &Self) -> Ordering {
            <$ty>::total_cmp(self, other)
        }
    };
}

macro_rules! primitives {
    ($($ty:ident)*) => {$(
        impl FloatMath for $ty {
            common!($ty, std::$ty::consts);
            with_functions!(forward);
            forward! {
                powi(exponent: i32) -> Self, sin_cos() -> (Self, Self), is_subnormal() -> bool,
                next_up() -> Self, next_down() -> Self,
            }

            #[inline]
            fn erf(self) -> Self {
                libm::Libm::<Self>::erf(self)
            }

            #[inline]
            fn erfc(self) -> Self {
                libm::Libm::<Self>::erfc(self)
            }
        }
    )*};
}

macro_rules! halves {
    ($($ty:ident)*) => {$(
        impl FloatMath for $ty {
            common!($ty, $ty);
            with_functions!(in_f32);

            fn powi(self, exponent: i32) -> Self {
                Self::from_f32(self.to_f32().powi(exponent))
            }

            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }

            fn is_subnormal(self) -> bool {
                self.classify() == std::num::FpCategory::Subnormal
            }

            fn next_up(self) -> Self {
                Self::from_bits(match self.to_bits() {
                    bits if self.is_nan() || self == Self::INFINITY => bits,
                    0x8000 => 1,
                    bits if self.is_sign_negative() => bits - 1,
                    bits => bits + 1,
                })
            }

            fn next_down(self) -> Self {
                -(-self).next_up()
            }

            fn erf(self) -> Self {
                Self::from_f32(libm::erff(self.to_f32()))
            }

            fn erfc(self) -> Self {
                Self::from_f32(libm::erfcf(self.to_f32()))
            }
        }
    )*};
}

primitives!(f32 f64);
halves!(f16 bf16);
