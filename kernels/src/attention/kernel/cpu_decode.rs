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

    // Each lane has the score of one key of a block, and its own share of the total weight.
    let (mut max, mut total, mut sums) = (f32::MIN, 0.0f32, [0.0f32; WIDTH / 4]);
    let fault =
        sequences.each_block(problem, ([first, first + subgroup::count() - 1], lanes), |keys| {
            let (len, mut dot) = (keys.end - keys.first, 0.0);
            // Past the end, the last key is read again and gets no weight.
            let four = |heads: &Heads<T>, first: usize| -> [usize; 4] {
                from_fn(|j| {
                    heads.start(keys.place)
                        + (keys.token + (first + j).min(len - 1)) * heads.strides[2]
                })
            };
            for first in (0..len).step_by(4) {
                let (starts, mut dots) = (four(&k, first), [0.0f32; 4]);
                for c in 0..key_count {
                    let own = q.format.read(q.data, at(query, c));
                    dots = from_fn(|j| own.mul_add(load(&k, at(starts[j], c), lanes), dots[j]));
                }
                let own = sum_four(dots);
                dot = if subgroup::lane() & !3 == first { own } else { dot };
            }

            let place = [keys.first + subgroup::lane(), keys.end];
            let score = if index.is_some() { scores.score(dot, row, place).0 } else { f32::MIN };
            let new_max = native::max(max, subgroup::max(score));
            let (kept, added) = (weight(max, new_max), weight(score, new_max));
            (max, total) = (new_max, total * kept + added);
            for first in (0..len).step_by(4) {
                let starts = four(&v, first).map(|start| start + column / 4);
                let weights: [f32; 4] = from_fn(|j| subgroup::shuffle(added, first + j));
                let kept = if first == 0 { kept } else { 1.0 };
                for c in 0..count {
                    let term =
                        |j: usize, sum| weights[j].mul_add(load(&v, at(starts[j], c), lanes), sum);
                    sums[c] = sums[c].mul_add(kept, term(3, term(2, term(1, term(0, 0.0)))));
                }
            }
        });

    let total = subgroup::sum(total);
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

/// A value of one token. It also asks for that of a token in the next block.
#[device]
fn load<T: Float>(heads: &Heads<T>, index: usize, block: usize) -> f32 {
    native::prefetch(heads.data, index + 4 * block * heads.strides[2]);
    heads.data[index].to_f32()
}

/// The sums over the subgroup. Lane `i` gets that of `values[i % 4]`.
#[device]
fn sum_four(values: [f32; 4]) -> f32 {
    let halve = |a: f32, b: f32, bit: usize| {
        let (own, other) = if subgroup::lane() & bit == 0 { (a, b) } else { (b, a) };
        own + subgroup::shuffle_xor(other, bit)
    };
    let mut sum = halve(halve(values[0], values[1], 1), halve(values[2], values[3], 1), 2);
    #[unroll]
    for bit in [4, 8] {
        if bit < lanes_in(GROUP) {
            sum += subgroup::shuffle_xor(sum, bit);
        }
    }
    sum
}
