//! One word for each invocation of a subgroup.

use fearless_simd::prelude::*;

use super::Word;

/// The most lanes that any level has.
pub(super) const MOST_LANES: usize = 16;

#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(pub(super) S::u32s);

#[inline(always)]
pub const fn lane_count<S: Simd>() -> u32 {
    const { assert!(S::u32s::LEN <= MOST_LANES) };
    S::u32s::LEN as u32
}

#[inline]
pub fn splat<S: Simd>(simd: S, word: u32) -> Lanes<S> {
    vectorized!(simd, Lanes(S::u32s::splat(simd, word)))
}

/// `first` in lane 0, and `step` more in each next one.
#[inline]
pub fn ramp<S: Simd>(simd: S, first: u32, step: u32) -> Lanes<S> {
    const POSITIONS: [u32; MOST_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    vectorized!(simd, Lanes(Lanes::from_words(simd, &POSITIONS).0 * step + first))
}

/// Which lanes are invocations, in a subgroup that starts at `first` of a workgroup of `size`.
#[inline]
pub fn present<S: Simd>(simd: S, first: u32, size: u32) -> Lanes<S> {
    if size.is_multiple_of(lane_count::<S>()) {
        splat(simd, u32::MAX)
    } else {
        ramp(simd, first, 1).lt_u32(splat(simd, size))
    }
}

impl<S: Simd> Lanes<S> {
    #[inline]
    pub fn first(self) -> u32 {
        self.0[0]
    }

    #[inline]
    pub fn any(self) -> bool {
        vectorized!(self.simd(), self.mask().any_true())
    }

    #[inline]
    pub fn all(self) -> bool {
        vectorized!(self.simd(), self.mask().all_true())
    }

    /// One bit for each lane that is true.
    #[inline]
    pub fn bits(self) -> u32 {
        vectorized!(self.simd(), self.mask().to_bitmask() as u32)
    }

    /// `then` in the lanes that are true, and `otherwise` in the rest.
    #[inline]
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        vectorized!(self.simd(), Self(self.mask().select(then.0, otherwise.0)))
    }

    /// The quotients of `u32`s. No level has that instruction, but an `f64` holds them exactly.
    #[inline]
    pub fn divide(self, divisor: Self) -> Self {
        /// From here on, the low bits of an `f64` are its value as an integer.
        const WHOLE: f64 = (1u64 << 52) as f64;
        let [quotient] = Self::map([self, divisor], |[a, b]| {
            [((f64::from(a) / f64::from(b)).floor() + WHOLE).to_bits() as u32]
        });
        quotient
    }

    #[inline(always)]
    pub(super) fn simd(self) -> S {
        self.0.token()
    }

    #[inline(always)]
    pub(super) fn mask(self) -> S::mask32s {
        S::mask32s::from_vector(self.0.bitcast())
    }

    #[inline(always)]
    pub(super) fn from_words(simd: S, words: &[u32; MOST_LANES]) -> Self {
        Self(S::u32s::from_slice(simd, &words[..S::u32s::LEN]))
    }
}
