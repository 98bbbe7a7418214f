//! Where the subgroups of a workgroup keep what they need after a barrier.

use super::Lanes;

/// One word for each of `N` invocations.
#[repr(align(64))]
pub struct Parked<const N: usize>(pub [u32; N]);

impl<const N: usize> Parked<N> {
    #[inline]
    pub fn get<S: Lanes>(&self, simd: S::Simd, subgroup: u32) -> S {
        let mut words = S::splat(simd, 0);
        words.words_mut().copy_from_slice(&self.0[Self::first::<S>(subgroup)..][..S::COUNT]);
        words
    }

    #[inline]
    pub fn put<S: Lanes>(&mut self, subgroup: u32, words: S) {
        self.0[Self::first::<S>(subgroup)..][..S::COUNT].copy_from_slice(words.words());
    }

    #[inline(always)]
    fn first<S: Lanes>(subgroup: u32) -> usize {
        (subgroup as usize * S::COUNT).min(N - S::COUNT)
    }
}

/// Room for an array of `words` for each subgroup.
#[inline]
pub fn per_subgroup<T: Copy>(count: u32, words: usize, zero: T) -> Vec<T> {
    vec![zero; count as usize * words]
}
