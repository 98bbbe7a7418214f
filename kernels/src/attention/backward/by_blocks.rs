//! The backward pass for the CPU: a lane owns a line, and all take the same block of the others.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::pass::{Heads, Pass, Summary};
use crate::attention::by_blocks::{LANES, QUADS};
use crate::attention::problem::add_weighted;

#[device]
const OTHERS: usize = 4;

#[kernel(workgroup_size = LANES, instances(OF_KEYS = [false, true]))]
pub fn backward_by_blocks<const OF_KEYS: bool>(
    pass: Pass,
    q: &[Vec4<f32>],
    k: &[Vec4<f32>],
    v: &[Vec4<f32>],
    grad: &[Vec4<f32>],
    mask: &[f32],
    summaries: &[Summary],
    first: &mut [Vec4<f32>],
    second: &mut [Vec4<f32>],
) {
    let heads = Heads::<OF_KEYS> { pass, q, k, v, grad, mask, summaries };
    let (own, quads) = (heads.own(global_id().x), pass.problem.quads);
    let (mut vectors, mut sums) =
        ([[Vec4::<f32>::ZERO; 2]; QUADS], [[Vec4::<f32>::ZERO; 2]; QUADS]);
    for (c, vector) in vectors.iter_mut().enumerate().take(quads) {
        *vector = heads.own_quads(own, c);
    }

    let (start, end) = heads.others(group_id().x * LANES, (group_id().x + 1) * LANES - 1);
    for block in (start..end).step_by(OTHERS) {
        let others: [_; OTHERS] = from_fn(|j| heads.other(block + j));
        let mut dots = [[0.0f32; 2]; OTHERS];
        for (c, &vector) in vectors.iter().enumerate().take(quads) {
            dots = from_fn(|j| add_dots(dots[j], vector, heads.other_quads(others[j], c)));
        }
        let factors: [[f32; 2]; OTHERS] = from_fn(|j| heads.factors(own, others[j], dots[j]));
        for (c, sums) in sums.iter_mut().enumerate().take(quads) {
            let added = others.map(|other| heads.other_quads(other, c));
            #[unroll]
            for n in 0..1 + usize::from(OF_KEYS) {
                sums[n] = (0..OTHERS)
                    .fold(sums[n], |sum, j| add_weighted(sum, factors[j][n], added[j][n]));
            }
        }
    }

    for (c, &sums) in sums.iter().enumerate().take(quads) {
        heads.store((own, c), sums, first, second);
    }
}

/// Adds the dot products of two pairs of quads to `dots`.
#[device]
fn add_dots(dots: [f32; 2], a: [Vec4<f32>; 2], b: [Vec4<f32>; 2]) -> [f32; 2] {
    from_fn(|n| (0..4).fold(dots[n], |dot, i| a[n][i].mul_add(b[n][i], dot)))
}
