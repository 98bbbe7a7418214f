// Integer methods. The bit intrinsics take a `u32`, which is all that every device has.

impl<T> T {
    fn bare_count_ones(self) -> u32 { intrinsic!(count_ones) }
    fn bare_leading_zeros(self) -> u32 { intrinsic!(leading_zeros) }
    fn bare_trailing_zeros(self) -> u32 { intrinsic!(trailing_zeros) }
    fn bare_reverse_bits(self) -> u32 { intrinsic!(reverse_bits) }

    fn cast_unsigned(self) -> Unsigned<T> { self as Unsigned<T> }
    fn cast_signed(self) -> Signed<T> { self as Signed<T> }
    fn low_word(self) -> u32 { self.cast_unsigned() as u32 }
    fn high_word(self) -> u32 { if Self::BITS == 64 { (self >> 32) as u32 } else { 0 } }

    fn count_ones(self) -> u32 { self.low_word().bare_count_ones() + self.high_word().bare_count_ones() }
    fn count_zeros(self) -> u32 { (!self).count_ones() }
    fn leading_ones(self) -> u32 { (!self).leading_zeros() }
    fn trailing_ones(self) -> u32 { (!self).trailing_zeros() }

    fn leading_zeros(self) -> u32 {
        let low = self.low_word().bare_leading_zeros() + (Self::BITS - 32);
        if Self::BITS < 64 || self.high_word() == 0 { low } else { self.high_word().bare_leading_zeros() }
    }

    fn trailing_zeros(self) -> u32 {
        let low = self.low_word().bare_trailing_zeros();
        if Self::BITS < 32 {
            low.min(Self::BITS)
        } else if Self::BITS == 64 && low == 32 {
            low + self.high_word().bare_trailing_zeros()
        } else {
            low
        }
    }

    fn reverse_bits(self) -> Self {
        let low = self.low_word().bare_reverse_bits();
        if Self::BITS == 64 {
            (low as Self) << 32 | self.high_word().bare_reverse_bits() as Self
        } else {
            (low >> (32 - Self::BITS)) as Self
        }
    }

    fn swap_bytes(self) -> Self {
        let mut swapped: Self = 0;
        #[unroll]
        for byte in 0..Self::BITS / 8 {
            swapped |= (self >> (8 * byte) & 0xff) << (Self::BITS - 8 - 8 * byte);
        }
        swapped
    }

    fn to_le(self) -> Self { self }
    fn to_be(self) -> Self { self.swap_bytes() }
    fn from_le(value: Self) -> Self { value }
    fn from_be(value: Self) -> Self { value.swap_bytes() }

    fn rotate_left(self, count: u32) -> Self {
        let bits = self.cast_unsigned();
        (bits << count | bits >> (Self::BITS - count)) as Self
    }

    fn rotate_right(self, count: u32) -> Self { self.rotate_left(Self::BITS - count) }

    fn is_positive(self) -> bool { self > 0 }
    fn is_negative(self) -> bool { self < 0 }
    fn is_power_of_two(self) -> bool { self.count_ones() == 1 }
    fn is_multiple_of(self, other: Self) -> bool { if other == 0 { self == 0 } else { self % other == 0 } }
    fn unsigned_abs(self) -> Unsigned<T> { self.abs().cast_unsigned() }
    fn abs_diff(self, other: Self) -> Unsigned<T> { (self.max(other) - self.min(other)).cast_unsigned() }
    fn div_ceil(self, divisor: Self) -> Self { self / divisor + (self % divisor != 0) as Self }
    fn next_multiple_of(self, step: Self) -> Self { self.div_ceil(step) * step }
    fn ilog2(self) -> u32 { Self::BITS - 1 - self.leading_zeros() }
    fn ilog10(self) -> u32 { self.ilog(10) }

    fn next_power_of_two(self) -> Self {
        if self <= 1 { 1 } else { (Self::MAX >> (self - 1).leading_zeros()) + 1 }
    }

    fn ilog(mut self, base: Self) -> u32 {
        let mut log = 0;
        while base > 1 && self >= base {
            self /= base;
            log += 1;
        }
        log
    }

    fn isqrt(self) -> Self {
        let mut root: Unsigned<T> = 0;
        #[unroll]
        for bit in (0..Self::BITS / 2).rev() {
            let candidate = root | Unsigned::<T>::ONE << bit;
            if candidate * candidate <= self.cast_unsigned() {
                root = candidate;
            }
        }
        root as Self
    }

    fn pow(mut self, exponent: u32) -> Self {
        let mut power: Self = 1;
        #[unroll(if_short)]
        for bit in 0..32 - exponent.leading_zeros() {
            if exponent >> bit & 1 == 1 {
                power *= self;
            }
            self *= self;
        }
        power
    }

