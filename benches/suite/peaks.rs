//! Kernels that do nothing but move memory, and nothing but multiply and add.

use std::array::from_fn;

use kernels::runtime::prelude::*;

/// Enough sums that none waits for its last step, and few enough for 16 registers.
#[device]
const CHAINS: usize = 12;

#[device]
const ROUNDS: usize = 256;

/// For each output of [`multiply_add`].
pub const MULTIPLY_ADDS: usize = 4 * CHAINS * ROUNDS;

#[kernel(workgroup_size = 256, instances(W = [1, 4]))]
pub fn copy<const W: usize>(x: &[[f32; W]], y: &mut [[f32; W]]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = x[i];
    }
}

#[kernel(workgroup_size = 256)]
pub fn multiply_add(x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = multiply_and_add(x[i]);
    }
}

#[device]
pub fn multiply_and_add(x: f32) -> f32 {
    let (factor, mut sums): (f32, [f32; CHAINS]) = (0.9 * x, from_fn(|chain| chain as f32));
    for _ in 0..ROUNDS {
        #[unroll]
        for _ in 0..4 {
            sums = sums.map(|sum| sum.mul_add(factor, x));
        }
    }
    sums.into_iter().sum()
}
