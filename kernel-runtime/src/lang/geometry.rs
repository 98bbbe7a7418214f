//! The methods of vectors of `f32`. The compiler's `stdlib/source/vector.rs` has the device's.

use super::vector::{Vec2, Vec3, Vec4, vec2, vec3};

macro_rules! lanewise {
    ($($method:ident($($other:ident),*))*) => {$(
        #[doc = concat!("[`f32::", stringify!($method), "`] of each component.")]
        #[inline]
        #[must_use]
        pub fn $method(self $(, $other: Self)*) -> Self {
            Self::from_array(std::array::from_fn(|i| self[i].$method($($other[i]),*)))
        }
    )*};
}

/// These are `inline` so that only a program that calls one compiles it.
macro_rules! methods {
    ($($(#[$doc:meta])* fn $name:ident $parameters:tt -> $result:ty $body:block)*) => {$(
        $(#[$doc])*
        #[inline]
        #[must_use]
        pub fn $name $parameters -> $result $body
    )*};
}

macro_rules! geometry {
    ($($vector:ident { $($negative:ident $lane:ident),* })*) => {$(
        impl $vector<f32> {
            /// -1 in each component.
            pub const NEG_ONE: Self = Self::splat(-1.0);
            /// Infinity in each component.
            pub const INFINITY: Self = Self::splat(f32::INFINITY);
            /// Negative infinity in each component.
            pub const NEG_INFINITY: Self = Self::splat(f32::NEG_INFINITY);
            $(
                #[doc = concat!("The unit vector against the ", stringify!($lane), " axis.")]
                pub const $negative: Self = Self { $lane: -1.0, ..Self::ZERO };
            )*

            lanewise! {
                abs() signum() floor() ceil() round() trunc() fract() recip() sqrt() exp() exp2()
                ln() log2() sin() cos() tanh() copysign(sign) midpoint(other) div_euclid(divisor)
                rem_euclid(divisor) mul_add(factor, addend)
            }

            methods! {
                /// Raises each component to the power `exponent`.
                fn powf(self, exponent: f32) -> Self {
                    self.map(|lane| lane.powf(exponent))
                }

                /// `self - self.floor()`, which is the `fract` of shading languages.
                fn fract_gl(self) -> Self {
                    self - self.floor()
                }

                /// Clamps each component to the range from 0 to 1.
                fn saturate(self) -> Self {
                    self.clamp(Self::ZERO, Self::ONE)
                }

                /// For each component, a smooth rise from 0 at `low` to 1 at `high`.
                fn smoothstep(self, low: Self, high: Self) -> Self {
                    let t = ((self - low) / (high - low)).saturate();
                    t * t * (3.0 - 2.0 * t)
                }

                /// Whether all components are finite.
                fn is_finite(self) -> bool {
                    self.map(f32::is_finite).all()
                }

                /// Whether any component is NaN.
                fn is_nan(self) -> bool {
                    self.map(f32::is_nan).any()
                }

                /// Whether no component is further than `most` from the same component of `other`.
                fn abs_diff_eq(self, other: Self, most: f32) -> bool {
                    (self - other).abs().cmple(Self::splat(most)).all()
                }

                /// The Euclidean length.
                fn length(self) -> f32 {
                    self.length_squared().sqrt()
                }

                /// The reciprocal of the length.
                fn length_recip(self) -> f32 {
                    self.length().recip()
                }

                /// The Euclidean distance to `other`.
                fn distance(self, other: Self) -> f32 {
                    (self - other).length()
                }

                /// The vector of length 1 in the same direction.
                fn normalize(self) -> Self {
                    self / self.length()
                }

                /// The result of [`Self::normalize`], or `None` if the squared length is zero,
                /// subnormal or not finite.
                fn try_normalize(self) -> Option<Self> {
                    self.length_squared().is_normal().then(|| self.normalize())
                }

                /// The normalised vector, or `fallback` where [`Self::try_normalize`] returns `None`.
                fn normalize_or(self, fallback: Self) -> Self {
                    self.try_normalize().unwrap_or(fallback)
                }

                /// The normalised vector, or zero where [`Self::try_normalize`] returns `None`.
                fn normalize_or_zero(self) -> Self {
                    self.normalize_or(Self::ZERO)
                }

                /// The vector, scaled down if necessary to a length of at most `most`.
                fn clamp_length_max(self, most: f32) -> Self {
                    if self.length_squared() > most * most { self.normalize() * most } else { self }
                }

                /// Interpolates linearly, from `self` at an `amount` of 0 to `other` at 1.
                fn lerp(self, other: Self, amount: f32) -> Self {
                    self + (other - self) * amount
                }

                /// The projection of this vector onto `other`.
                fn project_onto(self, other: Self) -> Self {
                    other * (self.dot(other) / other.length_squared())
                }

                /// The projection of this vector onto `unit`, which must have length 1.
                fn project_onto_normalized(self, unit: Self) -> Self {
                    unit * self.dot(unit)
                }

                /// The part of this vector that is perpendicular to `other`.
                fn reject_from(self, other: Self) -> Self {
                    self - self.project_onto(other)
                }

                /// The part of this vector that is perpendicular to `unit`, which must have length 1.
                fn reject_from_normalized(self, unit: Self) -> Self {
                    self - self.project_onto_normalized(unit)
                }

                /// Reflects this direction off a surface whose `normal` has length 1.
                fn reflect(self, normal: Self) -> Self {
                    self - normal * (2.0 * self.dot(normal))
                }

                /// Refracts this direction through a surface, or returns zero on total internal reflection.
                ///
                /// Both vectors must have length 1. `eta` is the index of refraction before the
                /// surface divided by the index after it.
                fn refract(self, normal: Self, eta: f32) -> Self {
                    let cosine = self.dot(normal);
                    let square = 1.0 - eta * eta * (1.0 - cosine * cosine);
                    if square >= 0.0 { self * eta - normal * (eta * cosine + square.sqrt()) } else { Self::ZERO }
                }
            }
        }
    )*};
}

geometry! {
    Vec2 { NEG_X x, NEG_Y y }
    Vec3 { NEG_X x, NEG_Y y, NEG_Z z }
    Vec4 { NEG_X x, NEG_Y y, NEG_Z z, NEG_W w }
}

impl Vec2<f32> {
    methods! {
        /// The unit vector at `angle` from the x axis, in radians.
        fn from_angle(angle: f32) -> Self {
            vec2(angle.cos(), angle.sin())
        }

        /// The angle from the x axis, between -π and π.
        fn to_angle(self) -> f32 {
            self.y.atan2(self.x)
        }

        /// The angle from this to `other`, between -π and π.
        fn angle_to(self, other: Self) -> f32 {
            self.perp_dot(other).atan2(self.dot(other))
        }

        /// The vector rotated by 90°, from x towards y.
        fn perp(self) -> Self {
            vec2(-self.y, self.x)
        }

        /// The cross product in two dimensions.
        fn perp_dot(self, other: Self) -> f32 {
            self.perp().dot(other)
        }

        /// Rotates `other` by this vector's angle, and scales it by this vector's length.
        fn rotate(self, other: Self) -> Self {
            other * self.x + other.perp() * self.y
        }
    }
}

impl Vec3<f32> {
    methods! {
        /// The angle to `other`, between 0 and π.
        fn angle_between(self, other: Self) -> f32 {
            self.cross(other).length().atan2(self.dot(other))
        }

        /// Two vectors that make an orthonormal basis with this one, whose length is 1.
        fn any_orthonormal_pair(self) -> (Self, Self) {
            // The basis of Duff and others, which has no pole.
            let (Self { x, y, z }, sign) = (self, 1f32.copysign(self.z));
            let bent = vec3(x / (sign + z), y / (sign + z), 1.0);
            (Self::X - bent * (sign * x), Self::Y * sign - bent * y)
        }
    }
}
