//! Decoding on the CPU, where reading the keys is all the work: a subgroup divides one row's head.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::heads::Heads;
use super::scores::{Results, Scores, Sequences, normaliser, weight};
use crate::group::lanes_in;

/// A head's size must be a multiple of this.
#[device]
pub const GROUP: usize = 16;

/// The values of a slice.
#[device]
pub const WIDTH: usize = 256;

#[device]
const KEYS: usize = 8;

#[kernel(workgroup_size = GROUP, instances(T = [f32, f16, bf16]))]
pub fn cpu_decode<T: Float>(
    scores: Scores,
    sequences: Sequences,
    q: Heads<u32>,
    k: Heads<T>,
    v: Heads<T>,
    mut results: Results,
) {
    let (problem, lanes) = (scores.problem, lanes_in(GROUP));
    let first = problem.lines.first + group_id().x * subgroup::count();
    let (own, column) = (first + subgroup::id(), problem.slice() * WIDTH);
    let (row, index) = (scores.row(own, sequences.length(problem)), results.index(problem, own));
    let query = q.start(problem.place()) + q.offset(own.min(problem.rows() - 1));
    let own_of = |len: usize| if index.is_some() { len / lanes } else { 0 };
    // The smallest subgroup has four lanes.
    let (key_count, count) = (own_of(k.dim), own_of(WIDTH.min(v.dim - column)).min(WIDTH / 4));
    let at = |start: usize, c: usize| 4 * start + c * lanes + subgroup::lane();

    let (mut max, mut total, mut sums) = (f32::MIN, 0.0f32, [0.0f32; WIDTH / 4]);
    let fault =
        sequences.each_block(problem, ([first, first + subgroup::count() - 1], KEYS), |keys| {
            // Past the end, the last key is read again and gets no weight.
            let token = |j: usize| keys.token + j.min(keys.end - keys.first - 1);
            let starts: [usize; KEYS] = from_fn(|j| k.start(keys.place) + token(j) * k.strides[2]);
            let mut dots = [0.0f32; KEYS];
            for c in 0..key_count {
                let own = q.format.read(q.data, at(query, c));
                dots = from_fn(|j| own.mul_add(k.data[at(starts[j], c)].to_f32(), dots[j]));
            }

            let dots = dots.map(subgroup::sum);
            if index.is_some() {
                let seen: [f32; KEYS] =
                    from_fn(|j| scores.score(dots[j], row, [keys.first + j, keys.end]).0);
                let new_max = seen.into_iter().fold(max, native::max);
                let (kept, added) =
                    (weight(max, new_max), seen.map(|score| weight(score, new_max)));
                (max, total) = (new_max, total * kept + added.into_iter().sum::<f32>());

                let start = v.start(keys.place) + column / 4;
                for c in 0..count {
                    sums[c] = (0..KEYS).fold(sums[c] * kept, |sum, j| {
                        added[j]
                            .mul_add(v.data[at(start + token(j) * v.strides[2], c)].to_f32(), sum)
                    });
                }
            }
        });

    if let Some(index) = index {
        for c in 0..count {
            results
                .sink
                .set(at((index * v.dim + column) / 4, c), sums[c] * normaliser(total + fault));
        }
        if subgroup::lane() == 0 {
            results.store_statistics(problem, own, [max, total + fault]);
        }
    }
}
