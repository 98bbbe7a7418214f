//! The backward pass for the CPU: a lane owns a line, and all take the same block of the others.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::backward::{Gradients, Pass};
use super::cpu_prefill::LANES;
use super::heads::Heads;

#[device]
const OTHERS: usize = 4;

/// It takes whole gradients, and no slices. A key and a value have at most `4 * VECTORS` elements,
/// and equally many unless `MAY_DIFFER`.
#[kernel(
    workgroup_size = LANES,
    instances(OF_KEYS = [false, true], (VECTORS, MAY_DIFFER) = [(64, false), (256, true)])
)]
pub fn cpu_backward<const OF_KEYS: bool, const VECTORS: usize, const MAY_DIFFER: bool>(
    pass: Pass,
    own: [Heads<Vec4<f32>>; 2],
    others: [Heads<Vec4<f32>>; 2],
    mut gradients: Gradients,
) {
    let (problem, lens) = (pass.scores.problem, [own[0].dim / 4, own[1].dim / 4]);
    let (first, place) = (problem.lines.first + group_id().x * LANES, problem.place());
    let (line, len) = (first + local_id().x, lens[0].max(lens[1]));
    let inside = line.min(problem.lines.first + problem.lines.len - 1);
    let starts: [usize; 2] = from_fn(|n| own[n].start(place) + own[n].offset(inside));
    let (mut vectors, mut sums) =
        ([[Vec4::<f32>::ZERO; 2]; VECTORS], [[Vec4::<f32>::ZERO; 2]; VECTORS]);
    for (c, vector) in vectors.iter_mut().enumerate().take(len) {
        *vector = from_fn(|n| if c < lens[n] { own[n].data[starts[n] + c] } else { Vec4::ZERO });
    }

    let [start, end] = pass.others(OF_KEYS, [first, first + LANES - 1]);
    for block in (start..end).step_by(OTHERS) {
        let starts: [[usize; 2]; OTHERS] = from_fn(|j| {
            from_fn(|n| others[n].start(place) + others[n].offset((block + j).min(end - 1)))
        });
        // The narrower vector repeats its end against zeros, so one loop serves both dot products.
        let within = |n: usize, c: usize| if MAY_DIFFER { c.min(lens[n] - 1) } else { c };
        let other = |j: usize, n: usize, c: usize| others[n].data[starts[j][n] + within(n, c)];
        let mut dots = [[0.0f32; 2]; OTHERS];
        for (c, &vector) in vectors.iter().enumerate().take(len) {
            dots = from_fn(|j| from_fn(|n| add_dot(dots[j][n], vector[n], other(j, n, c))));
        }
        let factors: [[f32; 2]; OTHERS] =
            from_fn(|j| pass.factors(OF_KEYS, [line, block + j, end], dots[j]));
        for (c, sums) in sums.iter_mut().enumerate().take(len) {
            #[unroll]
            for n in 0..1 + usize::from(OF_KEYS) {
                sums[n] = (0..OTHERS).fold(sums[n], |sum, j| {
                    other(j, n, c).mul_add(Vec4::splat(factors[j][n]), sum)
                });
            }
        }
    }

    for column in 0..4 * len.min(VECTORS) {
        #[unroll]
        for n in 0..1 + usize::from(OF_KEYS) {
            gradients.add(problem, [line, column], n == 1, sums[column / 4][n][column % 4]);
        }
    }
}

/// `dot + a · b`, term by term.
#[device]
fn add_dot(dot: f32, a: Vec4<f32>, b: Vec4<f32>) -> f32 {
    (0..4).fold(dot, |dot, i| a[i].mul_add(b[i], dot))
}
