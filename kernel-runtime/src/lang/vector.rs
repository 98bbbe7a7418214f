//! Vectors of two to four components.

use std::iter::Sum;
use std::ops::*;

use kernel_macros::{builtin, swizzles};

use super::lane::AnyLane;
use crate::arguments::Arguments;
use crate::instances::{combine_ids, id_of};
use crate::lang::field::{Field, Scalars, plain_members};
use crate::parameter::{Argument, Parameter, Plain};
use crate::{DeviceValue, Element, Number, bf16, device, f16};

fn replace_if<T>(value: T, passes: impl Fn(&T, &T) -> bool, bound: T) -> T {
    if passes(&value, &bound) { bound } else { value }
}

macro_rules! operators {
    ($vector:ident { $($lane:ident),* } $op:ident $method:ident $assign:ident $assign_method:ident) => {
        impl<T: AnyLane + $op<Output = T>> $op for $vector<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self { $($lane: self.$lane.$method(other.$lane)),* }
            }
        }

        impl<T: AnyLane + $op<Output = T>> $op<T> for $vector<T> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.$method(Self::splat(other))
            }
        }

        impl<T: AnyLane, R> $assign<R> for $vector<T>
        where
            Self: $op<R, Output = Self>,
        {
            fn $assign_method(&mut self, other: R) {
                *self = self.$method(other);
            }
        }
    };
}

macro_rules! scalar_on_the_left {
    ($vector:ident: $($scalar:ty),*) => {$(
        scalar_on_the_left!($vector $scalar, Add add, Sub sub, Mul mul, Div div);
    )*};
    ($vector:ident $scalar:ty, $($op:ident $method:ident),*) => {$(
        impl $op<$vector<$scalar>> for $scalar {
            type Output = $vector<$scalar>;

            fn $method(self, other: $vector<$scalar>) -> Self::Output {
                $vector::splat(self).$method(other)
            }
        }
    )*};
}

macro_rules! casts {
    ($vector:ident: $($name:ident $to:ty, $cast:ident;)*) => {$(
        #[doc = concat!("Each component `as ", stringify!($to), "`.")]
        pub fn $name(self) -> $vector<$to> {
            self.map(T::$cast)
        }
    )*};
}

