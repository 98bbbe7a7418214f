use kernel_runtime::prelude::*;

#[kernel(workgroup_size = [32, 32])]
fn large_workgroup() {}

#[kernel(workgroup_size = [1024, 1024], beyond_default_limits)]
fn absurd_workgroup() {}

#[kernel(workgroup_size = 1)]
fn many_buffers(_a: &[u32], _b: &[u32], _c: &[u32], _d: &[u32], _e: &[u32], _f: &[u32], _g: &[u32], _h: &[u32], _i: &[u32]) {}

#[kernel(workgroup_size = 64, instances(N = [64, 128]))]
fn much_shared_memory<const N: usize>(x: &mut [f32]) {
    let tile: &mut [[f32; N]; N] = shared();
    x[0] = tile[0][local_index()];
}

#[kernel(workgroup_size = 1)]
fn large_local(x: &mut [f32]) {
    x[0] = [0.0; 5000][x.len()];
}

#[kernel(workgroup_size = 1)]
fn many_instructions(x: &mut [u32]) {
    #[unroll]
    for _ in 0..500 {
        x[0] = scramble(x[0]);
    }
}

#[device]
fn scramble(mut word: u32) -> u32 {
    #[unroll]
    for step in 1..100 {
        word = word.wrapping_mul(word) ^ step;
    }
    word
}

fn main() {}
