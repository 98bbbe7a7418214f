//! The loads and stores of a whole subgroup, in which each lane moves `BYTES` as `N` words.
//!
//! Adjacent places take one check and whole vectors. Any other load is a gather if it can be, since a
//! call in a loop, however rare, can make LLVM keep the loop's vectors on the stack. The rest goes
//! lane by lane, out of line. Loads take no mask, because any place can be read.

use bytemuck::{cast_slice, cast_slice_mut};

use super::lanes::{MOST_LANES, words_in};
use super::memory::{Memory, Run, Source};
use super::sharing::{Sharing, Writable};
use super::{Lanes, Ramp, lane_count};

impl<K: Sharing, const SIZE: usize> Memory<'_, K, SIZE> {
    /// Each lane loads the next whole element.
    #[inline]
    pub fn load_across<S: Lanes, const N: usize>(self, simd: S::Simd, first: u32) -> [S; N] {
        self.load_along(Ramp::new(first, 1), S::splat(simd, 0))
    }

    /// Each lane loads a whole element. `indices` count only where the ramp does not hold.
    #[inline]
    pub fn load_along<S: Lanes, const N: usize>(self, ramp: Ramp, indices: S) -> [S; N] {
        let simd = indices.simd();
        vectorized!(
            S,
            simd,
            match self.run_along::<S>(ramp) {
                Some(run) => read::<K, S, SIZE, N>(simd, run.source()),
                None => {
                    std::hint::cold_path();
                    match self.gather(ramp.or(indices)) {
                        Some(words) => [words; N],
                        None => {
                            self.rarely_load::<S, SIZE, N>([ramp.or(indices), S::splat(simd, 0)])
                        }
                    }
                }
            }
        )
    }

    /// Each lane loads the next part of one element.
    #[inline]
    pub fn load_within<S: Lanes, const BYTES: usize, const N: usize>(
        self,
        simd: S::Simd,
        index: u32,
        first: u32,
    ) -> [S; N] {
        vectorized!(
            S,
            simd,
            match self.readable_run_within(index, first, BYTES * S::COUNT) {
                Some(source) => read::<K, S, BYTES, N>(simd, source),
                None => {
                    let offsets = S::ramp(simd, first, BYTES as u32);
                    self.rarely_load::<S, BYTES, N>([S::splat(simd, index), offsets])
                }
            }
        )
    }

    /// Each lane loads from a place of its own. They are often adjacent, so this looks for that first.
    #[inline]
    pub fn load_each<S: Lanes, const BYTES: usize, const N: usize>(
        self,
        indices: S,
        offsets: S,
    ) -> [S; N] {
        vectorized!(
            S,
            indices.simd(),
            match self.adjacent::<S, BYTES>(indices) {
                Some(run) => read::<K, S, BYTES, N>(indices.simd(), run.source()),
                None if BYTES == SIZE
                    && let Some(words) = self.gather(indices) =>
                    [words; N],
                None => self.load_lane_by_lane::<S, BYTES, N>([indices, offsets]),
            }
        )
    }

    /// Unless a call is cold, LLVM saves the vectors that it would clobber on the usual path too.
    #[cold]
    #[inline(never)]
    fn rarely_load<S: Lanes, const BYTES: usize, const N: usize>(self, places: [S; 2]) -> [S; N] {
        self.load_lane_by_lane::<S, BYTES, N>(places)
    }

    #[inline(never)]
    fn load_lane_by_lane<S: Lanes, const BYTES: usize, const N: usize>(
        self,
        places: [S; 2],
    ) -> [S; N] {
        if N == 1 {
            return S::map(places, |[index, offset]| self.load::<BYTES, N>(index, offset));
        }
        // One move for each lane brings the places together.
        let simd = places[0].simd();
        vectorized!(S, simd, {
            let mut gathered = [[0u32; N]; MOST_LANES];
            for (lane, words) in gathered[..S::COUNT].iter_mut().enumerate() {
                let [index, offset] = words_in(&places, lane);
                match self.readable_run_within(index, offset, BYTES) {
                    Some(source) => source.read::<S>(simd, 0, cast_slice_mut(words)),
                    None => *words = self.load::<BYTES, N>(index, offset),
                }
            }
            let mut words = [places[0]; N];
            for (piece, own) in words.iter_mut().zip(gathered.as_flattened().chunks_exact(S::COUNT))
            {
                piece.words_mut().copy_from_slice(own);
            }
            by_lanes(words)
        })
    }
}

impl<'a, K: Sharing, const SIZE: usize> Memory<'a, K, SIZE> {
    #[inline(always)]
    fn run_along<S: Lanes>(self, ramp: Ramp) -> Option<Run<'a, K>> {
        self.run_across(ramp.adjacent()?, lane_count::<S>())
    }

    #[inline(always)]
    fn adjacent<S: Lanes, const BYTES: usize>(self, indices: S) -> Option<Run<'a, K>> {
        let first = indices.first();
        let is_adjacent = BYTES == SIZE && indices.eq_u32(S::ramp(indices.simd(), first, 1)).all();
        if is_adjacent { self.run_across(first, lane_count::<S>()) } else { None }
    }
}

