//! The backward pass as register-tiled products, shaped as in the forward pass.
//!
//! A workgroup is `X` by `Y`, and each `X` invocations own `OWN` lines. For the dot products they
//! divide a block of the other lines, `OTHERS` each. The factors then cross workgroup memory, and for
//! the gradients they divide the head, at most `QUADS` quads each.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::pass::{Heads, Pass, Summary, add_dots};
use crate::attention::problem::add_weighted;

#[kernel(
    workgroup_size = [X, Y],
    cpu = false,
    instances(OF_KEYS = [false, true], (X, Y, OWN, OTHERS, QUADS) = [
        // On a GPU.
        (8, 16, 2, 4, 2), (16, 8, 2, 2, 4),
        // On a software driver.
        (8, 1, 4, 2, 2), (8, 1, 2, 2, 8),
    ])
)]
pub fn backward_by_tiles<
    const OF_KEYS: bool,
    const X: usize,
    const Y: usize,
    const OWN: usize,
    const OTHERS: usize,
    const QUADS: usize,
>(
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
    let handed: &mut [[[[[f32; 2]; OWN]; Y]; X]; OTHERS] = shared();
    // A constant tells a software driver that all invocations own the same lines.
    let (lane, team) = (local_id().x, if Y == 1 { 0 } else { local_id().y });
    let (first_line, quads) = (group_id().x * Y * OWN, pass.problem.quads);
    let own: [_; OWN] = from_fn(|r| heads.own(first_line + team * OWN + r));

    let mut sums = [[[Vec4::<f32>::ZERO; 2]; OWN]; QUADS];
    let (start, end) = heads.others(first_line, first_line + Y * OWN - 1);
    for block in (start..end).step_by(OTHERS * X) {
        let others: [_; OTHERS] = from_fn(|j| heads.other(block + j * X + lane));
        let mut dots = [[[0.0f32; 2]; OWN]; OTHERS];
        for c in 0..quads {
            let vectors = own.map(|own| heads.own_quads(own, c));
            dots = from_fn(|j| {
                let other = heads.other_quads(others[j], c);
                from_fn(|r| add_dots(dots[j][r], vectors[r], other))
            });
        }
        #[unroll]
        for j in 0..OTHERS {
            handed[j][lane][team] = from_fn(|r| heads.factors(own[r], others[j], dots[j][r]));
        }
        barrier();

        for j in 0..(end - block).min(OTHERS * X) {
            let (other, factors) = (heads.other(block + j), handed[j / X][j % X][team]);
            sums = from_fn(|c| {
                let added = heads.other_quads(other, (c * X + lane).min(quads - 1));
                from_fn(|r| from_fn(|n| add_weighted(sums[c][r][n], factors[r][n], added[n])))
            });
        }
        barrier();
    }

    #[unroll]
    for (c, sums) in sums.into_iter().enumerate() {
        #[unroll]
        for (own, sums) in own.into_iter().zip(sums) {
            heads.store((own, c * X + lane), sums, first, second);
        }
    }
}
