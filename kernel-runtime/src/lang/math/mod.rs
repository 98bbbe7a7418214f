//! Maths beyond the prelude: quaternions, complex numbers, masks and the error function.
//!
//! The prelude has none of these names, so a program is free to define its own.

mod complex;
#[cfg(feature = "glam")]
mod glam;

use crate::{Float, Vec2, Vec3, Vec4, device};

pub use self::complex::*;
#[cfg(feature = "glam")]
pub use self::glam::GlamSlice;
pub use super::float_math::FloatMath;
pub use super::quaternion::*;

/// A mask of `bool`s, which a comparison such as [`Vec2::cmplt`] returns.
#[device]
pub type BVec2 = Vec2<bool>;

/// A mask of `bool`s, which a comparison such as [`Vec3::cmplt`] returns.
#[device]
pub type BVec3 = Vec3<bool>;

/// A mask of `bool`s, which a comparison such as [`Vec4::cmplt`] returns.
#[device]
pub type BVec4 = Vec4<bool>;

/// The error function. Use this on an `f32`, where rustc warns that `x.erf()` may clash with a
/// future standard method.
#[device]
#[must_use]
pub fn erf<T: Float>(x: T) -> T {
    x.erf()
}

/// The complementary error function, `1 - erf(x)`. It stays accurate where that subtraction would lose precision.
#[device]
#[must_use]
pub fn erfc<T: Float>(x: T) -> T {
    x.erfc()
}
