//! The loads and stores of a whole subgroup, in which each lane moves `BYTES` as `N` words.
//!
//! Adjacent places take one check and whole vectors. Anything else goes lane by lane, out of line.
//! Loads take no mask, because any place can be read.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

use super::lanes::MOST_LANES;
use super::memory::{Memory, Run, Sharing, Source, Writable};
use super::word::words_in;
use super::{Lanes, Word, lane_count, ramp, splat};

impl<K: Sharing, const SIZE: usize> Memory<'_, K, SIZE> {
    /// Each lane loads the next whole element.
    #[inline]
    pub fn load_across<S: Simd, const N: usize>(self, simd: S, first: u32) -> [Lanes<S>; N] {
        vectorized!(
            simd,
            match self.run_across(first, lane_count::<S>()) {
                Some(run) => read::<K, S, SIZE, N>(simd, run.source()),
                None => {
                    std::hint::cold_path();
                    self.load_lane_by_lane::<S, SIZE, N>([ramp(simd, first, 1), splat(simd, 0)])
                }
            }
        )
    }

    /// Each lane loads the next part of one element.
    #[inline]
    pub fn load_within<S: Simd, const BYTES: usize, const N: usize>(
        self,
        simd: S,
        index: u32,
        first: u32,
    ) -> [Lanes<S>; N] {
        vectorized!(
            simd,
            match self.readable_run_within(index, first, BYTES * S::u32s::LEN) {
                Some(source) => read::<K, S, BYTES, N>(simd, source),
                None => {
                    std::hint::cold_path();
                    let offsets = ramp(simd, first, BYTES as u32);
                    self.load_lane_by_lane::<S, BYTES, N>([splat(simd, index), offsets])
                }
            }
        )
    }

    /// Each lane loads from a place of its own. Strides are often 1, so this looks for that first.
    #[inline]
    pub fn load_each<S: Simd, const BYTES: usize, const N: usize>(
        self,
        indices: Lanes<S>,
        offsets: Lanes<S>,
    ) -> [Lanes<S>; N] {
        vectorized!(
            indices.simd(),
            match self.adjacent::<S, BYTES>(indices) {
                Some(run) => read::<K, S, BYTES, N>(indices.simd(), run.source()),
                None => self.load_lane_by_lane::<S, BYTES, N>([indices, offsets]),
            }
        )
    }

    #[inline(never)]
    fn load_lane_by_lane<S: Simd, const BYTES: usize, const N: usize>(
        self,
        places: [Lanes<S>; 2],
    ) -> [Lanes<S>; N] {
        Lanes::map(places, |[index, offset]| self.load::<BYTES, N>(index, offset))
    }
}

impl<'a, K: Sharing, const SIZE: usize> Memory<'a, K, SIZE> {
    #[inline(always)]
    fn adjacent<S: Simd, const BYTES: usize>(self, indices: Lanes<S>) -> Option<Run<'a, K>> {
        let first = indices.first();
        let is_adjacent = BYTES == SIZE && indices.eq_u32(ramp(indices.simd(), first, 1)).all();
        if is_adjacent { self.run_across(first, lane_count::<S>()) } else { None }
    }
}

