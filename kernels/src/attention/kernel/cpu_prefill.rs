//! Attention for the CPU: a lane owns two rows, and all lanes take the same block of keys at a time.
//!
//! A key is then a scalar for two vectors of rows. Both products keep eight vectors of sums in
//! registers. The rows' queries, scores and results stay in the first-level cache.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::heads::Heads;
use super::scores::{Results, Scores, Sequences, normaliser, weight};
use crate::format::{Vector, load4};
use crate::group::lanes_in;

#[device]
pub const LANES: usize = 16;

#[device]
pub const ROWS: usize = 2;

/// The keys in a block.
#[device]
const BLOCK: usize = 32;

/// It takes whole results, and no slices. A key and a value have at most `4 * VECTORS` elements.
#[kernel(workgroup_size = LANES, instances(T = [f32, f16, bf16], VECTORS = [64, 256]))]
pub fn cpu_prefill<T: Float, const VECTORS: usize>(
    scores: Scores,
    sequences: Sequences,
    q: Heads<Vector>,
    k: Heads<[T; 4]>,
    v: Heads<[T; 4]>,
    mut results: Results,
) {
    let (problem, lanes) = (scores.problem, lanes_in(LANES));
    let first = problem.lines.first + (group_id().x * LANES + subgroup::id() * lanes) * ROWS;
    if first >= problem.lines.first + problem.lines.len {
        return;
    }
    let indices: [usize; ROWS] = from_fn(|r| first + r * lanes + subgroup::lane());
    let rows = indices.map(|row| scores.row(row, sequences.length(problem)));
    let starts =
        indices.map(|row| q.start(problem.place()) + q.offset(row.min(problem.rows() - 1)));
    // A known bound spares the arrays their checks.
    let (key_len, value_len) = ((k.dim / 4).min(VECTORS), (v.dim / 4).min(VECTORS));
    let mut queries = [[Vec4::<f32>::ZERO; ROWS]; VECTORS];
    for c in 0..key_len {
        queries[c] = starts.map(|start| q.format.widen4(load4(q.data, q.format, start + c)));
    }

    let (mut max, mut total) = ([f32::MIN; ROWS], [0.0f32; ROWS]);
    let (mut block, mut sums) = ([[0.0f32; ROWS]; BLOCK], [[Vec4::<f32>::ZERO; ROWS]; VECTORS]);
    let fault = sequences.each_block(problem, ([first, first + ROWS * lanes - 1], BLOCK), |keys| {
        let (len, old_max) = ((keys.end - keys.first).min(BLOCK), max);
        for first in (0..len).step_by(4) {
            // Past the end, the last key is read again and gets no weight.
            let start = |j: usize| (keys.token + (first + j).min(len - 1)) * k.strides[2];
            let starts: [_; 4] = from_fn(|j| k.start(keys.place) + start(j));
            let mut dots = [[0.0f32; ROWS]; 4];
            for c in 0..key_len {
                #[unroll]
                for i in 0..4 {
                    let own: [f32; ROWS] = from_fn(|r| queries[c][r][i]);
                    dots = from_fn(|j| {
                        let value = k.data[starts[j] + c][i].to_f32();
                        from_fn(|r| own[r].mul_add(value, dots[j][r]))
                    });
                }
            }
            #[unroll]
            for j in 0..4 {
                let place = [keys.first + first + j, keys.end];
                let seen: [f32; ROWS] = from_fn(|r| scores.score(dots[j][r], rows[r], place).0);
                (block[first + j], max) = (seen, from_fn(|r| native::max(max[r], seen[r])));
            }
        }

        let kept: [f32; ROWS] = from_fn(|r| weight(old_max[r], max[r]));
        total = from_fn(|r| total[r] * kept[r]);
        for j in 0..len {
            let added: [f32; ROWS] = from_fn(|r| weight(block[j][r], max[r]));
            (block[j], total) = (added, from_fn(|r| total[r] + added[r]));
        }
        let start = v.start(keys.place) + keys.token * v.strides[2];
        for c in 0..value_len {
            let mut own: [_; ROWS] = from_fn(|r| sums[c][r] * kept[r]);
            for j in 0..len {
                let values = Vec4::from_array(v.data[start + j * v.strides[2] + c].map(T::to_f32));
                own = from_fn(|r| values.mul_add(Vec4::splat(block[j][r]), own[r]));
            }
            sums[c] = own;
        }
    });

    #[unroll]
    for (r, row) in indices.into_iter().enumerate() {
        if let Some(index) = results.index(problem, row) {
            let normaliser = normaliser(total[r] + fault);
            for column in 0..problem.value_dim.min(4 * VECTORS) {
                results.sink.set(
                    index * problem.value_dim + column,
                    sums[column / 4][r][column % 4] * normaliser,
                );
            }
            results.store_statistics(problem, row, [max[r], total[r] + fault]);
        }
    }
}