    fn wrapping_add(self, other: Self) -> Self { self + other }
    fn wrapping_sub(self, other: Self) -> Self { self - other }
    fn wrapping_mul(self, other: Self) -> Self { self * other }
    fn wrapping_div(self, other: Self) -> Self { self / other }
    fn wrapping_rem(self, other: Self) -> Self { self % other }
    fn wrapping_div_euclid(self, other: Self) -> Self { self.div_euclid(other) }
    fn wrapping_rem_euclid(self, other: Self) -> Self { self.rem_euclid(other) }
    fn wrapping_neg(self) -> Self { Self::ZERO - self }
    fn wrapping_abs(self) -> Self { self.abs() }
    fn wrapping_pow(self, exponent: u32) -> Self { self.pow(exponent) }
    fn wrapping_shl(self, count: u32) -> Self { self << count }
    fn wrapping_shr(self, count: u32) -> Self { self >> count }
    fn wrapping_add_signed(self, other: Signed<T>) -> Self { self + other as Self }
    fn wrapping_add_unsigned(self, other: Unsigned<T>) -> Self { self + other as Self }
    fn wrapping_sub_unsigned(self, other: Unsigned<T>) -> Self { self - other as Self }
    fn unbounded_shl(self, count: u32) -> Self { if count < Self::BITS { self << count } else { 0 } }

    fn unbounded_shr(self, count: u32) -> Self {
        if count < Self::BITS { self >> count } else { self >> (Self::BITS - 1) >> 1 }
    }

    fn overflowing_add(self, other: Self) -> (Self, bool) { (self + other, (self + other < self) != (other < 0)) }
    fn overflowing_sub(self, other: Self) -> (Self, bool) { (self - other, (self - other > self) != (other < 0)) }
    fn overflowing_neg(self) -> (Self, bool) { Self::ZERO.overflowing_sub(self) }

    fn overflowing_mul(self, other: Self) -> (Self, bool) {
        let product = self * other;
        (product, self != 0 && (product.division_overflows(self) || product / self != other))
    }

    fn overflowing_pow(mut self, exponent: u32) -> (Self, bool) {
        let (mut power, mut overflows, mut base_overflows) = (Self::ONE, false, false);
        #[unroll(if_short)]
        for bit in 0..32 - exponent.leading_zeros() {
            if exponent >> bit & 1 == 1 {
                overflows |= base_overflows | power.overflowing_mul(self).1;
                power *= self;
            }
            base_overflows |= self.overflowing_mul(self).1;
            self *= self;
        }
        (power, overflows)
    }

    fn division_overflows(self, divisor: Self) -> bool {
        Self::is_signed_integer() && self == Self::MIN && divisor == !0
    }

    fn checked_add(self, other: Self) -> Option<Self> { (!self.overflowing_add(other).1).then_some(self + other) }
    fn checked_sub(self, other: Self) -> Option<Self> { (!self.overflowing_sub(other).1).then_some(self - other) }
    fn checked_mul(self, other: Self) -> Option<Self> { (!self.overflowing_mul(other).1).then_some(self * other) }
    fn checked_div(self, other: Self) -> Option<Self> { (other != 0 && !self.division_overflows(other)).then(|| self / other) }
    fn checked_rem(self, other: Self) -> Option<Self> { (other != 0 && !self.division_overflows(other)).then(|| self % other) }
    fn checked_div_euclid(self, other: Self) -> Option<Self> { self.checked_div(other).map(|_| self.div_euclid(other)) }
    fn checked_rem_euclid(self, other: Self) -> Option<Self> { self.checked_rem(other).map(|_| self.rem_euclid(other)) }
    fn checked_ilog2(self) -> Option<u32> { (self > 0).then_some(self.ilog2()) }
    fn checked_next_power_of_two(self) -> Option<Self> { Some(self.next_power_of_two()).filter(|power| *power != 0) }
    fn checked_neg(self) -> Option<Self> { Self::ZERO.checked_sub(self) }
    fn checked_abs(self) -> Option<Self> { (self != Self::MIN).then_some(self.abs()) }
    fn checked_shl(self, count: u32) -> Option<Self> { (count < Self::BITS).then_some(self << count) }
    fn checked_shr(self, count: u32) -> Option<Self> { (count < Self::BITS).then_some(self >> count) }

    fn checked_pow(self, exponent: u32) -> Option<Self> {
        let (power, overflows) = self.overflowing_pow(exponent);
        (!overflows).then_some(power)
    }

    fn checked_add_signed(self, other: Signed<T>) -> Option<Self> {
        let sum = self + other as Self;
        ((sum < self) == (other < 0)).then_some(sum)
    }

    fn saturating_add(self, other: Self) -> Self {
        self.checked_add(other).unwrap_or(if other < 0 { Self::MIN } else { Self::MAX })
    }

    fn saturating_sub(self, other: Self) -> Self {
        self.checked_sub(other).unwrap_or(if other < 0 { Self::MAX } else { Self::MIN })
    }

    fn saturating_mul(self, other: Self) -> Self {
        self.checked_mul(other).unwrap_or(if (self < 0) != (other < 0) { Self::MIN } else { Self::MAX })
    }

    fn saturating_add_signed(self, other: Signed<T>) -> Self {
        self.checked_add_signed(other).unwrap_or(if other < 0 { 0 } else { Self::MAX })
    }

    fn saturating_pow(self, exponent: u32) -> Self {
        self.checked_pow(exponent).unwrap_or(if self < 0 && exponent & 1 == 1 { Self::MIN } else { Self::MAX })
    }

    fn saturating_div(self, other: Self) -> Self { self.checked_div(other).unwrap_or(Self::MAX) }
    fn saturating_neg(self) -> Self { Self::ZERO.saturating_sub(self) }
    fn saturating_abs(self) -> Self { self.checked_abs().unwrap_or(Self::MAX) }
}
