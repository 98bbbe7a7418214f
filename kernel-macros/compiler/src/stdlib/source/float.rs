// The exact float operations. A shader compiler may assume that no NaN or infinity occurs, so
// these look at the bits wherever one of those matters. They compare them with `INFINITY`'s,
// which the WGSL back end hides from that compiler.

impl<T> T {
    fn mantissa_digits() -> u32 { intrinsic!(mantissa_digits) }
    fn to_bits(self) -> Unsigned<T> { intrinsic!(to_bits) }
    fn from_bits(bits: Unsigned<T>) -> Self { intrinsic!(from_bits) }
    fn floor(self) -> Self { intrinsic!(floor) }
    fn ceil(self) -> Self { intrinsic!(ceil) }
    fn trunc(self) -> Self { intrinsic!(trunc) }
    fn round_ties_even(self) -> Self { intrinsic!(round_ties_even) }
    fn sqrt(self) -> Self { intrinsic!(sqrt) }
    fn mul_add(self, factor: Self, addend: Self) -> Self { intrinsic!(mul_add) }
    fn bare_cast<U>(self) -> U { intrinsic!(convert) }

    const MANTISSA_DIGITS: u32 = Self::mantissa_digits();
    const SIGN_BIT: Unsigned<T> = Unsigned::<T>::ONE << (Self::BITS - 1);
    const MIN_POSITIVE: Self = Self::from_bits(Unsigned::<T>::ONE << (Self::MANTISSA_DIGITS - 1));
    const INFINITY: Self = Self::from_bits(Self::SIGN_BIT - Self::MIN_POSITIVE.to_bits());
    const NEG_INFINITY: Self = -Self::INFINITY;
    const NAN: Self = Self::from_bits(Self::INFINITY.to_bits() | Self::MIN_POSITIVE.to_bits() >> 1);
    const EPSILON: Self = Self::from_bits(Self::ONE.to_bits() + 1) - 1.0;
    const NEG_ONE: Self = -Self::ONE;
    const NEG_ZERO: Self = Self::from_bits(Self::SIGN_BIT);

    // `f16` and `bf16` have these as associated constants.
    const E: Self = 2.718281828459045;
    const PI: Self = 3.141592653589793;
    const LN_2: Self = 0.6931471805599453;
    const LOG2_E: Self = 1.4426950408889634;
    const SQRT_2: Self = 1.4142135623730951;
    const FRAC_1_SQRT_2: Self = 0.7071067811865476;

    fn magnitude_bits(self) -> Unsigned<T> { self.to_bits() & !Self::SIGN_BIT }
    fn is_nan(self) -> bool { self.magnitude_bits() > Self::INFINITY.to_bits() }
    fn is_infinite(self) -> bool { self.magnitude_bits() == Self::INFINITY.to_bits() }
    fn is_finite(self) -> bool { self.magnitude_bits() < Self::INFINITY.to_bits() }
    fn is_normal(self) -> bool { self.is_finite() && self.magnitude_bits() >= Self::MIN_POSITIVE.to_bits() }
    fn is_subnormal(self) -> bool { self.magnitude_bits() - 1 < Self::MIN_POSITIVE.to_bits() - 1 }
    fn is_sign_negative(self) -> bool { self.to_bits() >= Self::SIGN_BIT }
    fn is_sign_positive(self) -> bool { self.to_bits() < Self::SIGN_BIT }
    fn copysign(self, sign: Self) -> Self { Self::from_bits(self.magnitude_bits() | sign.to_bits() & Self::SIGN_BIT) }
    fn fract(self) -> Self { self - self.trunc() }
    fn recip(self) -> Self { Self::ONE / self }
    fn to_degrees(self) -> Self { self * 57.29577951308232 }
    fn to_radians(self) -> Self { self * 0.017453292519943295 }

    fn next_down(self) -> Self { self.flip_sign().next_up().flip_sign() }
    fn flip_sign(self) -> Self { Self::from_bits(self.to_bits() ^ Self::SIGN_BIT) }

    // The bits, changed so that they rise from the negative NaNs to the positive ones.
    fn rank_bits(self) -> Unsigned<T> { if self.is_sign_negative() { !self.to_bits() } else { self.to_bits() | Self::SIGN_BIT } }
    fn total_cmp(&self, other: &Self) -> Ordering { Ordering::between(self.rank_bits(), other.rank_bits()) }

    fn next_up(self) -> Self {
        let bits = self.to_bits();
        let next = if self.magnitude_bits() == 0 { 1 } else if self.is_sign_negative() { bits - 1 } else { bits + 1 };
        Self::from_bits(if self.is_nan() || bits == Self::INFINITY.to_bits() { bits } else { next })
    }

    // WGSL's `round` takes a half to the even side, Rust's away from zero.
    fn round(self) -> Self {
        let whole = self.trunc();
        if self.is_finite() && (self - whole).abs() >= 0.5 { whole + Self::ONE.copysign(self) } else { whole }
    }

    fn powi(mut self, exponent: i32) -> Self {
        let (mut power, bits) = (Self::ONE, exponent.unsigned_abs());
        #[unroll(if_short)]
        for bit in 0..32 - bits.leading_zeros() {
            if bits >> bit & 1 == 1 {
                power *= self;
            }
            self *= self;
        }
        if exponent < 0 { power.recip() } else { power }
    }

    // `%`. WGSL's rounds a quotient, and so can be wrong by a whole divisor. Each step here is exact.
    fn remainder(self, divisor: Self) -> Self {
        if !self.is_finite() || divisor.is_nan() || divisor == 0.0 {
            return Self::NAN;
        }
        let (mut rest, unit) = (self.abs(), divisor.abs());
        let mut multiple = unit;
        while multiple <= rest * 0.5 {
            multiple *= 2.0;
        }
        while rest >= unit {
            if rest >= multiple {
                rest -= multiple;
            }
            multiple *= 0.5;
        }
        rest.copysign(self)
    }

    // `as`, from a float to an integer.
    fn saturate_to<U>(self) -> U {
        let (low, high) = (U::MIN as Self, U::MAX as Self);
        let within: U = self.bare_max(low).bare_cast();
        if self.is_nan() { 0 } else if self >= high { U::MAX } else { within }
    }

    // These two take an `f32`, and round to nearest, ties to even.
    fn to_bf16_bits(self) -> u32 {
        let bits = self.to_bits() as u32;
        if self.is_nan() { bits >> 16 | 0x40 } else { (bits + 0x7fff + (bits >> 16 & 1)) >> 16 }
    }

    // The sum with a power of two has just the digits of an `f16` left for the magnitude.
    fn to_f16_bits(self) -> u32 {
        let (bits, sign) = ((self.magnitude_bits() as u32).min(0x4780_0000), (self.to_bits() as u32) >> 16 & 0x8000);
        let exponent = (bits & 0x7f80_0000).max(0x3880_0000);
        let digits = (f32::from_bits(bits) + f32::from_bits(exponent + 0x0680_0000)).to_bits() & 0xfff;
        sign | if self.is_nan() { 0x7e00 } else { digits + (exponent >> 13) - 0x1_c400 }
    }
}
