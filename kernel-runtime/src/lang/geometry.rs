//! The methods of vectors of `f32`. The compiler's `stdlib/source/vector.rs` has the device's.

use super::vector::{Vec2, Vec3, Vec4, vec2, vec3};

macro_rules! lanewise {
    ($($method:ident($($other:ident),*))*) => {$(
        #[doc = concat!("[`f32::", stringify!($method), "`] of each lane.")]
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
            /// -1 in each lane.
            pub const NEG_ONE: Self = Self::splat(-1.0);
            /// Infinity in each lane.
            pub const INFINITY: Self = Self::splat(f32::INFINITY);
            /// Negative infinity in each lane.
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
                /// Raises each lane to one power.
                fn powf(self, exponent: f32) -> Self {
                    self.map(|lane| lane.powf(exponent))
                }

                /// `self - self.floor()`, which is the `fract` of shading languages.
                fn fract_gl(self) -> Self {
                    self - self.floor()
                }

                /// Keeps each lane between 0 and 1.
                fn saturate(self) -> Self {
                    self.clamp(Self::ZERO, Self::ONE)
                }

                /// For each lane, a smooth rise from 0 at `low` to 1 at `high`.
                fn smoothstep(self, low: Self, high: Self) -> Self {
                    let t = ((self - low) / (high - low)).saturate();
                    t * t * (3.0 - 2.0 * t)
                }

                /// Whether each lane is finite.
                fn is_finite(self) -> bool {
                    self.map(f32::is_finite).all()
                }

                /// Whether some lane is NaN.
                fn is_nan(self) -> bool {
                    self.map(f32::is_nan).any()
                }

                /// Whether no lane is further than `most` from the same lane of `other`.
                fn abs_diff_eq(self, other: Self, most: f32) -> bool {
                    (self - other).abs().cmple(Self::splat(most)).all()
                }

                /// The Euclidean length.
                fn length(self) -> f32 {
                    self.length_squared().sqrt()
                }

                /// One over the length.
                fn length_recip(self) -> f32 {
                    self.length().recip()
                }

                /// The length of the difference.
                fn distance(self, other: Self) -> f32 {
                    (self - other).length()
                }

                /// The vector of length 1 in the same direction.
                fn normalize(self) -> Self {
                    self / self.length()
                }

                /// As [`Self::normalize`], if the squared length is a normal number.
                fn try_normalize(self) -> Option<Self> {
                    self.length_squared().is_normal().then(|| self.normalize())
                }

                /// As [`Self::try_normalize`], but `fallback` in place of `None`.
                fn normalize_or(self, fallback: Self) -> Self {
                    self.try_normalize().unwrap_or(fallback)
                }

                /// As [`Self::try_normalize`], but zero in place of `None`.
                fn normalize_or_zero(self) -> Self {
                    self.normalize_or(Self::ZERO)
                }

                /// The same direction, with a length of at most `most`.
                fn clamp_length_max(self, most: f32) -> Self {
                    if self.length_squared() > most * most { self.normalize() * most } else { self }
                }

                /// The point `amount` of the way to `other`.
                fn lerp(self, other: Self, amount: f32) -> Self {
                    self + (other - self) * amount
                }

                /// The part that is parallel to `other`.
                fn project_onto(self, other: Self) -> Self {
                    other * (self.dot(other) / other.length_squared())
                }

                /// The part that is parallel to `unit`, whose length is 1.
                fn project_onto_normalized(self, unit: Self) -> Self {
                    unit * self.dot(unit)
                }

                /// The part that is perpendicular to `other`.
                fn reject_from(self, other: Self) -> Self {
                    self - self.project_onto(other)
                }

                /// The part that is perpendicular to `unit`, whose length is 1.
                fn reject_from_normalized(self, unit: Self) -> Self {
                    self - self.project_onto_normalized(unit)
                }

                /// The direction after a mirror whose `normal` has length 1.
                fn reflect(self, normal: Self) -> Self {
                    self - normal * (2.0 * self.dot(normal))
                }

                /// The direction after a surface, or zero if that reflects it all. Both vectors have
                /// length 1. `eta` is the index of refraction before the surface over that after it.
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

        /// The vector a quarter turn further, from x towards y.
        fn perp(self) -> Self {
            vec2(-self.y, self.x)
        }

        /// The cross product in two dimensions.
        fn perp_dot(self, other: Self) -> f32 {
            self.perp().dot(other)
        }

        /// Turns `other` by this vector's angle, and scales it by its length.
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
