//! Following an index with scalars, so that an access can tell cheaply that its lanes are adjacent.

use super::{Lanes, lane_count};

/// A claim about lanes: that lane 0 has `first`, and each next one `step` more, with wrapping.
#[derive(Clone, Copy)]
pub struct Ramp {
    first: u32,
    step: u32,
    holds: bool,
}

impl Ramp {
    #[inline]
    pub fn new(first: u32, step: u32) -> Self {
        Self { first, step, holds: true }
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        let (first, step) =
            (self.first.wrapping_add(other.first), self.step.wrapping_add(other.step));
        Self { first, step, holds: self.holds & other.holds }
    }

    #[inline]
    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(u32::MAX))
    }

    #[inline]
    pub fn times(self, factor: u32) -> Self {
        Self {
            first: self.first.wrapping_mul(factor),
            step: self.step.wrapping_mul(factor),
            ..self
        }
    }

    /// The claim survives if no lane is changed.
    #[inline]
    pub fn at_most<S: Lanes>(self, most: u32) -> Self {
        Self { holds: self.holds & (self.last::<S>() <= most.into()), ..self }
    }

    /// The claim survives if all lanes have one quotient.
    #[inline]
    pub fn quotient<S: Lanes>(self, divisor: u32) -> Self {
        Self { first: self.first / divisor.max(1), step: 0, ..self.remainder::<S>(divisor) }
    }

    #[inline]
    pub fn remainder<S: Lanes>(self, divisor: u32) -> Self {
        let rest = Self { first: self.first % divisor.max(1), ..self.at_most::<S>(u32::MAX) };
        Self { holds: rest.holds & (rest.last::<S>() < divisor.into()), ..rest }
    }

    /// Lane 0's index and the number of lanes, and whether the others follow it.
    #[inline(always)]
    pub(super) fn adjacent<S: Lanes>(self) -> ((u32, u32), bool) {
        ((self.first, lane_count::<S>()), self.holds & (self.step == 1))
    }

    /// Lane 0's index, and the step to each next one, if the claim holds.
    #[inline(always)]
    pub(super) fn steps(self) -> Option<(u32, i32)> {
        self.holds.then_some((self.first, self.step.cast_signed()))
    }

    /// Where the claim always holds, this lets the optimiser drop the work on `lanes`.
    #[inline(always)]
    pub(super) fn or<S: Lanes>(self, lanes: S) -> S {
        if self.holds { S::ramp(lanes.simd(), self.first, self.step) } else { lanes }
    }

    #[inline(always)]
    fn last<S: Lanes>(self) -> u64 {
        u64::from(self.first) + u64::from(self.step) * u64::from(lane_count::<S>() - 1)
    }
}
