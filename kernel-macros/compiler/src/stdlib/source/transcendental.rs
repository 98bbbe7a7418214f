// Transcendental functions of `f32`. WGSL's own are undefined at the edges of their domains, and
// promise only an absolute error near their zeros.

impl<T> T {
    fn bare_exp(self) -> Self { intrinsic!(exp) }
    fn bare_exp2(self) -> Self { intrinsic!(exp2) }

    // Some drivers clamp the argument, which turns a NaN into a number.
    fn exp(self) -> Self { self.unless_nan(self.bare_exp()) }
    fn exp2(self) -> Self { self.unless_nan(self.bare_exp2()) }
    fn unless_nan(self, value: Self) -> Self { if self.is_nan() { self } else { value } }

    // A polynomial in `self`, with the highest power first.
    fn polynomial<const N: usize>(self, coefficients: [Self; N]) -> Self {
        let mut sum = coefficients[0];
        #[unroll]
        for i in 1..N {
            sum = sum * self + coefficients[i];
        }
        sum
    }

    // ln((1 + s) / (1 - s)), for |s| up to 0.18.
    fn ln_of_ratio(self) -> Self {
        self * (self * self).polynomial([0.2222222222, 0.2857142857, 0.4, 0.6666666667, 2.0])
    }

    // The logarithm to a base, given the logarithms of 2 and of e to that base.
    fn logarithm(self, of_two: Self, of_e: Self) -> Self {
        let bits = self.to_bits() as u32;
        // The mantissa is taken between 1/sqrt(2) and sqrt(2), so that nothing cancels near 1.
        let exponent = (bits - 0x3f35_04f3) as i32 >> 23;
        let mantissa = f32::from_bits(bits - ((exponent as u32) << 23)) as Self;
        let log = exponent as Self * of_two + ((mantissa - 1.0) / (mantissa + 1.0)).ln_of_ratio() * of_e;
        if bits & 0x7fff_ffff < 0x0080_0000 {
            Self::NEG_INFINITY
        } else if bits > 0x7f80_0000 {
            Self::NAN
        } else if bits == 0x7f80_0000 {
            self
        } else {
            log
        }
    }

    fn ln(self) -> Self { self.only_f32().logarithm(0.6931471805599453, 1.0) }
    fn log2(self) -> Self { self.only_f32().logarithm(1.0, 1.4426950408889634) }
    fn log10(self) -> Self { self.only_f32().logarithm(0.3010299956639812, 0.4342944819032518) }
    fn log(self, base: Self) -> Self { self.ln() / base.ln() }
    fn only_f32(self) -> Self { intrinsic!(only_f32) }

    fn ln_1p(self) -> Self {
        let log = if self.abs() < 0.29 { (self / (2.0 + self)).ln_of_ratio() } else { (1.0 + self).ln() };
        // Half of a tiny argument could be flushed to zero.
        if self.abs() < 1e-10 { self } else { log }
    }

    fn exp_m1(self) -> Self {
        let series = [2.480158730e-5, 1.984126984e-4, 1.388888889e-3, 8.333333333e-3, 4.166666667e-2, 0.1666666667, 0.5, 1.0];
        if self.abs() < 0.5 { self * self.polynomial(series) } else { self.exp() - 1.0 }
    }

    fn powf(self, exponent: Self) -> Self {
        let is_whole = exponent.trunc() == exponent;
        let is_odd = is_whole && (exponent * 0.5).trunc() != exponent * 0.5;
        if exponent.magnitude_bits() == 0 || self.to_bits() == Self::ONE.to_bits() {
            return 1.0;
        }
        if self.is_nan() || exponent.is_nan() || self < 0.0 && self.is_finite() && !is_whole {
            return Self::NAN;
        }
        // Multiplying keeps a small power of a whole number exact.
        if is_whole && exponent > 0.0 && exponent <= 16.0 {
            return self.powi(exponent.bare_cast());
        }
        let magnitude = if self.abs() == 1.0 { 1.0 } else { (exponent * self.abs().log2()).bare_exp2() };
        if is_odd { magnitude.copysign(self) } else { magnitude }
    }

