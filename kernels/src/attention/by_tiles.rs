//! Attention as two register-tiled products for each block of keys, with an online softmax between.
//!
//! A workgroup is `X` by `Y`, and each line of `X` invocations has `ROWS` rows. For the scores the
//! line divides the block's keys, `KEYS` each. The weights then cross workgroup memory, and for the
//! weighted sum the line divides the head, at most `QUADS` quads each.

use std::array;

use kernel_runtime::prelude::*;

use super::problem::{Problem, add_weighted, normaliser, weight, widen};

/// Combines each row's values from all invocations of a line. A barrier must come between calls.
#[device]
fn across_line<const X: usize, const Y: usize, const ROWS: usize>(
    line: usize,
    own: [f32; ROWS],
    combine: impl Fn(f32, f32) -> f32,
) -> [f32; ROWS] {
    let slots: &mut [[[f32; ROWS]; Y]; X] = shared();
    slots[local_id().x][line] = own;
    barrier();
    let mut all = slots[0][line];
    #[unroll]
    for lane in 1..X {
        let other = slots[lane][line];
        all = array::from_fn(|r| combine(all[r], other[r]));
    }
    all
}

#[kernel(
    workgroup_size = [X, Y],
    cpu = false,
    instances(T = [f32, f16, bf16], (X, Y, ROWS, KEYS, QUADS) = [
        // Prefill on a GPU.
        (8, 16, 4, 4, 2), (8, 16, 4, 4, 4), (16, 8, 4, 2, 4),
        // Decoding on a GPU.
        (16, 4, 1, 2, 4),
        // Decoding on a software driver.
        (8, 1, 4, 4, 2), (8, 1, 4, 4, 8),
    ])
)]
pub fn attend_by_tiles<
    T: Float,
    const X: usize,
    const Y: usize,
    const ROWS: usize,
    const KEYS: usize,
    const QUADS: usize,
>(
    problem: Problem,
    q: &[Vec4<f32>],
    k: &[[T; 4]],
    v: &[[T; 4]],
    mask: &[f32],
    totals: &mut [[f32; 2]],
    y: &mut [Vec4<f32>],
) {
    let weights: &mut [[[[f32; ROWS]; Y]; X]; KEYS] = shared();
    // A constant tells a software driver that all invocations read the same queries.
    let (lane, line) = (local_id().x, if Y == 1 { 0 } else { local_id().y });
    let first_row = group_id().x * Y * ROWS;
    let rows: [_; ROWS] = array::from_fn(|r| problem.row(first_row + line * ROWS + r));
    let (k, v) = (&k[problem.head_in(problem.k)..], &v[problem.head_in(problem.v)..]);
    let (start, end) = (problem.row(first_row).start, problem.row(first_row + Y * ROWS - 1).end);

    let (mut max, mut total) = ([f32::MIN; ROWS], [0.0f32; ROWS]);
    let mut sums = [[Vec4::<f32>::ZERO; ROWS]; QUADS];
    for block in (start..end).step_by(KEYS * X) {
        let keys: [usize; KEYS] = array::from_fn(|j| block + j * X + lane);
        let mut dots = [[0.0f32; ROWS]; KEYS];
        for c in 0..problem.quads {
            let queries = rows.map(|row| q[row.query + c]);
            #[unroll]
            for j in 0..KEYS {
                let quad = widen(k[keys[j].min(end - 1) * problem.k.token + c]);
                dots[j] = array::from_fn(|r| {
                    (0..4).fold(dots[j][r], |dot, i| queries[r][i].mul_add(quad[i], dot))
                });
            }
        }

        let mut scores = dots.map(|dots| dots.map(|dot| dot * problem.log2_scale()));
        if !mask.is_empty() {
            let bias = |j: usize, r: usize| problem.bias(mask, rows[r], keys[j]);
            scores = array::from_fn(|j| array::from_fn(|r| scores[j][r] + bias(j, r)));
        }
        let score = |j: usize, r: usize| rows[r].seen(keys[j], scores[j][r]);
        let own_max =
            array::from_fn(|r| (0..KEYS).fold(max[r], |max, j| native::max(max, score(j, r))));
        let new_max = across_line::<X, Y, ROWS>(line, own_max, native::max);
        let kept: [f32; ROWS] = array::from_fn(|r| weight(max[r], new_max[r]));
        max = new_max;
        total = array::from_fn(|r| total[r] * kept[r]);
        sums = sums.map(|sums| array::from_fn(|r| sums[r] * kept[r]));
        #[unroll]
        for j in 0..KEYS {
            let added: [f32; ROWS] = array::from_fn(|r| weight(score(j, r), max[r]));
            total = array::from_fn(|r| total[r] + added[r]);
            weights[j][lane][line] = added;
        }
        barrier();

        for j in 0..(end - block).min(KEYS * X) {
            let added = weights[j / X][j % X][line];
            #[unroll]
            for c in 0..QUADS {
                if c * X + lane < problem.quads {
                    let quad = widen(v[(block + j) * problem.v.token + c * X + lane]);
                    sums[c] = array::from_fn(|r| add_weighted(sums[c][r], added[r], quad));
                }
            }
        }
    }

    let total = across_line::<X, Y, ROWS>(line, total, |a, b| a + b);
    #[unroll]
    for (r, row) in rows.iter().enumerate() {
        #[unroll]
        for c in 0..QUADS {
            if row.exists && c * X + lane < problem.quads {
                y[row.result * problem.quads + c * X + lane] = sums[c][r] * normaliser(total[r]);
            }
        }
        if row.exists && lane == 0 && !totals.is_empty() {
            totals[row.result] = [max[r], total[r]];
        }
    }
}
