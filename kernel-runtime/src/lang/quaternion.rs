//! Quaternions of `f32`. They are ordinary device code.

pub use rotation::*;

#[crate::device]
mod rotation {
    use std::ops::{Add, Mul, MulAssign, Neg, Sub};

    use crate::{Vec3, Vec4};

    /// A quaternion of `f32`s. A unit quaternion represents a rotation, and angles are in radians.
    ///
    /// `*` rotates a `Vec3<f32>`, and `a * b` is the rotation `b` followed by `a`.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    pub struct Quat {
        /// The coefficient of i.
        pub x: f32,
        /// The coefficient of j.
        pub y: f32,
        /// The coefficient of k.
        pub z: f32,
        /// The real part.
        pub w: f32,
    }

    /// The matrix of this size. Its code uses `Quat`, so this module cannot name it.
    #[doc(hidden)]
    pub trait RotationMatrix<const SIZE: usize> {
        fn rotated_axes(&self) -> [Vec3<f32>; 3];
    }

    impl Quat {
        /// No rotation.
        pub const IDENTITY: Self = Self::from_vec4(Vec4::W);

        /// The quaternion with these parts.
        #[must_use]
        pub const fn from_xyzw(x: f32, y: f32, z: f32, w: f32) -> Self {
            Self { x, y, z, w }
        }

        /// The quaternion with these parts.
        #[must_use]
        pub const fn from_vec4(Vec4 { x, y, z, w }: Vec4<f32>) -> Self {
            Self { x, y, z, w }
        }

        /// The quaternion with these parts, the real one last.
        #[must_use]
        pub const fn from_array([x, y, z, w]: [f32; 4]) -> Self {
            Self { x, y, z, w }
        }

        /// The parts, the real one last.
        #[must_use]
        pub const fn to_array(self) -> [f32; 4] {
            [self.x, self.y, self.z, self.w]
        }

        /// The imaginary parts.
        #[must_use]
        pub const fn xyz(self) -> Vec3<f32> {
            self.lanes().xyz()
        }

        const fn lanes(self) -> Vec4<f32> {
            Vec4::from_array(self.to_array())
        }

        /// The rotation about `axis`, whose length is 1.
        #[must_use]
        pub fn from_axis_angle(axis: Vec3<f32>, angle: f32) -> Self {
            let (sin, cos) = (angle * 0.5).sin_cos();
            Self::from_vec4((axis * sin).extend(cos))
        }

        /// The rotation about `axis`, by an angle equal to the length of `axis`.
        #[must_use]
        pub fn from_scaled_axis(axis: Vec3<f32>) -> Self {
            // The series has the right derivative at zero, where there is no direction.
            if axis.length_squared() < 1e-12 {
                return Self::from_vec4((axis * 0.5).extend(1.0 - 0.125 * axis.length_squared()));
            }
            Self::from_axis_angle(axis.normalize_or_zero(), axis.length())
        }

        /// The rotation about the x axis.
        #[must_use]
        pub fn from_rotation_x(angle: f32) -> Self {
            Self::from_axis_angle(Vec3::X, angle)
        }

        /// The rotation about the y axis.
        #[must_use]
        pub fn from_rotation_y(angle: f32) -> Self {
            Self::from_axis_angle(Vec3::Y, angle)
        }

        /// The rotation about the z axis.
        #[must_use]
        pub fn from_rotation_z(angle: f32) -> Self {
            Self::from_axis_angle(Vec3::Z, angle)
        }

        /// The shortest rotation that turns `from` into `to`. Both must have length 1.
        #[must_use]
        pub fn from_rotation_arc(from: Vec3<f32>, to: Vec3<f32>) -> Self {
            // Unlike `1 + from.dot(to)`, this keeps its digits when they are nearly opposite.
            let between = from + to;
            let real = 0.5 * between.length_squared();
            let (axis, real) = match real > 1e-10 {
                true => (from.cross(between), real),
                false => (from.any_orthonormal_pair().1, 0.0),
            };
            Self::from_vec4(axis.extend(real)).normalize()
        }

        /// The rotation that turns the x, y and z axes into these, which are orthonormal.
        #[must_use]
        pub fn from_rotation_axes(x: Vec3<f32>, y: Vec3<f32>, z: Vec3<f32>) -> Self {
            // Each is the result times one of its own parts. This takes one that is far from zero.
            let multiple = match (z.z <= 0.0, x.x >= y.y, x.x <= -y.y) {
                (true, true, _) => [1.0 + x.x - y.y - z.z, x.y + y.x, x.z + z.x, y.z - z.y],
                (true, false, _) => [x.y + y.x, 1.0 - x.x + y.y - z.z, y.z + z.y, z.x - x.z],
                (false, _, true) => [x.z + z.x, y.z + z.y, 1.0 - x.x - y.y + z.z, x.y - y.x],
                _ => [y.z - z.y, z.x - x.z, x.y - y.x, 1.0 + x.x + y.y + z.z],
            };
            Self::from_array(multiple).normalize()
        }

        /// The rotation in a [`Mat3`](crate::Mat3), which must not scale.
        #[must_use]
        pub fn from_mat3(matrix: &impl RotationMatrix<3>) -> Self {
            let [x, y, z] = matrix.rotated_axes();
            Self::from_rotation_axes(x, y, z)
        }

        /// The rotation in a [`Mat4`](crate::Mat4), which must not scale.
        #[must_use]
        pub fn from_mat4(matrix: &impl RotationMatrix<4>) -> Self {
            let [x, y, z] = matrix.rotated_axes();
            Self::from_rotation_axes(x, y, z)
        }

        /// The rotation's axis, of length 1, and its angle, between 0 and 2π.
        #[must_use]
        pub fn to_axis_angle(self) -> (Vec3<f32>, f32) {
            (self.xyz().normalize_or(Vec3::X), 2.0 * self.xyz().length().atan2(self.w))
        }

        /// The quaternion with its imaginary parts negated.
        #[must_use]
        pub fn conjugate(self) -> Self {
            Self::from_vec4((-self.xyz()).extend(self.w))
        }

        /// The opposite rotation. The length must be 1.
        #[must_use]
        pub fn inverse(self) -> Self {
            self.conjugate()
        }

        /// The dot product.
        #[must_use]
        pub fn dot(self, other: Self) -> f32 {
            self.lanes().dot(other.lanes())
        }

        /// The dot product with itself.
        #[must_use]
        pub fn length_squared(self) -> f32 {
            self.dot(self)
        }

        /// The Euclidean length.
        #[must_use]
        pub fn length(self) -> f32 {
            self.lanes().length()
        }

        /// The quaternion scaled to length 1.
        #[must_use]
        pub fn normalize(self) -> Self {
            Self::from_vec4(self.lanes().normalize())
        }

        /// The angle of the shortest rotation from this one to `other`.
        #[must_use]
        pub fn angle_between(self, other: Self) -> f32 {
            let other = self.nearer(other);
            4.0 * (self - other).length().atan2((self + other).length())
        }

        /// `other` or its negation, which is the same rotation.
        fn nearer(self, other: Self) -> Self {
            if self.dot(other) < 0.0 { -other } else { other }
        }

        /// Interpolates linearly towards `other` along the shorter arc, and normalises. It is a
        /// cheaper approximation of `slerp`.
        #[must_use]
        pub fn lerp(self, other: Self, amount: f32) -> Self {
            (self + (self.nearer(other) - self) * amount).normalize()
        }

        /// Interpolates spherically towards `other` along the shorter arc, at a constant angular speed.
        #[must_use]
        pub fn slerp(self, other: Self, amount: f32) -> Self {
            let arc = (0.5 * self.angle_between(other)).max(1e-6);
            let (own, others) = ((arc * (1.0 - amount)).sin(), (arc * amount).sin());
            (self * own + self.nearer(other) * others).normalize()
        }
    }

    impl Default for Quat {
        fn default() -> Self {
            Self::IDENTITY
        }
    }

    impl Add for Quat {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self::from_vec4(self.lanes() + other.lanes())
        }
    }

    impl Sub for Quat {
        type Output = Self;

        fn sub(self, other: Self) -> Self {
            Self::from_vec4(self.lanes() - other.lanes())
        }
    }

    impl Neg for Quat {
        type Output = Self;

        fn neg(self) -> Self {
            Self::from_vec4(-self.lanes())
        }
    }

    impl Mul<f32> for Quat {
        type Output = Self;

        fn mul(self, factor: f32) -> Self {
            Self::from_vec4(self.lanes() * factor)
        }
    }

    impl Mul<Vec3<f32>> for Quat {
        type Output = Vec3<f32>;

        fn mul(self, vector: Vec3<f32>) -> Vec3<f32> {
            let twist = self.xyz().cross(vector) * 2.0;
            vector + twist * self.w + self.xyz().cross(twist)
        }
    }

    impl Mul for Quat {
        type Output = Self;

        fn mul(self, other: Self) -> Self {
            let (a, b) = (self.xyz(), other.xyz());
            Self::from_vec4(
                (b * self.w + a * other.w + a.cross(b)).extend(self.w * other.w - a.dot(b)),
            )
        }
    }

    impl MulAssign for Quat {
        fn mul_assign(&mut self, other: Self) {
            *self = *self * other;
        }
    }
}
