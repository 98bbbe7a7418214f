//! Interval arithmetic on 32-bit integers. The runtime's `bounds` applies the same rules to the
//! values of a launch.

use crate::ir::Scalar;

/// The numbers from `low` to `high`. It is empty where code cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

/// Makes one interval of two, `a` and `b`. Each has the byte by which the runtime knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Rule {
    Add = b'+',
    Sub = b'-',
    /// `a - b`, where `a >= b` is known.
    Distance = b'd',
    Mul = b'*',
    Div = b'/',
    Rem = b'%',
    Min = b'm',
    Max = b'M',
    And = b'&',
    /// `a`, where `a < b` is known.
    Below = b'<',
    AtMost = b'[',
    Above = b'>',
    AtLeast = b']',
    Unequal = b'!',
    Equal = b'=',
    /// `a`, unless `b` is empty.
    Given = b'?',
    /// `a` or `b`.
    Either = b'|',
}

impl Interval {
    pub const EMPTY: Self = Self { low: 1, high: 0 };

    pub fn new(low: i64, high: i64) -> Self {
        if low <= high { Self { low, high } } else { Self::EMPTY }
    }

    pub fn point(value: i64) -> Self {
        Self { low: value, high: value }
    }

    /// All values of a `bool`, an `i32` or a `u32`.
    pub fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::new(0, 1),
            _ => Self::full(scalar == Scalar::I32),
        }
    }

    fn full(is_signed: bool) -> Self {
        let low = if is_signed { i32::MIN.into() } else { 0 };
        Self { low, high: low + i64::from(u32::MAX) }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn single(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    /// What is left of these numbers after they wrap to 32 bits.
    fn wrapped(low: i64, high: i64, is_signed: bool) -> Self {
        let full = Self::full(is_signed);
        let turns = (low - full.low) >> 32 << 32;
        if high - turns <= full.high { Self::new(low - turns, high - turns) } else { full }
    }
}

impl Rule {
    /// Whether its result is a part of `a`.
    pub fn narrows(self) -> bool {
        use Rule::*;
        matches!(self, Below | AtMost | Above | AtLeast | Unequal | Equal | Given)
    }

    /// `is_signed` is of the result.
    pub fn apply(self, a: Interval, b: Interval, is_signed: bool) -> Interval {
        let (new, full) = (Interval::new, Interval::full(is_signed));
        let wrapped = |low, high| Interval::wrapped(low, high, is_signed);
        match self {
            Self::Either if a.is_empty() => b,
            Self::Either if b.is_empty() => a,
            Self::Either => new(a.low.min(b.low), a.high.max(b.high)),
            _ if a.is_empty() || b.is_empty() => Interval::EMPTY,
            Self::Add => wrapped(a.low + b.low, a.high + b.high),
            Self::Sub => wrapped(a.low - b.high, a.high - b.low),
            Self::Distance => wrapped((a.low - b.high).max(0), a.high - b.low),
            Self::Mul => {
                let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
                let [p, q, r, s] = corners.map(|(a, b)| a.saturating_mul(b));
                let (low, high) = (p.min(q).min(r).min(s), p.max(q).max(r).max(s));
                if low < -1 << 62 || high > 1 << 62 { full } else { wrapped(low, high) }
            }
            // A divisor of 0 gives an unspecified value.
            Self::Div | Self::Rem if b.low < 1 => full,
            Self::Div => {
                new((a.low / b.low).min(a.low / b.high), (a.high / b.low).max(a.high / b.high))
            }
            Self::Rem if a.low >= 0 && a.high < b.low => a,
            Self::Rem => new(a.low.clamp(1 - b.high, 0), a.high.clamp(0, b.high - 1)),
            Self::Min => new(a.low.min(b.low), a.high.min(b.high)),
            Self::Max => new(a.low.max(b.low), a.high.max(b.high)),
            Self::And => match (a.low >= 0, b.low >= 0) {
                (true, true) => new(0, a.high.min(b.high)),
                (true, false) => new(0, a.high),
                (false, true) => new(0, b.high),
                (false, false) => full,
            },
            Self::Below => new(a.low, a.high.min(b.high - 1)),
            Self::AtMost => new(a.low, a.high.min(b.high)),
            Self::Above => new(a.low.max(b.low + 1), a.high),
            Self::AtLeast => new(a.low.max(b.low), a.high),
            Self::Unequal => {
                let is_out = |end: i64| i64::from(b.single() == Some(end));
                new(a.low + is_out(a.low), a.high - is_out(a.high))
            }
            Self::Equal => new(a.low.max(b.low), a.high.min(b.high)),
            Self::Given => a,
        }
    }
}
