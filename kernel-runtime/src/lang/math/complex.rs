//! Complex numbers, with the names and the layout of the `num-complex` crate.

pub use plane::*;

#[crate::device]
mod plane {
    use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

    use crate::Float;
    use crate::lang::autodiff::stop_gradient;

    /// A complex number. `*` and `/` also take a real number on their right, and `*` an `f32` or an
    /// `f64` on its left.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    pub struct Complex<T> {
        /// The real part.
        pub re: T,
        /// The imaginary part.
        pub im: T,
    }

    impl<T: Float> Complex<T> {
        /// Zero.
        pub const ZERO: Self = Self::new(T::ZERO, T::ZERO);
        /// One.
        pub const ONE: Self = Self::new(T::ONE, T::ZERO);
        /// The imaginary unit.
        pub const I: Self = Self::new(T::ZERO, T::ONE);

        /// The number with these parts.
        pub const fn new(re: T, im: T) -> Self {
            Self { re, im }
        }

        /// The number on the unit circle at `angle`, in radians.
        pub fn cis(angle: T) -> Self {
            Self::new(angle.cos(), angle.sin())
        }

        /// The number with this magnitude and angle.
        pub fn from_polar(norm: T, angle: T) -> Self {
            Self::cis(angle) * norm
        }

        /// The conjugate.
        #[must_use]
        pub fn conj(self) -> Self {
            Self::new(self.re, -self.im)
        }

        /// The square of the magnitude.
        pub fn norm_sqr(self) -> T {
            self.re * self.re + self.im * self.im
        }

        /// The magnitude.
        pub fn norm(self) -> T {
            self.re.hypot(self.im)
        }

        /// The angle, between -π and π.
        pub fn arg(self) -> T {
            self.im.atan2(self.re)
        }

        /// The reciprocal. Like `/`, it needs the square of the magnitude to be in range.
        #[must_use]
        pub fn inv(self) -> Self {
            self.conj() / self.norm_sqr()
        }

        /// The exponential, `e` raised to this number.
        #[must_use]
        pub fn exp(self) -> Self {
            Self::from_polar(self.re.exp(), self.im)
        }

        /// The principal logarithm.
        #[must_use]
        pub fn ln(self) -> Self {
            Self::new(self.norm().ln(), self.arg())
        }

        /// The principal square root.
        #[must_use]
        pub fn sqrt(self) -> Self {
            // With `abs`, the derivative would be lost on the axes.
            let is_left = self.re < T::ZERO;
            let size = self.norm().midpoint(if is_left { -self.re } else { self.re }).sqrt();
            let large = if is_left { size.copysign(self.im) } else { size };
            let small = if large == T::ZERO { self.im } else { self.im / (large + large) };
            if is_left { Self::new(small, large) } else { Self::new(large, small) }
        }

        /// The principal value of a real power.
        #[must_use]
        pub fn powf(self, exponent: T) -> Self {
            let norm = self.norm();
            let power = Self::from_polar(norm.powf(exponent), self.arg() * exponent);
            if norm == T::ZERO && exponent == T::ONE {
                // The polar form has no derivative at zero. This has that of `self`, and subtracting
                // a positive zero keeps the signs of the zeros in `power`.
                stop_gradient(power) - (stop_gradient(self) - self)
            } else {
                power
            }
        }
    }

    impl<T: Float> Add for Complex<T> {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self::new(self.re + other.re, self.im + other.im)
        }
    }

    impl<T: Float> Sub for Complex<T> {
        type Output = Self;

        fn sub(self, other: Self) -> Self {
            Self::new(self.re - other.re, self.im - other.im)
        }
    }

    impl<T: Float> Neg for Complex<T> {
        type Output = Self;

        fn neg(self) -> Self {
            Self::new(-self.re, -self.im)
        }
    }

    impl<T: Float> Mul for Complex<T> {
        type Output = Self;

        fn mul(self, Self { re, im }: Self) -> Self {
            Self::new(self.re * re - self.im * im, self.re * im + self.im * re)
        }
    }

    impl<T: Float> Mul<T> for Complex<T> {
        type Output = Self;

        fn mul(self, factor: T) -> Self {
            Self::new(self.re * factor, self.im * factor)
        }
    }

    impl<T: Float> Div for Complex<T> {
        type Output = Self;

        fn div(self, other: Self) -> Self {
            self * other.conj() / other.norm_sqr()
        }
    }

    impl<T: Float> Div<T> for Complex<T> {
        type Output = Self;

        fn div(self, divisor: T) -> Self {
            Self::new(self.re / divisor, self.im / divisor)
        }
    }

    impl<T: Float> AddAssign for Complex<T> {
        fn add_assign(&mut self, other: Self) {
            *self = *self + other;
        }
    }

    impl<T: Float> SubAssign for Complex<T> {
        fn sub_assign(&mut self, other: Self) {
            *self = *self - other;
        }
    }

    impl<T: Float> MulAssign for Complex<T> {
        fn mul_assign(&mut self, other: Self) {
            *self = *self * other;
        }
    }

    impl<T: Float> MulAssign<T> for Complex<T> {
        fn mul_assign(&mut self, factor: T) {
            *self = *self * factor;
        }
    }

    impl<T: Float> DivAssign for Complex<T> {
        fn div_assign(&mut self, other: Self) {
            *self = *self / other;
        }
    }

    impl<T: Float> DivAssign<T> for Complex<T> {
        fn div_assign(&mut self, divisor: T) {
            *self = *self / divisor;
        }
    }

    impl Mul<Complex<f32>> for f32 {
        type Output = Complex<f32>;

        fn mul(self, number: Complex<f32>) -> Complex<f32> {
            number * self
        }
    }

    impl Mul<Complex<f64>> for f64 {
        type Output = Complex<f64>;

        fn mul(self, number: Complex<f64>) -> Complex<f64> {
            number * self
        }
    }
}
