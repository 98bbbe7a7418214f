//! Attention for the CPU: a lane owns a row, and all lanes take the same block of keys at a time.
//!
//! A key is then a scalar for a whole vector of rows. The block's scores stay in registers, and the
//! row's query and sums in the first-level cache.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::problem::{Problem, add_weighted, normaliser, weight};

#[device]
pub const LANES: usize = 16;

#[device]
const KEYS: usize = 8;

/// Of the longest head.
#[device]
const QUADS: usize = 64;

#[kernel(workgroup_size = LANES)]
pub fn attend_by_blocks(
    problem: Problem,
    q: &[Vec4<f32>],
    k: &[Vec4<f32>],
    v: &[Vec4<f32>],
    totals: &mut [[f32; 2]],
    y: &mut [Vec4<f32>],
) {
    let (row, end) = (problem.row(global_id().x), problem.row((group_id().x + 1) * LANES - 1).end);
    if !row.exists {
        return;
    }
    let (k, v) = (&k[problem.head_in(problem.k)..], &v[problem.head_in(problem.v)..]);
    let (mut query, mut sums) = ([Vec4::<f32>::ZERO; QUADS], [Vec4::<f32>::ZERO; QUADS]);
    for c in 0..problem.quads {
        query[c] = q[row.query + c] * problem.scale;
    }

    let (mut max, mut total) = (f32::MIN, 0.0f32);
    for block in (problem.first_key()..end).step_by(KEYS) {
        // Past the end, the last key is read again and gets no weight.
        let key = |j: usize| (block + j).min(end - 1);
        let mut scores = [0.0f32; KEYS];
        for c in 0..problem.quads {
            let own = query[c];
            scores = from_fn(|j| {
                let quad = k[key(j) * problem.k.token + c];
                (0..4).fold(scores[j], |dot, i| own[i].mul_add(quad[i], dot))
            });
        }

        let seen = |j: usize| block + j < row.end;
        let scores: [f32; KEYS] = from_fn(|j| if seen(j) { scores[j] } else { f32::MIN });
        let new_max = scores.into_iter().fold(max, native::max);
        let kept = weight(max, new_max);
        let added: [f32; KEYS] =
            from_fn(|j| if seen(j) { weight(scores[j], new_max) } else { 0.0 });
        (max, total) = (new_max, total * kept + added.into_iter().sum::<f32>());

        for c in 0..problem.quads {
            sums[c] = (0..KEYS).fold(sums[c] * kept, |sum, j| {
                add_weighted(sum, added[j], v[key(j) * problem.v.token + c])
            });
        }
    }

    for c in 0..problem.quads {
        y[row.result * problem.quads + c] = sums[c] * normaliser(total);
    }
    if group_count().z > 1 {
        totals[row.result] = [max, total];
    }
}
