use kernel_runtime::prelude::*;

use cooperative::Accumulator;

#[kernel(workgroup_size = 32)]
fn odd_size(x: &mut [f32]) {
    Accumulator::<4>::zero().store(x, 4);
}

#[kernel(workgroup_size = 32)]
fn private_source(x: &mut [f32]) {
    let local = [0.0; 64];
    Accumulator::<8>::load(&local, 8).store(x, 8);
}

#[kernel(workgroup_size = 32)]
fn per_invocation(x: &mut [f32]) {
    Accumulator::<8>::zero().store(&mut x[local_index()..], 8);
}

#[kernel(workgroup_size = 32)]
fn indexed(which: usize, x: &mut [f32]) {
    let tiles = [Accumulator::<8>::zero(), Accumulator::<8>::load(x, 8)];
    tiles[which].store(x, 8);
}

fn main() {}