macro_rules! vector {
    (
        $(#[$doc:meta])* $vector:ident $function:ident $count:literal
        { $($lane:ident $index:literal $axis:ident $with:ident),* }
        $as_f32:ident $as_f64:ident $as_i32:ident $as_u32:ident $as_usize:ident
    ) => {
        $(#[$doc])*
        ///
        /// Operators work on each component, with a vector or a scalar on either side. In memory it is
        /// an array of its components, with no padding. A vector of `bool`s is a mask.
        ///
        /// Any two to four component names make a swizzle: a method such as `yx()` or `xxyy()`, which
        /// gives a vector of those components.
        #[builtin(Vector<T, $count>)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(C)]
        pub struct $vector<T> {
            $(
                #[doc = concat!("Component ", $index, ".")]
                pub $lane: T,
            )*
        }

        #[doc = concat!("Short for [`", stringify!($vector), "::new`].")]
        #[device]
        #[inline(always)]
        pub const fn $function<T: AnyLane>($($lane: T),*) -> $vector<T> {
            $vector { $($lane),* }
        }

        impl<T: AnyLane> $vector<T> {
            swizzles!($($lane)*);

            /// A vector of these components.
            pub const fn new($($lane: T),*) -> Self {
                Self { $($lane),* }
            }

            /// A vector with `value` in each component.
            pub const fn splat(value: T) -> Self {
                Self { $($lane: value),* }
            }

            /// A vector of these components.
            pub const fn from_array([$($lane),*]: [T; $count]) -> Self {
                Self { $($lane),* }
            }

            /// The components as an array.
            pub const fn to_array(self) -> [T; $count] {
                [$(self.$lane),*]
            }

            /// Applies a function to each component.
            pub fn map<U: AnyLane>(self, apply: impl FnMut(T) -> U) -> $vector<U> {
                $vector::from_array(self.to_array().map(apply))
            }

            $(
                #[doc = concat!("The vector with another `", stringify!($lane), "`.")]
                #[must_use]
                pub const fn $with(self, $lane: T) -> Self {
                    Self { $lane, ..self }
                }
            )*
        }

        impl<T: Number> $vector<T> {
            /// Zero in each component.
            pub const ZERO: Self = Self::splat(T::ZERO);
            /// One in each component.
            pub const ONE: Self = Self::splat(T::ONE);
            /// The least finite value in each component.
            pub const MIN: Self = Self::splat(T::MIN);
            /// The greatest finite value in each component.
            pub const MAX: Self = Self::splat(T::MAX);
            $(
                #[doc = concat!("The unit vector along the ", stringify!($lane), " axis.")]
                pub const $axis: Self = Self::ZERO.$with(T::ONE);
            )*
            /// The unit vector along each axis.
            pub const AXES: [Self; $count] = [$(Self::$axis),*];

            casts! {
                $vector: $as_f32 f32, to_f32; $as_f64 f64, lane_as_f64; $as_i32 i32, lane_as_i32;
                $as_u32 u32, lane_as_u32; $as_usize usize, lane_as_usize;
            }

            /// The lesser of each pair of components.
            #[must_use]
            pub fn min(self, other: Self) -> Self {
                Self { $($lane: self.$lane.lane_min(other.$lane)),* }
            }

            /// The greater of each pair of components.
            #[must_use]
            pub fn max(self, other: Self) -> Self {
                Self { $($lane: self.$lane.lane_max(other.$lane)),* }
            }

            /// Clamps each component between the matching components of `low` and `high`. A NaN stays NaN.
            #[must_use]
            pub fn clamp(self, low: Self, high: Self) -> Self {
                let raised = Self { $($lane: replace_if(self.$lane, T::lt, low.$lane)),* };
                Self { $($lane: replace_if(raised.$lane, T::gt, high.$lane)),* }
            }

            /// The sum of the components.
            pub fn element_sum(self) -> T {
                self.reduce(T::add)
            }

            /// The product of the components.
            pub fn element_product(self) -> T {
                self.reduce(T::mul)
            }

            /// The least component.
            pub fn min_element(self) -> T {
                self.reduce(T::lane_min)
            }

            /// The greatest component.
            pub fn max_element(self) -> T {
                self.reduce(T::lane_max)
            }

            /// The index of the smallest component, or of the first one if several are equal.
            pub fn min_position(self) -> usize {
                (1..$count).fold(0, |best, lane| if self[lane] < self[best] { lane } else { best })
            }

            /// The index of the largest component, or of the first one if several are equal.
            pub fn max_position(self) -> usize {
                (1..$count).fold(0, |best, lane| if self[lane] > self[best] { lane } else { best })
            }

            /// The dot product.
            pub fn dot(self, other: Self) -> T {
                (self * other).element_sum()
            }

            /// The squared length, which is the vector's dot product with itself.
            pub fn length_squared(self) -> T {
                self.dot(self)
            }

            /// The squared Euclidean distance to `other`.
            pub fn distance_squared(self, other: Self) -> T {
                (self - other).length_squared()
            }

            fn reduce(self, combine: impl Fn(T, T) -> T) -> T {
                self.to_array().into_iter().skip(1).fold(self.x, combine)
            }
        }

        operators!($vector { $($lane),* } Add add AddAssign add_assign);
        operators!($vector { $($lane),* } Sub sub SubAssign sub_assign);
        operators!($vector { $($lane),* } Mul mul MulAssign mul_assign);
        operators!($vector { $($lane),* } Div div DivAssign div_assign);
        operators!($vector { $($lane),* } Rem rem RemAssign rem_assign);
        operators!($vector { $($lane),* } BitAnd bitand BitAndAssign bitand_assign);
        operators!($vector { $($lane),* } BitOr bitor BitOrAssign bitor_assign);
        operators!($vector { $($lane),* } BitXor bitxor BitXorAssign bitxor_assign);
        operators!($vector { $($lane),* } Shl shl ShlAssign shl_assign);
        operators!($vector { $($lane),* } Shr shr ShrAssign shr_assign);
        scalar_on_the_left!($vector: f32, f64, f16, bf16, u32, i32, usize);

        impl<T: Number + Neg<Output = T>> Neg for $vector<T> {
            type Output = Self;

            fn neg(self) -> Self {
                self.map(T::neg)
            }
        }

        impl<T: AnyLane + Not<Output = T>> Not for $vector<T> {
            type Output = Self;

            fn not(self) -> Self {
                self.map(T::not)
            }
        }

        impl<T: Number> Sum for $vector<T> {
            fn sum<I: Iterator<Item = Self>>(vectors: I) -> Self {
                vectors.fold(Self::ZERO, Add::add)
            }
        }

        impl<'a, T: Number> Sum<&'a Self> for $vector<T> {
            fn sum<I: Iterator<Item = &'a Self>>(vectors: I) -> Self {
                vectors.copied().sum()
            }
        }

        impl<T> Index<usize> for $vector<T> {
            type Output = T;

            fn index(&self, lane: usize) -> &T {
                [$(&self.$lane),*][lane]
            }
        }

        impl<T> IndexMut<usize> for $vector<T> {
            fn index_mut(&mut self, lane: usize) -> &mut T {
                [$(&mut self.$lane),*][lane]
            }
        }

        impl<T: AnyLane> From<[T; $count]> for $vector<T> {
            fn from(lanes: [T; $count]) -> Self {
                Self::from_array(lanes)
            }
        }

        impl<T: AnyLane> From<$vector<T>> for [T; $count] {
            fn from(vector: $vector<T>) -> Self {
                vector.to_array()
            }
        }

        impl<T: AnyLane + DeviceValue> Parameter for $vector<T> {
            type ParameterHostType<'a> = Self;
            type ParameterKind = Plain;
            const DEVICE_ID: u64 = combine_ids(&[id_of(stringify!($vector)), T::DEVICE_ID]);

            fn pass_absent(arguments: &mut Arguments<'_>) {
                <[T; $count]>::pass_absent(arguments);
            }
        }

        impl<T: AnyLane + DeviceValue> Argument<Self> for $vector<T> {
            fn pass_to_kernel<'a>(&'a mut self, arguments: &mut Arguments<'a>) {
                $(self.$lane.pass_to_kernel(arguments);)*
            }
        }

        impl<T: AnyLane + DeviceValue> DeviceValue for $vector<T> {
            fn device_zero() -> Self {
                Self::splat(T::device_zero())
            }
        }

        // SAFETY: a `repr(C)` struct of fields of one `Zeroable` type.
        unsafe impl<T: bytemuck::Zeroable> bytemuck::Zeroable for $vector<T> {}
        // SAFETY: a `repr(C)` struct of fields of one `Pod` type has no padding.
        unsafe impl<T: bytemuck::Pod> bytemuck::Pod for $vector<T> {}
        impl<T: Number + Element> crate::Storable for $vector<T> {}
        // SAFETY: it is `Pod`.
        unsafe impl<T: Number + Element> Field for $vector<T> {
            plain_members!();

            fn list_scalars(offset: usize, scalars: &mut Scalars) {
                <[T; $count]>::list_scalars(offset, scalars);
            }
        }
    };
}

