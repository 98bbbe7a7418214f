//! Small square matrices of `f32`. They are ordinary device code.

/// A module with what all sizes share, and then the `$own` items.
macro_rules! matrices {
    (
        $module:ident $([$(#[$doc:meta])* $matrix:ident $vector:ident $size:literal])*
        { $($own:item)* }
    ) => {
        pub use $module::*;

        #[crate::device]
        mod $module {
            use std::array::from_fn;
            use std::ops::{Add, Mul, MulAssign, Sub};

            $($own)*
        $(
            use crate::$vector;

            $(#[$doc])*
            ///
            /// `*` takes a matrix, a vector or a scalar on its right. The matrix is stored in
            /// column-major order, with no padding.
            #[derive(Clone, Copy, Debug, Default, PartialEq)]
            #[repr(C)]
            pub struct $matrix {
                /// The columns, from left to right.
                pub columns: [$vector<f32>; $size],
            }

            impl $matrix {
                /// All zeros.
                pub const ZERO: Self = Self::from_columns([$vector::ZERO; $size]);
                /// The identity.
                pub const IDENTITY: Self = Self::from_columns($vector::AXES);

                /// The matrix with these columns.
                #[must_use]
                pub const fn from_columns(columns: [$vector<f32>; $size]) -> Self {
                    Self { columns }
                }

                /// The matrix whose entries are `entry(row, column)`.
                pub fn from_fn(entry: impl Fn(usize, usize) -> f32) -> Self {
                    Self::from_columns(from_fn(|column| $vector::from_array(from_fn(|row| entry(row, column)))))
                }

                /// The identity.
                #[must_use]
                pub fn identity() -> Self {
                    Self::IDENTITY
                }

                /// The matrix with this diagonal, and zeros elsewhere.
                #[must_use]
                pub fn from_diagonal(diagonal: $vector<f32>) -> Self {
                    Self::from_fn(|row, column| if row == column { diagonal[row] } else { 0.0 })
                }

                /// The column at `index`.
                #[must_use]
                pub fn col(self, index: usize) -> $vector<f32> {
                    self.columns[index]
                }

                /// The row at `index`.
                #[must_use]
                pub fn row(self, index: usize) -> $vector<f32> {
                    $vector::from_array(self.columns.map(|column| column[index]))
                }

                /// The matrix with rows and columns exchanged.
                #[must_use]
                pub fn transpose(self) -> Self {
                    Self::from_fn(|row, column| self.columns[row][column])
                }

                /// The inverse, or `None` if the determinant is zero, subnormal or not finite.
                #[must_use]
                pub fn try_inverse(self) -> Option<Self> {
                    self.determinant().is_normal().then(|| self.inverse())
                }

                /// The inverse. For a singular matrix, the result is not finite.
                #[must_use]
                pub fn inverse(self) -> Self {
                    self.cofactors().transpose() * self.determinant().recip()
                }
            }

            impl Add for $matrix {
                type Output = Self;

                fn add(self, other: Self) -> Self {
                    Self::from_columns(from_fn(|i| self.columns[i] + other.columns[i]))
                }
            }

            impl Sub for $matrix {
                type Output = Self;

                fn sub(self, other: Self) -> Self {
                    Self::from_columns(from_fn(|i| self.columns[i] - other.columns[i]))
                }
            }

            impl Mul<f32> for $matrix {
                type Output = Self;

                fn mul(self, factor: f32) -> Self {
                    Self::from_columns(self.columns.map(|column| column * factor))
                }
            }

            impl Mul<$vector<f32>> for $matrix {
                type Output = $vector<f32>;

                #[allow(clippy::suspicious_arithmetic_impl)]
                fn mul(self, vector: $vector<f32>) -> $vector<f32> {
                    let term = |i: usize| self.columns[i] * vector[i];
                    (1..$size).map(term).fold(term(0), |sum, term| sum + term)
                }
            }

            impl Mul for $matrix {
                type Output = Self;

                fn mul(self, other: Self) -> Self {
                    Self::from_columns(other.columns.map(|column| self * column))
                }
            }

            impl MulAssign for $matrix {
                fn mul_assign(&mut self, other: Self) {
                    *self = *self * other;
                }
            }
        )*
        }
    };
}

matrices! {
    two
    [
        /// A 2×2 matrix.
        Mat2 Vec2 2
    ]
    {
        impl Mat2 {
            /// The matrix with these columns.
            #[must_use]
            pub const fn from_cols(x: Vec2<f32>, y: Vec2<f32>) -> Self {
                Self { columns: [x, y] }
            }

            /// The rotation by `angle`, in radians.
            #[must_use]
            pub fn from_angle(angle: f32) -> Self {
                let x = Vec2::<f32>::from_angle(angle);
                Self::from_cols(x, x.perp())
            }

            /// The determinant.
            #[must_use]
            pub fn determinant(self) -> f32 {
                self.columns[0].perp_dot(self.columns[1])
            }

            fn cofactors(self) -> Self {
                Self::from_cols(-self.columns[1].perp(), self.columns[0].perp())
            }
        }
    }
}

// These two are made from each other, so they travel together.
matrices! {
    three_and_four
    [
        /// A 3×3 matrix: a linear map in three dimensions, or an affine one in two.
        Mat3 Vec3 3
    ]
    [
        /// A 4×4 matrix: an affine or a projective map in three dimensions.
        Mat4 Vec4 4
    ]
    {
        use crate::Vec2;
        use crate::lang::quaternion::{Quat, RotationMatrix};

        impl RotationMatrix<3> for Mat3 {
            fn rotated_axes(&self) -> [Vec3<f32>; 3] {
                self.columns
            }
        }

        impl RotationMatrix<4> for Mat4 {
            fn rotated_axes(&self) -> [Vec3<f32>; 3] {
                Mat3::from_mat4(*self).columns
            }
        }

        impl Mat3 {
            /// The matrix with these columns.
            #[must_use]
            pub const fn from_cols(x: Vec3<f32>, y: Vec3<f32>, z: Vec3<f32>) -> Self {
                Self { columns: [x, y, z] }
            }

            /// The upper left 3×3 part of `matrix`, which drops its translation.
            #[must_use]
            pub fn from_mat4(matrix: Mat4) -> Self {
                Self::from_columns(from_fn(|i| matrix.columns[i].xyz()))
            }

            /// The rotation matrix of a quaternion, which must have length 1.
            #[must_use]
            pub fn from_quat(rotation: Quat) -> Self {
                let (axis, w) = (rotation.xyz(), rotation.w);
                let Vec3 { x, y, z } = axis * 2.0;
                let square = axis * axis * 2.0;
                Self::from_cols(
                    Vec3::new(1.0 - square.y - square.z, x * axis.y + z * w, x * axis.z - y * w),
                    Vec3::new(x * axis.y - z * w, 1.0 - square.x - square.z, y * axis.z + x * w),
                    Vec3::new(x * axis.z + y * w, y * axis.z - x * w, 1.0 - square.x - square.y),
                )
            }

            /// The rotation by `angle`, in radians, about `axis`, whose length is 1.
            #[must_use]
            pub fn from_axis_angle(axis: Vec3<f32>, angle: f32) -> Self {
                Self::from_quat(Quat::from_axis_angle(axis, angle))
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

            /// The map in two dimensions that scales, then rotates and then translates.
            #[must_use]
            pub fn from_scale_angle_translation(scale: Vec2<f32>, angle: f32, translation: Vec2<f32>) -> Self {
                let x = Vec2::<f32>::from_angle(angle);
                Self::from_cols((x * scale.x).extend(0.0), (x.perp() * scale.y).extend(0.0), translation.extend(1.0))
            }

            /// Applies an affine map to a point in two dimensions.
            #[must_use]
            pub fn transform_point2(self, point: Vec2<f32>) -> Vec2<f32> {
                (self * point.extend(1.0)).xy()
            }

            /// Applies an affine map to a direction in two dimensions, and so does not translate.
            #[must_use]
            pub fn transform_vector2(self, vector: Vec2<f32>) -> Vec2<f32> {
                (self.columns[0] * vector.x + self.columns[1] * vector.y).xy()
            }

            /// The determinant.
            #[must_use]
            pub fn determinant(self) -> f32 {
                let [a, b, c] = self.columns;
                a.cross(b).dot(c)
            }

            fn cofactors(self) -> Self {
                let [a, b, c] = self.columns;
                Self::from_cols(b.cross(c), c.cross(a), a.cross(b))
            }
        }

        impl Mat4 {
            /// The matrix with these columns.
            #[must_use]
            pub const fn from_cols(x: Vec4<f32>, y: Vec4<f32>, z: Vec4<f32>, w: Vec4<f32>) -> Self {
                Self { columns: [x, y, z, w] }
            }

            /// The affine map that applies `linear` and then translates.
            #[must_use]
            pub fn from_mat3_translation(linear: Mat3, translation: Vec3<f32>) -> Self {
                let [x, y, z] = linear.columns.map(|column| column.extend(0.0));
                Self::from_cols(x, y, z, translation.extend(1.0))
            }

            /// The 4×4 matrix that applies `linear`, with no translation.
            #[must_use]
            pub fn from_mat3(linear: Mat3) -> Self {
                Self::from_mat3_translation(linear, Vec3::ZERO)
            }

            /// The rotation matrix of a quaternion, which must have length 1.
            #[must_use]
            pub fn from_quat(rotation: Quat) -> Self {
                Self::from_mat3(Mat3::from_quat(rotation))
            }

            /// The rotation by `angle`, in radians, about `axis`, whose length is 1.
            #[must_use]
            pub fn from_axis_angle(axis: Vec3<f32>, angle: f32) -> Self {
                Self::from_quat(Quat::from_axis_angle(axis, angle))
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

            /// The map that scales each axis.
            #[must_use]
            pub fn from_scale(scale: Vec3<f32>) -> Self {
                Self::from_diagonal(scale.extend(1.0))
            }

            /// The map that translates.
            #[must_use]
            pub fn from_translation(translation: Vec3<f32>) -> Self {
                Self::from_mat3_translation(Mat3::IDENTITY, translation)
            }

            /// The map that rotates and then translates.
            #[must_use]
            pub fn from_rotation_translation(rotation: Quat, translation: Vec3<f32>) -> Self {
                Self::from_mat3_translation(Mat3::from_quat(rotation), translation)
            }

            /// The map that scales, then rotates and then translates.
            #[must_use]
            pub fn from_scale_rotation_translation(scale: Vec3<f32>, rotation: Quat, translation: Vec3<f32>) -> Self {
                let [x, y, z] = Mat3::from_quat(rotation).columns;
                Self::from_mat3_translation(Mat3::from_cols(x * scale.x, y * scale.y, z * scale.z), translation)
            }

            /// Applies an affine map to a point.
            #[must_use]
            pub fn transform_point3(self, point: Vec3<f32>) -> Vec3<f32> {
                (self * point.extend(1.0)).xyz()
            }

            /// Applies an affine map to a direction, and so does not translate.
            #[must_use]
            pub fn transform_vector3(self, vector: Vec3<f32>) -> Vec3<f32> {
                Mat3::from_mat4(self) * vector
            }

            /// Applies a projective map to a point, and divides by `w`.
            #[must_use]
            pub fn project_point3(self, point: Vec3<f32>) -> Vec3<f32> {
                let image = self * point.extend(1.0);
                image.xyz() / image.w
            }

            /// The determinant.
            #[must_use]
            pub fn determinant(self) -> f32 {
                let [s, t, u, v] = self.minors();
                s.dot(v) + t.dot(u)
            }

            /// The 2×2 determinants of the left pair of columns and of the right: those of the upper
            /// rows, and then those with the last row.
            fn minors(self) -> [Vec3<f32>; 4] {
                let ([a, b, c, d], last) = (self.columns.map(|column| column.xyz()), self.row(3));
                [a.cross(b), c.cross(d), a * last.y - b * last.x, c * last.w - d * last.z]
            }

            fn cofactors(self) -> Self {
                let ([a, b, c, d], [s, t, u, v]) = (self.columns, self.minors());
                let column = |of: Vec4<f32>, lower, upper: Vec3<f32>| {
                    (of.xyz().cross(lower) + upper * of.w).extend(-of.xyz().dot(upper))
                };
                Self::from_cols(column(b, v, t), -column(a, v, t), column(d, u, s), -column(c, u, s))
            }
        }
    }
}
