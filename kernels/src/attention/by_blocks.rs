//! Attention for the CPU: a lane owns a row, and all lanes take the same block of keys at a time.
//!
//! A key is then a scalar for a whole vector of rows. The block's scores stay in registers, and the
//! row's query and sums in the first-level cache.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::problem::{Problem, add_weighted, normaliser, weight, widen};

#[device]
pub const LANES: usize = 16;

#[device]
pub const KEYS: usize = 8;

/// Of the longest head.
#[device]
pub const QUADS: usize = 64;

#[kernel(workgroup_size = LANES, instances(T = [f32, f16, bf16]))]
pub fn attend_by_blocks<T: Float>(
    problem: Problem,
    q: &[Vec4<f32>],
    k: &[[T; 4]],
    v: &[[T; 4]],
    mask: &[f32],
    totals: &mut [[f32; 2]],
    y: &mut [Vec4<f32>],
) {
    let (row, first_row) = (problem.row(global_id().x), group_id().x * LANES);
    let (start, end) = (problem.row(first_row).start, problem.row(first_row + LANES - 1).end);
    if !row.exists {
        return;
    }
    let (k, v) = (&k[problem.head_in(problem.k)..], &v[problem.head_in(problem.v)..]);
    let (mut query, mut sums) = ([Vec4::<f32>::ZERO; QUADS], [Vec4::<f32>::ZERO; QUADS]);
    for c in 0..problem.quads {
        query[c] = q[row.query + c] * problem.log2_scale();
    }

    let (mut max, mut total) = (f32::MIN, 0.0f32);
    for block in (start..end).step_by(KEYS) {
        // Past the end, the last key is read again and gets no weight.
        let key = |j: usize| (block + j).min(end - 1);
        let mut scores = [0.0f32; KEYS];
        for c in 0..problem.quads {
            let own = query[c];
            scores = from_fn(|j| {
                let quad = widen(k[key(j) * problem.k.token + c]);
                (0..4).fold(scores[j], |dot, i| own[i].mul_add(quad[i], dot))
            });
        }

        if !mask.is_empty() {
            scores = from_fn(|j| scores[j] + problem.bias(mask, row, block + j));
        }
        let scores: [f32; KEYS] = from_fn(|j| row.seen(block + j, scores[j]));
        let new_max = scores.into_iter().fold(max, native::max);
        let (kept, added) = (weight(max, new_max), scores.map(|score| weight(score, new_max)));
        (max, total) = (new_max, total * kept + added.into_iter().sum::<f32>());

        for c in 0..problem.quads {
            sums[c] = (0..KEYS).fold(sums[c] * kept, |sum, j| {
                add_weighted(sum, added[j], widen(v[key(j) * problem.v.token + c]))
            });
        }
    }

    for c in 0..problem.quads {
        y[row.result * problem.quads + c] = sums[c] * normaliser(total);
    }
    if !totals.is_empty() {
        totals[row.result] = [max, total];
    }
}