vector! {
    /// A vector of two components.
    Vec2 vec2 2 { x 0 X with_x, y 1 Y with_y }
    as_vec2 as_dvec2 as_ivec2 as_uvec2 as_usizevec2
}

vector! {
    /// A vector of three components.
    Vec3 vec3 3 { x 0 X with_x, y 1 Y with_y, z 2 Z with_z }
    as_vec3 as_dvec3 as_ivec3 as_uvec3 as_usizevec3
}

vector! {
    /// A vector of four components. With a 32-bit type, it is loaded or stored in one 16-byte buffer access.
    Vec4 vec4 4 { x 0 X with_x, y 1 Y with_y, z 2 Z with_z, w 3 W with_w }
    as_vec4 as_dvec4 as_ivec4 as_uvec4 as_usizevec4
}

impl<T: Number> Vec2<T> {
    /// Appends a component.
    pub const fn extend(self, z: T) -> Vec3<T> {
        vec3(self.x, self.y, z)
    }
}

impl<T: Number> Vec3<T> {
    /// Appends a component.
    pub const fn extend(self, w: T) -> Vec4<T> {
        vec4(self.x, self.y, self.z, w)
    }

    /// Drops the last component.
    pub const fn truncate(self) -> Vec2<T> {
        vec2(self.x, self.y)
    }

    /// The cross product.
    #[must_use]
    pub fn cross(self, other: Self) -> Self {
        let turn = |v: Self| vec3(v.y, v.z, v.x);
        turn(self * turn(other) - turn(self) * other)
    }
}

impl<T: Number> Vec4<T> {
    /// Drops the last component.
    pub const fn truncate(self) -> Vec3<T> {
        vec3(self.x, self.y, self.z)
    }
}