impl<K: Writable, const SIZE: usize> Memory<'_, K, SIZE> {
    #[inline]
    pub fn store_across<S: Simd, const N: usize>(
        self,
        first: u32,
        words: [Lanes<S>; N],
        active: Lanes<S>,
    ) {
        let simd = active.simd();
        vectorized!(
            simd,
            match self.run_across(first, lane_count::<S>()) {
                Some(run) if active.all() => write::<K, S, SIZE, N>(run, words),
                _ => {
                    std::hint::cold_path();
                    let places = [ramp(simd, first, 1), splat(simd, 0)];
                    self.store_lane_by_lane::<S, SIZE, N>((places, words), active.bits());
                }
            }
        );
    }

    #[inline]
    pub fn store_within<S: Simd, const BYTES: usize, const N: usize>(
        self,
        index: u32,
        first: u32,
        words: [Lanes<S>; N],
        active: Lanes<S>,
    ) {
        let simd = active.simd();
        vectorized!(
            simd,
            match self.run_within(index, first, BYTES * S::u32s::LEN) {
                Some(run) if active.all() => write::<K, S, BYTES, N>(run, words),
                _ => {
                    std::hint::cold_path();
                    let places = [splat(simd, index), ramp(simd, first, BYTES as u32)];
                    self.store_lane_by_lane::<S, BYTES, N>((places, words), active.bits());
                }
            }
        );
    }

    #[inline]
    pub fn store_each<S: Simd, const BYTES: usize, const N: usize>(
        self,
        indices: Lanes<S>,
        offsets: Lanes<S>,
        words: [Lanes<S>; N],
        active: Lanes<S>,
    ) {
        vectorized!(
            active.simd(),
            match self.adjacent::<S, BYTES>(indices) {
                Some(run) if active.all() => write::<K, S, BYTES, N>(run, words),
                _ => self
                    .store_lane_by_lane::<S, BYTES, N>(([indices, offsets], words), active.bits()),
            }
        );
    }

    /// For each active lane in turn, atomically makes a word `change(old, operands)`.
    pub fn update_each<S: Simd, const N: usize>(
        self,
        indices: Lanes<S>,
        offsets: Lanes<S>,
        operands: [Lanes<S>; N],
        active: Lanes<S>,
        change: impl Fn(u32, [u32; N]) -> u32,
    ) -> Lanes<S> {
        let mut olds = indices;
        for lane in set_bits(active.bits()) {
            let operands = words_in(&operands, lane);
            olds.0[lane] =
                self.update(indices.0[lane], offsets.0[lane], |old| change(old, operands));
        }
        olds
    }

    /// The vectors are one argument, so that only this path copies them to memory.
    #[inline(never)]
    fn store_lane_by_lane<S: Simd, const BYTES: usize, const N: usize>(
        self,
        (places, words): ([Lanes<S>; 2], [Lanes<S>; N]),
        active: u32,
    ) {
        for lane in set_bits(active) {
            let [index, offset] = words_in(&places, lane);
            self.store::<BYTES, N>(index, offset, words_in(&words, lane));
        }
    }
}

#[inline]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

#[inline(always)]
fn read<K: Sharing, S: Simd, const BYTES: usize, const N: usize>(
    simd: S,
    source: Source<'_, K>,
) -> [Lanes<S>; N] {
    let mut words = [splat(simd, 0); N];
    match BYTES {
        1 => words[0] = widen::<K, S, u8>(simd, source),
        2 => words[0] = widen::<K, S, u16>(simd, source),
        _ => {
            for (index, piece) in words.iter_mut().enumerate() {
                source.read(simd, index, cast_slice_mut(piece.0.as_mut_slice()));
            }
            // Each round moves the even words to the first half, and the odd ones to the second.
            for _ in 0..N.ilog2() {
                let before = words;
                for pair in 0..N / 2 {
                    (words[pair].0, words[N / 2 + pair].0) =
                        before[2 * pair].0.deinterleave(before[2 * pair + 1].0);
                }
            }
        }
    }
    words
}

#[inline(always)]
fn write<K: Writable, S: Simd, const BYTES: usize, const N: usize>(
    run: Run<'_, K>,
    mut words: [Lanes<S>; N],
) {
    match BYTES {
        1 => narrow(run, words[0], |word| word as u8),
        2 => narrow(run, words[0], |word| word as u16),
        _ => {
            for _ in 0..N.ilog2() {
                let before = words;
                for pair in 0..N / 2 {
                    (words[2 * pair].0, words[2 * pair + 1].0) =
                        before[pair].0.interleave(before[N / 2 + pair].0);
                }
            }
            for (index, piece) in words.iter().enumerate() {
                run.write(piece.simd(), index, cast_slice(piece.0.as_slice()));
            }
        }
    }
}

#[inline(always)]
fn widen<K: Sharing, S: Simd, T: bytemuck::Pod + Into<u32>>(
    simd: S,
    source: Source<'_, K>,
) -> Lanes<S> {
    let mut values = [T::zeroed(); MOST_LANES];
    source.read(simd, 0, cast_slice_mut(&mut values[..S::u32s::LEN]));
    let mut words = splat(simd, 0);
    for (lane, word) in words.0.as_mut_slice().iter_mut().enumerate() {
        *word = values[lane].into();
    }
    words
}

#[inline(always)]
fn narrow<K: Writable, S: Simd, T: bytemuck::Pod>(
    run: Run<'_, K>,
    words: Lanes<S>,
    truncate: impl Fn(u32) -> T,
) {
    let mut values = [T::zeroed(); MOST_LANES];
    for (lane, &word) in words.0.as_slice().iter().enumerate() {
        values[lane] = truncate(word);
    }
    run.write(words.simd(), 0, cast_slice(&values[..S::u32s::LEN]));
}
