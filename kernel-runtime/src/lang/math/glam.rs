//! Conversions to and from the types of the `glam` crate.

use crate::lang::quaternion::Quat;
use crate::{Element, Mat2, Mat3, Mat4, Vec2, Vec3, Vec4};

/// Views a slice of a glam type as buffer elements, so that you can upload or download it with no extra copy.
///
/// Some of glam's types are aligned to 16 bytes and this crate's are not, so the reverse cast is
/// not possible. To download, read into a slice of the glam type.
///
/// ```
/// use kernel_runtime::math::GlamSlice;
///
/// # fn main() -> Result<(), kernel_runtime::Error> {
/// let device = kernel_runtime::Device::new()?;
/// let buffer = device.upload([glam::Vec4::X, glam::Vec4::W].as_elements())?;
/// let mut colours = vec![glam::Vec4::ZERO; buffer.len()];
/// buffer.read_into(colours.as_elements_mut())?;
/// assert_eq!(colours[1], glam::Vec4::W);
/// # Ok(())
/// # }
/// ```
pub trait GlamSlice {
    /// The type that a kernel uses in place of the glam type.
    type Element: Element;

    /// Reinterprets the slice as this crate's matching type.
    fn as_elements(&self) -> &[Self::Element];

    /// Reinterprets the mutable slice as this crate's matching type.
    fn as_elements_mut(&mut self) -> &mut [Self::Element];
}

macro_rules! by_lanes {
    ($($theirs:ident $ours:ty),*) => {$(
        impl From<glam::$theirs> for $ours {
            #[inline]
            fn from(value: glam::$theirs) -> Self {
                Self::from_array(value.into())
            }
        }

        impl From<$ours> for glam::$theirs {
            #[inline]
            fn from(value: $ours) -> Self {
                Self::from_array(value.to_array())
            }
        }
    )*};
}

/// The casts fail to build unless the sizes are equal, and ours is aligned no more strictly.
macro_rules! by_bytes {
    ($($theirs:ident $ours:ty),*) => {$(
        impl From<glam::$theirs> for $ours {
            #[inline]
            fn from(value: glam::$theirs) -> Self {
                bytemuck::must_cast(value)
            }
        }

        impl From<$ours> for glam::$theirs {
            #[inline]
            fn from(value: $ours) -> Self {
                bytemuck::must_cast(value)
            }
        }

        impl GlamSlice for [glam::$theirs] {
            type Element = $ours;

            #[inline]
            fn as_elements(&self) -> &[$ours] {
                bytemuck::must_cast_slice(self)
            }

            #[inline]
            fn as_elements_mut(&mut self) -> &mut [$ours] {
                bytemuck::must_cast_slice_mut(self)
            }
        }
    )*};
}

by_lanes!(Vec3A Vec3<f32>, BVec2 Vec2<bool>, BVec3 Vec3<bool>, BVec4 Vec4<bool>);
by_bytes!(Vec2 Vec2<f32>, Vec3 Vec3<f32>, Vec4 Vec4<f32>);
by_bytes!(DVec2 Vec2<f64>, DVec3 Vec3<f64>, DVec4 Vec4<f64>);
by_bytes!(IVec2 Vec2<i32>, IVec3 Vec3<i32>, IVec4 Vec4<i32>);
by_bytes!(UVec2 Vec2<u32>, UVec3 Vec3<u32>, UVec4 Vec4<u32>);
by_bytes!(Mat2 Mat2, Mat3 Mat3, Mat4 Mat4, Quat Quat);
