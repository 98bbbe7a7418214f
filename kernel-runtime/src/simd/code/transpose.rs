//! Between adjacent elements in memory, and a vector for each of their words.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Lanes;
use super::lanes::MOST_LANES;
use super::memory::{Run, Source};
use super::sharing::{Sharing, Writable};

#[inline(always)]
pub fn read<K: Sharing, S: Lanes, const BYTES: usize, const N: usize>(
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
pub fn by_lanes<S: Lanes, const N: usize>(mut words: [S; N]) -> [S; N] {
    // Each round moves the even words to the first half, and the odd ones to the second.
    for _ in 0..N.trailing_zeros() {
        let before = words;
        for pair in 0..N / 2 {
            [words[pair], words[N / 2 + pair]] =
                before[2 * pair].deinterleave(before[2 * pair + 1]);
        }
    }
    if N.is_power_of_two() {
        return words;
    }
    // What remains are groups of an odd number of vectors. In each, a field has one word in each lane.
    let (simd, odd, before) = (words[0].simd(), N >> N.trailing_zeros(), words);
    for (index, word) in words.iter_mut().enumerate() {
        let (group, field) = (index % (N / odd), index / (N / odd));
        let mut own = before[group * odd];
        for vector in 1..odd {
            own = holds::<S>(simd, [vector, field, odd]).select(before[group * odd + vector], own);
        }
        *word = own.shuffle(constant(simd, |lane| (lane * odd + field) % S::COUNT));
    }
    words
}

/// Undoes [`by_lanes`].
#[inline(always)]
fn in_memory_order<S: Lanes, const N: usize>(mut words: [S; N]) -> [S; N] {
    if !N.is_power_of_two() {
        let (simd, odd, mut fields) = (words[0].simd(), N >> N.trailing_zeros(), words);
        // An odd number to the third power is its inverse, modulo 16.
        for (index, word) in fields.iter_mut().enumerate() {
            let behind = S::COUNT - index / (N / odd) % S::COUNT;
            *word = word.shuffle(constant(simd, |lane| (lane + behind) * odd.pow(3) % S::COUNT));
        }
        for (index, word) in words.iter_mut().enumerate() {
            let (group, vector) = (index / odd, index % odd);
            *word = fields[group];
            for field in 1..odd {
                *word = holds::<S>(simd, [vector, field, odd])
                    .select(fields[field * (N / odd) + group], *word);
            }
        }
    }
    for _ in 0..N.trailing_zeros() {
        let before = words;
        for pair in 0..N / 2 {
            [words[2 * pair], words[2 * pair + 1]] = before[pair].interleave(before[N / 2 + pair]);
        }
    }
    words
}

/// The lanes in which one of a group's vectors has a word of this field.
#[inline(always)]
fn holds<S: Lanes>(simd: S::Simd, [vector, field, fields]: [usize; 3]) -> S {
    constant(simd, |lane| if (vector * S::COUNT + lane) % fields == field { usize::MAX } else { 0 })
}

#[inline(always)]
fn constant<S: Lanes>(simd: S::Simd, of_lane: impl Fn(usize) -> usize) -> S {
    let mut words = S::splat(simd, 0);
    for (lane, word) in words.words_mut().iter_mut().enumerate() {
        *word = of_lane(lane) as u32;
    }
    words
}

#[inline(always)]
pub fn write<K: Writable, S: Lanes, const BYTES: usize, const N: usize>(
    run: Run<'_, K>,
    words: [S; N],
) {
    match BYTES {
        1 => run.write::<S>(
            words[0].simd(),
            0,
            &cast_slice(words[0].low_bytes().words())[..S::COUNT],
        ),
        2 => narrow(run, words[0]),
        _ => {
            for (index, piece) in in_memory_order(words).iter().enumerate() {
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
fn narrow<K: Writable, S: Lanes>(run: Run<'_, K>, words: S) {
    let mut values = [0; MOST_LANES];
    for (lane, &word) in words.words().iter().enumerate() {
        values[lane] = word as u16;
    }
    run.write::<S>(words.simd(), 0, cast_slice(&values[..S::COUNT]));
}
