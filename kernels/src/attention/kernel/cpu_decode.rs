//! Decoding on the CPU, where reading the keys is all the work. A workgroup has one row. Its subgroups
//! divide the keys, and their lanes divide the head.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::heads::Heads;
use super::scores::{Results, Scores, Sequences, normaliser, weight};
use crate::group::{group_max, group_sum, lanes_in};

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
    let (own, column) = (problem.lines.first + group_id().x, problem.slice() * WIDTH);
    let row = scores.row(own, sequences.length(problem));
    let query = q.start(problem.place()) + q.offset(own);
    // The smallest subgroup has four lanes.
    let (key_count, count) = (k.dim / lanes, (WIDTH.min(v.dim - column) / lanes).min(WIDTH / 4));
    let at = |start: usize, c: usize| 4 * start + c * lanes + subgroup::lane();

    // Each lane has the score of one key of a block, and its own share of the total weight.
    let (mut max, mut total, mut sums) = (f32::MIN, 0.0f32, [0.0f32; WIDTH / 4]);
    let fault = sequences.each_block(problem, ([own, own], GROUP), |keys| {
        let (len, mut dot) = (keys.end - keys.first, 0.0);
        // Past the end, the last key is read again and gets no weight.
        let four = |heads: &Heads<T>, first: usize| -> [usize; 4] {
            from_fn(|j| {
                let token = keys.token + (subgroup::id() * lanes + first + j).min(len - 1);
                heads.start(keys.place) + token * heads.strides[2]
            })
        };
        for first in (0..len.min(lanes)).step_by(4) {
            let (starts, mut dots) = (four(&k, first), [0.0f32; 4]);
            for c in 0..key_count {
                let own = q.format.read(q.data, at(query, c));
                dots = from_fn(|j| own.mul_add(load(&k, at(starts[j], c)), dots[j]));
            }
            let own = sum_four(dots);
            dot = if subgroup::lane() & !3 == first { own } else { dot };
        }

        let score = scores.score(dot, row, [keys.first + local_index(), keys.end]).0;
        let new_max = native::max(max, subgroup::max(score));
        let (kept, added) = (weight(max, new_max), weight(score, new_max));
        (max, total) = (new_max, total * kept + added);
        for first in (0..len.min(lanes)).step_by(4) {
            let starts = four(&v, first).map(|start| start + column / 4);
            let weights: [f32; 4] = from_fn(|j| subgroup::shuffle(added, first + j));
            let kept = if first == 0 { kept } else { 1.0 };
            for c in 0..count {
                let term = |j: usize, sum| weights[j].mul_add(load(&v, at(starts[j], c)), sum);
                sums[c] = sums[c].mul_add(kept, term(3, term(2, term(1, term(0, 0.0)))));
            }
        }
    });

    let top = group_max::<f32, GROUP, true>(max);
    let (share, shares): (f32, &mut [[f32; WIDTH]; GROUP / 4]) = (weight(max, top), shared());
    for c in 0..count {
        shares[subgroup::id()][at(0, c)] = sums[c] * share;
    }
    // With several subgroups, this also waits for their shares.
    let total = group_sum::<f32, GROUP, true>(total * share) + fault;
    if let Some(index) = results.index(problem, own) {
        for c in 0..count * lanes / GROUP {
            let i = c * GROUP + local_index();
            let sum: f32 = (0..subgroup::count()).map(|id| shares[id][i]).sum();
            results.sink.set(index * v.dim + column + i, sum * normaliser(total));
        }
        if local_index() == 0 {
            results.store_statistics(problem, own, [top, total]);
        }
    }
}

/// A value of one token. It also asks for that of a token in the next block.
#[device]
fn load<T: Float>(heads: &Heads<T>, index: usize) -> f32 {
    native::prefetch(heads.data, index + 4 * GROUP * heads.strides[2]);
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
