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

/// What a comparison such as [`Vec2::cmplt`] gives.
#[device]
pub type BVec2 = Vec2<bool>;

/// What a comparison such as [`Vec3::cmplt`] gives.
#[device]
pub type BVec3 = Vec3<bool>;

/// What a comparison such as [`Vec4::cmplt`] gives.
#[device]
pub type BVec4 = Vec4<bool>;

/// The error function. On an `f32`, rustc warns of `x.erf()`, a name that it keeps for itself.
#[device]
#[must_use]
pub fn erf<T: Float>(x: T) -> T {
    x.erf()
}

/// `1 - erf(x)`, which stays accurate where that would cancel.
#[device]
#[must_use]
pub fn erfc<T: Float>(x: T) -> T {
    x.erfc()
}
