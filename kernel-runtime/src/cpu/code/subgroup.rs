//! Moving and combining words between lanes.

use fearless_simd::prelude::*;

use super::{Lanes, Word, lane_count, ramp, splat};

impl<S: Simd> Lanes<S> {
    /// The word of one lane. A lane past the last counts on from the first.
    #[inline]
    pub fn lane(self, lane: u32) -> u32 {
        self.0[(lane % lane_count::<S>()) as usize]
    }

    /// [`Lanes::lane`] for each of `lanes`.
    #[inline]
    pub fn shuffle(self, lanes: Self) -> Self {
        vectorized!(self.simd(), {
            let first_bytes = (lanes.0 & (lane_count::<S>() - 1)) * 0x0404_0404;
            Self(self.0.swizzle_dyn((first_bytes + u32::from_ne_bytes([0, 1, 2, 3])).to_bytes()))
        })
    }

    /// Combines all lanes, in a tree.
    #[inline]
    pub fn reduce(mut self, combine: impl Fn(Self, Self) -> Self) -> u32 {
        vectorized!(self.simd(), {
            for _ in 0..lane_count::<S>().ilog2() {
                self = combine(Self(self.0.unzip_low(self.0)), Self(self.0.unzip_high(self.0)));
            }
            self.first()
        })
    }

    /// Combines each lane with all before it.
    #[inline]
    pub fn scan(mut self, identity: u32, combine: impl Fn(Self, Self) -> Self) -> Self {
        vectorized!(self.simd(), {
            for round in 0..lane_count::<S>().ilog2() {
                self = combine(self.move_up(1 << round, identity), self);
            }
            self
        })
    }

    /// Moves each word to a later lane, and fills the first ones.
    #[inline]
    pub fn move_up(self, distance: u32, fill: u32) -> Self {
        let simd = self.simd();
        let is_vacated = ramp(simd, 0, 1).lt_u32(splat(simd, distance));
        is_vacated.select(splat(simd, fill), self.shuffle(ramp(simd, distance.wrapping_neg(), 1)))
    }
}