    fn cbrt(self) -> Self {
        let guess = (self.abs().log2() * 0.3333333333).bare_exp2();
        let root = guess + (self.abs() / (guess * guess) - guess) * 0.3333333333;
        if self.is_normal() { root.copysign(self) } else { self }
    }

    fn hypot(self, other: Self) -> Self {
        let (large, small) = (self.abs().bare_max(other.abs()), self.abs().bare_min(other.abs()));
        // A GPU divides by multiplying with the reciprocal, which must not underflow.
        let scale: Self = if large > 1e30 { 0.25 } else { 1.0 };
        let ratio = (small * scale) / (large * scale);
        if self.is_infinite() || other.is_infinite() {
            Self::INFINITY
        } else if self.is_nan() || other.is_nan() {
            Self::NAN
        } else if large == 0.0 {
            0.0
        } else {
            large * (1.0 + ratio * ratio).sqrt()
        }
    }

    fn sinh(self) -> Self {
        let grown = self.abs().exp_m1();
        let magnitude = if self.abs() < 20.0 { 0.5 * (grown + grown / (grown + 1.0)) } else { self.cosh() };
        magnitude.copysign(self)
    }

    fn cosh(self) -> Self {
        let half = (self.abs() - 0.6931471805599453).exp();
        if self.abs() < 20.0 { half + 0.25 / half } else { half }
    }

    fn tanh(self) -> Self {
        let grown = (2.0 * self.abs().bare_min(10.0)).exp_m1();
        self.unless_nan((grown / (grown + 2.0)).copysign(self))
    }

    fn asinh(self) -> Self {
        let (x, square) = (self.abs(), self * self);
        let magnitude = if x > 1e9 { x.ln() + 0.6931471805599453 } else { (x + square / (1.0 + (1.0 + square).sqrt())).ln_1p() };
        magnitude.copysign(self)
    }

    fn acosh(self) -> Self {
        let above = self - 1.0;
        if self < 1.0 {
            Self::NAN
        } else if self > 1e9 {
            self.ln() + 0.6931471805599453
        } else {
            (above + (above * (self + 1.0)).sqrt()).ln_1p()
        }
    }

    fn atanh(self) -> Self {
        let x = self.abs();
        if x > 1.0 { Self::NAN } else { (0.5 * (2.0 * x / (1.0 - x)).ln_1p()).copysign(self) }
    }

    // Both polynomials interpolate at Chebyshev's nodes. This one stands for erf(x) / x, in x².
    fn erf(self) -> Self {
        let series = [7.875874871e-5, -8.016864303e-4, 5.189087242e-3, -2.685421146e-2, 1.128359437e-1, -3.761262596e-1, 1.128379107];
        if self.abs() < 1.0 { self * (self * self).polynomial(series) } else { (1.0 - self.abs().erfc()).copysign(self) }
    }

    // This one stands for erfc(x) exp(x²) / t, in t - 1/2. Past 11 the result is zero.
    fn erfc(self) -> Self {
        let series = [
            1.622953825e-2, -6.993941218e-2, 4.516949132e-2, 9.804258496e-2, -1.028264463e-1,
            -1.720844209e-1, 1.457379162e-1, 5.589448214e-1, 6.871610284e-1, 5.107913613e-1,
        ];
        let x = self.abs().bare_min(11.0);
        let t: Self = 2.0 / (2.0 + x);
        let tail = (-x * x).bare_exp() * (t * (t - 0.5).polynomial(series));
        self.unless_nan(if self < 0.0 { 2.0 - tail } else { tail })
    }

    // The binary digits of 1 / 2π, after a word of zeros for small angles.
    const TURNS_PER_RADIAN: [u32; 8] =
        [0, 0x28be_60db, 0x9391_054a, 0x7f09_d5f4, 0x7d4d_3770, 0x36d8_a566, 0x4f10_e410, 0x7f94_58ea];

    // The high word of a product of two `u32`s.
    fn high_product(self, other: Self) -> Self {
        let (low, high) = (self & 0xffff, self >> 16);
        let middle = high * (other & 0xffff) + (low * (other & 0xffff) >> 16);
        high * (other >> 16) + (middle >> 16) + (low * (other >> 16) + (middle & 0xffff) >> 16)
    }