impl<K: Writable, const SIZE: usize> Memory<'_, K, SIZE> {
    #[inline]
    pub fn store_across<S: Lanes, const N: usize>(self, first: u32, words: [S; N], active: S) {
        self.store_along(Ramp::new(first, 1), active, words, active);
    }

    #[inline]
    pub fn store_along<S: Lanes, const N: usize>(
        self,
        ramp: Ramp,
        indices: S,
        words: [S; N],
        active: S,
    ) {
        let simd = active.simd();
        vectorized!(
            S,
            simd,
            match self.run_along::<S>(ramp) {
                Some(run) if active.all() => write::<K, S, SIZE, N>(run, words),
                _ => {
                    let places = [ramp.or(indices), S::splat(simd, 0)];
                    self.rarely_store::<S, SIZE, N>((places, words), active.bits());
                }
            }
        );
    }

    #[inline]
    pub fn store_within<S: Lanes, const BYTES: usize, const N: usize>(
        self,
        index: u32,
        first: u32,
        words: [S; N],
        active: S,
    ) {
        let simd = active.simd();
        vectorized!(
            S,
            simd,
            match self.run_within(index, first, BYTES * S::COUNT) {
                Some(run) if active.all() => write::<K, S, BYTES, N>(run, words),
                _ => {
                    let places = [S::splat(simd, index), S::ramp(simd, first, BYTES as u32)];
                    self.rarely_store::<S, BYTES, N>((places, words), active.bits());
                }
            }
        );
    }

    #[inline]
    pub fn store_each<S: Lanes, const BYTES: usize, const N: usize>(
        self,
        indices: S,
        offsets: S,
        words: [S; N],
        active: S,
    ) {
        vectorized!(
            S,
            active.simd(),
            match self.adjacent::<S, BYTES>(indices) {
                Some(run) if active.all() => write::<K, S, BYTES, N>(run, words),
                _ => self
                    .store_lane_by_lane::<S, BYTES, N>(([indices, offsets], words), active.bits()),
            }
        );
    }

    /// For each active lane in turn, atomically makes a word `change(old, operands)`.
    pub fn update_each<S: Lanes, const N: usize>(
        self,
        indices: S,
        offsets: S,
        operands: [S; N],
        active: S,
        change: impl Fn(u32, [u32; N]) -> u32,
    ) -> S {
        let mut olds = indices;
        for lane in set_bits(active.bits()) {
            let operands = words_in(&operands, lane);
            olds.words_mut()[lane] =
                self.update(indices.words()[lane], offsets.words()[lane], |old| {
                    change(old, operands)
                });
        }
        olds
    }

    #[cold]
    #[inline(never)]
    fn rarely_store<S: Lanes, const BYTES: usize, const N: usize>(
        self,
        vectors: ([S; 2], [S; N]),
        active: u32,
    ) {
        self.store_lane_by_lane::<S, BYTES, N>(vectors, active);
    }

    /// The vectors are one argument, so that only this path copies them to memory.
    #[inline(never)]
    fn store_lane_by_lane<S: Lanes, const BYTES: usize, const N: usize>(
        self,
        (places, words): ([S; 2], [S; N]),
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
fn read<K: Sharing, S: Lanes, const BYTES: usize, const N: usize>(
    simd: S::Simd,
    source: Source<'_, K>,
) -> [S; N] {
    let mut words = [S::splat(simd, 0); N];
    match BYTES {
        1 => words[0] = widen::<K, S, u8>(simd, source),
        2 => words[0] = widen::<K, S, u16>(simd, source),
        _ => {
            for (index, piece) in words.iter_mut().enumerate() {
                source.read::<S>(simd, index, cast_slice_mut(piece.words_mut()));
            }
        }
    }
    by_lanes(words)
}

/// From vectors in memory's order, to one for each word of a lane.
#[inline(always)]
fn by_lanes<S: Lanes, const N: usize>(mut words: [S; N]) -> [S; N] {
    // Each round moves the even words to the first half, and the odd ones to the second.
    for _ in 0..N.ilog2() {
        let before = words;
        for pair in 0..N / 2 {
            [words[pair], words[N / 2 + pair]] =
                before[2 * pair].deinterleave(before[2 * pair + 1]);
        }
    }
    words
}

#[inline(always)]
fn write<K: Writable, S: Lanes, const BYTES: usize, const N: usize>(
    run: Run<'_, K>,
    mut words: [S; N],
) {
    match BYTES {
        1 => narrow(run, words[0], |word| word as u8),
        2 => narrow(run, words[0], |word| word as u16),
        _ => {
            for _ in 0..N.ilog2() {
                let before = words;
                for pair in 0..N / 2 {
                    [words[2 * pair], words[2 * pair + 1]] =
                        before[pair].interleave(before[N / 2 + pair]);
                }
            }
            for (index, piece) in words.iter().enumerate() {
                run.write::<S>(piece.simd(), index, cast_slice(piece.words()));
            }
        }
    }
}

#[inline(always)]
fn widen<K: Sharing, S: Lanes, T: bytemuck::Pod + Into<u32>>(
    simd: S::Simd,
    source: Source<'_, K>,
) -> S {
    let mut values = [T::zeroed(); MOST_LANES];
    source.read::<S>(simd, 0, cast_slice_mut(&mut values[..S::COUNT]));
    let mut words = S::splat(simd, 0);
    for (lane, word) in words.words_mut().iter_mut().enumerate() {
        *word = values[lane].into();
    }
    words
}

#[inline(always)]
fn narrow<K: Writable, S: Lanes, T: bytemuck::Pod>(
    run: Run<'_, K>,
    words: S,
    truncate: impl Fn(u32) -> T,
) {
    let mut values = [T::zeroed(); MOST_LANES];
    for (lane, &word) in words.words().iter().enumerate() {
        values[lane] = truncate(word);
    }
    run.write::<S>(words.simd(), 0, cast_slice(&values[..S::COUNT]));
}
