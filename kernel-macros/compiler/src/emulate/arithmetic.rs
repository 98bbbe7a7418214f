//! 64-bit arithmetic on pairs of words.
//!
//! Nothing here branches or loops. So each operation takes a fixed time, keeps control flow uniform,
//! and uses none of the iterations that a driver with a loop cap allows.

use super::word::{Pair, Word};
use crate::ir::BinaryOp::{Eq, Ge, Lt, Ne};

const HALF: u32 = 0xffff;
const SIGN: u32 = 1 << 31;

impl<'b> Word<'b> {
    fn constant(self, value: u32) -> Self {
        self.builder().word(value)
    }

    pub fn zero_extend(self) -> Pair<'b> {
        Pair { low: self, high: self.constant(0) }
    }

    /// All ones if the top bit is set, and else zero.
    pub fn sign_mask(self) -> Self {
        self.constant(0) - (self >> 31)
    }

    /// The high word of the product, from the products of the 16-bit halves.
    fn mul_high(self, other: Self) -> Self {
        let ([a0, a1], [b0, b1]) = ([self & HALF, self >> 16], [other & HALF, other >> 16]);
        let middle = a1 * b0 + ((a0 * b0) >> 16);
        let carried = a0 * b1 + (middle & HALF);
        a1 * b1 + (middle >> 16) + (carried >> 16)
    }
}

impl<'b> Pair<'b> {
    pub fn zip(self, other: Self, combine: impl Fn(Word<'b>, Word<'b>) -> Word<'b>) -> Self {
        Self { low: combine(self.low, other.low), high: combine(self.high, other.high) }
    }

    pub fn select(condition: Word<'b>, then: Self, otherwise: Self) -> Self {
        then.zip(otherwise, |then, otherwise| condition.select(then, otherwise))
    }

    pub fn equals(self, other: Self) -> Word<'b> {
        self.low.compare(Eq, other.low) & self.high.compare(Eq, other.high)
    }

    pub fn is_less(self, other: Self) -> Word<'b> {
        let by_low = self.high.compare(Eq, other.high) & self.low.compare(Lt, other.low);
        self.high.compare(Lt, other.high) | by_low
    }

    /// Maps the order of signed values to that of unsigned ones.
    pub fn flip_sign(self) -> Self {
        Self { high: self.high ^ SIGN, ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { low, high: self.high + other.high + low.compare(Lt, self.low).to_bit() }
    }

    pub fn minus(self, other: Self) -> Self {
        let borrow = self.low.compare(Lt, other.low).to_bit();
        Self { low: self.low - other.low, high: self.high - other.high - borrow }
    }

    pub fn times(self, other: Self) -> Self {
        let crossed = self.low * other.high + self.high * other.low;
        Self { low: self.low * other.low, high: self.low.mul_high(other.low) + crossed }
    }

    /// `mask` is all ones, or zero.
    pub fn negate_if(self, mask: Word<'b>) -> Self {
        self.invert_if(mask).minus(Self { low: mask, high: mask })
    }

    fn invert_if(self, mask: Word<'b>) -> Self {
        Self { low: self.low ^ mask, high: self.high ^ mask }
    }

    pub fn abs(self) -> Self {
        self.negate_if(self.high.sign_mask())
    }

    /// `count` is below 64. A word cannot be shifted by 32, so what crosses over takes two shifts.
    pub fn shift_left(self, count: Word<'b>) -> Self {
        let (within, is_far) = (count & 31, count.compare(Ge, 32));
        let (low, crossing) = (self.low << within, (self.low >> 1) >> (within ^ 31));
        let high = (self.high << within) | crossing;
        Self { low: is_far.select(0, low), high: is_far.select(low, high) }
    }

    pub fn shift_right(self, count: Word<'b>) -> Self {
        let (within, is_far) = (count & 31, count.compare(Ge, 32));
        let (high, crossing) = (self.high >> within, (self.high << 1) << (within ^ 31));
        let low = (self.low >> within) | crossing;
        Self { low: is_far.select(high, low), high: is_far.select(0, high) }
    }

    pub fn shift_right_signed(self, count: Word<'b>) -> Self {
        let sign = self.high.sign_mask();
        self.invert_if(sign).shift_right(count).invert_if(sign)
    }

    /// The value shifted until its top bit is set, and by how much. Zero stays zero.
    fn normalize(self) -> (Self, Word<'b>) {
        let is_short = self.high.compare(Eq, 0);
        let count = is_short.select((self.low | 1).leading_zeros() + 32, self.high.leading_zeros());
        (self.shift_left(count), count)
    }

    /// The unsigned quotient, by long division.
    pub fn divide(self, divisor: Self) -> Self {
        let (is_short, (normal, count)) = (divisor.high.compare(Eq, 0), divisor.normalize());
        let (within, one) = (count & 31, self.low.constant(1));

        // A divisor of one word gives a quotient of two, of which the hardware finds the first.
        let high =
            is_short.select(self.high / (divisor.low | divisor.low.compare(Eq, 0).to_bit()), 0);
        let rest = Self { low: self.low, high: self.high - high * divisor.low }.shift_left(within);
        let low = Self::select(is_short, rest, self.shift_right(one)).divide_by_word(normal.high);

        // A longer divisor was cut to its top word, so that quotient may be one too large.
        let estimate = low >> (within ^ 31);
        let under = estimate - estimate.compare(Ne, 0).to_bit();
        let remainder = self.minus(divisor.times(under.zero_extend()));
        Self { low: is_short.select(low, under + (!remainder.is_less(divisor)).to_bit()), high }
    }

    /// Knuth's algorithm D with 16-bit digits. `divisor` has its top bit set, and is above `high`.
    fn divide_by_word(self, divisor: Word<'b>) -> Word<'b> {
        let (leading, trailing) = (divisor >> 16, divisor & HALF);
        let step = |remainder: Word<'b>, next: Word<'b>| {
            let digit = remainder / leading;
            let (held, owed) = (((remainder - digit * leading) << 16) | next, digit * trailing);
            // The digit is at most two too large. A sum that wraps has covered what is owed.
            let (once, raised) = (held.compare(Lt, owed), held + divisor);
            let twice = once & raised.compare(Ge, divisor) & raised.compare(Lt, owed);
            let excess = once.to_bit() + twice.to_bit();
            (digit - excess, held + excess * divisor - owed)
        };
        let (first, remainder) = step(self.high, self.low >> 16);
        (first << 16) | step(remainder, self.low & HALF).0
    }

    /// The bits of the nearest `f32`, with ties to even. WGSL's own conversion may round either way.
    pub fn to_f32_bits(self) -> Word<'b> {
        let (normal, count) = self.normalize();
        let significand = normal.high >> 8;
        let dropped = (normal.high & 0xff) | normal.low.compare(Ne, 0).to_bit();
        let rounding = (dropped + 0x7f + (significand & 1)) >> 8;
        // The significand's leading bit adds one to the exponent.
        let exponent = (count.constant(127 + 63 - 1) - count) << 23;
        normal.high.compare(Eq, 0).select(0, exponent + significand + rounding)
    }

    /// Truncates an `f32` whose magnitude is below 2^64.
    pub fn from_f32_bits(bits: Word<'b>) -> Self {
        let (exponent, zero) = ((bits >> 23) & 0xff, bits.constant(0));
        let high = exponent.compare(Lt, 127).select(0, (bits << 8) | SIGN);
        let count = (bits.constant(127 + 63) - exponent) & 63;
        Self { low: zero, high }.shift_right(count).negate_if(bits.sign_mask())
    }
}
