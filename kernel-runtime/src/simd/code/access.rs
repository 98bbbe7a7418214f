//! The loads and stores of a whole subgroup, in which each lane moves `BYTES` as `N` words.
//!
//! Adjacent places take one check and whole vectors. Any other load is a gather if it can be, since a
//! call in a loop, however rare, can make LLVM keep the loop's vectors on the stack. The rest goes
//! lane by lane, out of line. Loads take no mask, because any place can be read.

use bytemuck::cast_slice_mut;

use super::lanes::{MOST_LANES, words_in};
use super::memory::{Memory, Run};
use super::sharing::{Sharing, Writable};
use super::transpose::{by_lanes, read, write};
use super::{Lanes, Ramp, Subgroup, lane_count};

impl<K: Sharing, const SIZE: usize> Memory<'_, K, SIZE> {
    /// Each lane loads the next whole element.
    #[inline]
    pub fn load_across<S: Lanes, const N: usize>(self, simd: S::Simd, first: u32) -> [S; N] {
        self.load_along(Ramp::new(first, 1), S::splat(simd, 0))
    }

    /// Each lane loads a whole element. `indices` count only where the ramp does not hold.
    #[inline]
    pub fn load_along<S: Lanes, const N: usize>(self, ramp: Ramp, indices: S) -> [S; N] {
        let (simd, (run, is_adjacent)) = (indices.simd(), ramp.adjacent::<S>());
        // A `move` closure would pack scalars beside vectors, and LLVM would keep them in one.
        S::vectorize(
            simd,
            #[inline(always)]
            || {
                self.with_run(
                    run,
                    is_adjacent,
                    #[inline(always)]
                    |run| read::<K, S, SIZE, N>(simd, run.source()),
                    #[inline(always)]
                    || {
                        let places = [ramp.or(indices), S::splat(simd, 0)];
                        match self.stepping::<S, N>(simd, ramp) {
                            Some(words) => words,
                            // A claim also fails where rows follow one another with no gap.
                            None if SIZE == 4
                                && ramp.steps().is_none()
                                && let Some(run) = self.adjacent::<S, SIZE>(indices) =>
                            {
                                read::<K, S, SIZE, N>(simd, run.source())
                            }
                            None if let Some(words) = self.gather::<S, SIZE>(places) => [words; N],
                            None => self.rarely_load::<S, SIZE, N>(places),
                        }
                    },
                )
            },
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
                None if N == 1
                    && let Some(words) = self.nearby::<S, BYTES, N>(indices) =>
                    words,
                None if let Some(words) = self.gather::<S, BYTES>([indices, offsets]) => [words; N],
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
        let simd = places[0].simd();
        vectorized!(S, simd, {
            if let Some(words) = self.nearby::<S, BYTES, N>(places[0]) {
                return words;
            }
            // One move for each lane brings the places together.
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
    /// The whole elements, if the lanes have one, go backwards, or take every other. Two loads and
    /// their shuffles cost far less than a gather.
    #[inline(always)]
    fn stepping<S: Lanes, const N: usize>(self, simd: S::Simd, ramp: Ramp) -> Option<[S; N]> {
        let ((first, step), count) =
            (ramp.steps().filter(|_| SIZE == 4 * N && N <= 2 && S::COUNT >= 8)?, lane_count::<S>());
        let starts = match step {
            -1 => [first.wrapping_sub(count - 1); 2],
            0 => [first.min(self.length().saturating_sub(count)); 2],
            2 => [first, first.wrapping_add(count - 1)],
            _ => return None,
        };
        let low = self.run_across(starts[0], count).filter(|_| first < self.length())?;
        let high = read::<K, S, SIZE, N>(simd, self.run_across(starts[1], count)?.source());
        let (mut words, lanes) = (
            read::<K, S, SIZE, N>(simd, low.source()),
            S::ramp(simd, first - starts[0], step.cast_unsigned()),
        );
        let (is_low, beyond) =
            (lanes.lt_u32(S::splat(simd, count)), lanes.add_u32(S::splat(simd, 1)));
        for (word, high) in words.iter_mut().zip(high) {
            *word = is_low.select(word.shuffle(lanes), high.shuffle(beyond));
        }
        Some(words)
    }

    /// The whole elements, if they all lie in one vector's worth, as those of a broadcast often do.
    #[inline(always)]
    fn nearby<S: Lanes, const BYTES: usize, const N: usize>(self, indices: S) -> Option<[S; N]> {
        // Narrower levels have no instruction to shuffle with.
        if BYTES != SIZE || S::COUNT < 8 {
            return None;
        }
        let (simd, count) = (indices.simd(), lane_count::<S>());
        let first = indices.reduce(S::min_u32).min(self.length().saturating_sub(count));
        let lanes = indices.sub_u32(S::splat(simd, first));
        let run =
            self.run_across(first, count).filter(|_| lanes.lt_u32(S::splat(simd, count)).all())?;
        let mut words = read::<K, S, BYTES, N>(simd, run.source());
        for word in &mut words {
            *word = word.shuffle(lanes);
        }
        Some(words)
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
        let (simd, (run, is_adjacent)) = (active.simd(), ramp.adjacent::<S>());
        S::vectorize(
            simd,
            #[inline(always)]
            || {
                let is_done = self.with_run(
                    run,
                    is_adjacent,
                    #[inline(always)]
                    |run| write_active::<K, S, SIZE, N>(run, words, active),
                    #[inline(always)]
                    || false,
                );
                if !is_done {
                    let places = [ramp.or(indices), S::splat(simd, 0)];
                    self.rarely_store::<S, SIZE, N>((places, words), active.bits());
                }
            },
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

/// Gives `false` if the lanes must write one by one.
#[inline(always)]
fn write_active<K: Writable, S: Lanes, const BYTES: usize, const N: usize>(
    run: Run<'_, K>,
    words: [S; N],
    active: S,
) -> bool {
    if active.all() {
        write::<K, S, BYTES, N>(run, words);
    } else if !K::IS_CONTENDED && N == 1 {
        // No other thread can see the rest being written again.
        let [old] = read::<K, S, BYTES, 1>(active.simd(), run.source());
        write::<K, S, BYTES, 1>(run, [active.select(words[0], old)]);
    } else {
        return BYTES == 4 && run.write_some(words[0], active);
    }
    true
}

#[inline]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}