    // The sine of |self| plus a number of quarter turns. Whole turns are removed in 64-bit fixed
    // point, which holds at any size and which no shader compiler may reorder.
    fn sine(self, quarters: u32) -> Self {
        let bits = self.only_f32().magnitude_bits() as u32;
        let (mantissa, place) = (bits & 0x7f_ffff | 0x80_0000, (bits >> 23).clamp(118, 254) - 118);
        // With an index, each word would be a gather on a processor.
        let word = |n: usize| {
            let pair = |at: usize| if place & 32 == 0 { Self::TURNS_PER_RADIAN[at] } else { Self::TURNS_PER_RADIAN[at + 1] };
            if place >= 128 { Self::TURNS_PER_RADIAN[n + 4] } else if place >= 64 { pair(n + 2) } else { pair(n) }
        };
        let words = [word(0), word(1), word(2), word(3)];
        let digits = |n: usize| words[n] << place | words[n + 1] >> 1 >> !place;
        let (first, second, third) = (digits(0), digits(1), digits(2));
        let (low, carry) = (mantissa * second).overflowing_add(mantissa.high_product(third));
        let turns = mantissa * first + mantissa.high_product(second) + carry as u32;
        let nearest = (turns + 0x2000_0000) >> 30;
        let rest = (turns - (nearest << 30)) as i32;
        let flip = (rest >> 31) as u32;
        let size = (rest as u32 ^ flip) as Self + (low ^ flip) as Self * 2.3283064365386963e-10;
        let reduced = size * if rest < 0 { -1.4629180792671596e-9 } else { 1.4629180792671596e-9 };
        let (x, quadrant) = if self.abs() < 0.78 { (self.abs(), quarters) } else { (reduced, nearest + quarters) };
        let odd = x * (x * x).polynomial([2.755731922e-6, -1.984126984e-4, 8.333333333e-3, -0.1666666667, 1.0]);
        let even = (x * x).polynomial([2.480158730e-5, -1.388888889e-3, 4.166666667e-2, -0.5, 1.0]);
        let wave = if quadrant & 1 == 0 { odd } else { even };
        if !self.is_finite() { Self::NAN } else if quadrant & 2 == 0 { wave } else { -wave }
    }

    fn sin(self) -> Self { self.sine(2 * self.is_sign_negative() as u32) }
    fn cos(self) -> Self { self.sine(1) }
    fn tan(self) -> Self { self.sin() / self.cos() }
    fn sin_cos(self) -> (Self, Self) { (self.sin(), self.cos()) }

    fn atan2(self, x: Self) -> Self {
        let (rise, run) = (self.only_f32().abs(), x.abs());
        let (large, small) = (rise.bare_max(run), rise.bare_min(run));
        let scale: Self = if large > 1e30 { 0.25 } else { 1.0 };
        let slope = if large == 0.0 { 0.0 } else if small.is_infinite() { 1.0 } else { (small * scale) / (large * scale) };
        let (base, t): (Self, Self) = if slope > 0.4142 { (0.7853981634, (slope - 1.0) / (slope + 1.0)) } else { (0.0, slope) };
        let series = [-0.0666666667, 0.0769230769, -0.0909090909, 0.1111111111, -0.1428571429, 0.2, -0.3333333333, 1.0];
        let octant = base + t * (t * t).polynomial(series);
        let quadrant = if rise > run { 1.5707963268 - octant } else { octant };
        let angle = if x.is_sign_negative() { 3.1415926536 - quadrant } else { quadrant };
        if self.is_nan() || x.is_nan() { Self::NAN } else { angle.copysign(self) }
    }

    fn atan(self) -> Self { self.atan2(1.0) }
    fn asin(self) -> Self { self.atan2(self.cosine_from_sine()) }
    fn acos(self) -> Self { self.cosine_from_sine().atan2(self) }

    fn cosine_from_sine(self) -> Self {
        if self.abs() > 1.0 { Self::NAN } else { ((1.0 - self) * (1.0 + self)).sqrt() }
    }
}
