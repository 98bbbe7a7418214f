// What all numbers share. A condition on the type is folded, so only one branch is compiled.

impl<T> T {
    fn bit_width() -> u32 { intrinsic!(bit_width) }
    fn is_float() -> bool { intrinsic!(is_float) }
    fn is_signed_integer() -> bool { intrinsic!(is_signed_integer) }
    fn is_cloned_by_copy() -> bool { intrinsic!(derived_by_copy) }
    fn bare_abs(self) -> Self { intrinsic!(abs) }
    fn bare_min(self, other: Self) -> Self { intrinsic!(min) }
    fn bare_max(self, other: Self) -> Self { intrinsic!(max) }

    const BITS: u32 = Self::bit_width();
    const ZERO: Self = 0;
    const ONE: Self = 1;

    const MAX: Self = if Self::is_float() {
        Self::from_bits(Self::INFINITY.to_bits() - 1)
    } else if Self::is_signed_integer() {
        (Unsigned::<Self>::MAX >> 1) as Self
    } else {
        !0
    };

    const MIN: Self = if Self::is_float() { -Self::MAX } else { !Self::MAX };

    fn from_f32(value: f32) -> Self { value as Self }
    fn to_f32(self) -> f32 { self as f32 }
    fn to_f64(self) -> f64 { self as f64 }
    fn from_f32_const(value: f32) -> Self { value as Self }
    fn to_f32_const(self) -> f32 { self as f32 }

    fn to_le_bytes(self) -> Bytes<T> { intrinsic!(to_le_bytes) }
    fn to_be_bytes(self) -> Bytes<T> { self.to_bits().swap_bytes().bytes_as::<T>() }
    fn to_ne_bytes(self) -> Bytes<T> { self.to_le_bytes() }
    fn bytes_as<U>(self) -> Bytes<U> { intrinsic!(to_le_bytes) }
    fn from_le_bytes(bytes: Bytes<T>) -> Self { intrinsic!(from_le_bytes) }
    fn from_be_bytes(bytes: Bytes<T>) -> Self { Self::from_bits(Self::from_le_bytes(bytes).to_bits().swap_bytes()) }
    fn from_ne_bytes(bytes: Bytes<T>) -> Self { Self::from_le_bytes(bytes) }

    fn abs(self) -> Self {
        if Self::is_float() || Self::is_signed_integer() { self.bare_abs() } else { self }
    }

    // A GPU's own minimum may give either operand when one is NaN.
    fn min(self, other: Self) -> Self {
        let least = self.bare_min(other);
        if !Self::is_float() { least } else if self.is_nan() { other } else if other.is_nan() { self } else { least }
    }

    fn max(self, other: Self) -> Self {
        let most = self.bare_max(other);
        if !Self::is_float() { most } else if self.is_nan() { other } else if other.is_nan() { self } else { most }
    }

    fn clamp(self, low: Self, high: Self) -> Self {
        let clamped = self.bare_max(low).bare_min(high);
        if Self::is_float() && self.is_nan() { self } else { clamped }
    }

    fn signum(self) -> Self {
        if !Self::is_float() {
            (self > 0) as Self - (self < 0) as Self
        } else if self.is_nan() {
            self
        } else {
            Self::ONE.copysign(self)
        }
    }

    fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        if remainder < 0 { remainder + divisor.abs() } else { remainder }
    }

    fn div_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        // A GPU's division is inexact, so truncating it could be off by one.
        let quotient = if Self::is_float() && self.is_finite() && divisor != 0 {
            ((self - remainder) / divisor).round_ties_even()
        } else {
            self / divisor
        };
        if remainder < 0 { quotient - divisor.signum() } else { quotient }
    }

    fn midpoint(self, other: Self) -> Self {
        if Self::is_float() {
            // A driver would turn a sum of halves back into half of a sum, unless they are made of bits.
            let overflows = (self + other).is_infinite() && self.is_finite() && other.is_finite();
            let half = |large: Self| Self::from_bits(large.to_bits() - Self::MIN_POSITIVE.to_bits());
            return if overflows { half(self) + half(other) } else { (self + other) * 0.5 };
        }
        let floor = (self & other) + ((self ^ other) >> 1);
        floor + ((floor < 0) as Self & (self ^ other))
    }

    fn then_some<U>(self, value: U) -> Option<U> { if self as bool { Some(value) } else { None } }
    fn then<U>(self, make: impl Fn() -> U) -> Option<U> { if self as bool { Some(make()) } else { None } }
}

fn min<T>(a: T, b: T) -> T { Ord::min(a, b) }
fn max<T>(a: T, b: T) -> T { Ord::max(a, b) }
