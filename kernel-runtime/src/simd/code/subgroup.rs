//! Combining words between lanes.

use super::{Lanes, lane_count};

pub trait Subgroup: Lanes {
    /// Combines all lanes, in a tree.
    #[inline]
    fn reduce(mut self, combine: impl Fn(Self, Self) -> Self) -> u32 {
        let simd = self.simd();
        vectorized!(Self, simd, {
            for round in 0..lane_count::<Self>().ilog2() {
                let partners = Self::ramp(simd, 0, 1).xor(Self::splat(simd, 1 << round));
                self = combine(self, self.shuffle(partners));
            }
            self.first()
        })
    }

    /// Combines each lane with all before it.
    #[inline]
    fn scan(mut self, identity: u32, combine: impl Fn(Self, Self) -> Self) -> Self {
        vectorized!(Self, self.simd(), {
            for round in 0..lane_count::<Self>().ilog2() {
                self = combine(self.move_up(1 << round, identity), self);
            }
            self
        })
    }

    /// Moves each word to a later lane, and fills the first ones.
    #[inline]
    fn move_up(self, distance: u32, fill: u32) -> Self {
        let simd = self.simd();
        let is_vacated = Self::ramp(simd, 0, 1).lt_u32(Self::splat(simd, distance));
        let moved = self.shuffle(Self::ramp(simd, distance.wrapping_neg(), 1));
        is_vacated.select(Self::splat(simd, fill), moved)
    }
}

impl<S: Lanes> Subgroup for S {}
