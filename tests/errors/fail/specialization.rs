use kernel_runtime::prelude::*;

#[device]
fn on_a_helper(#[specialize] rank: u32) -> u32 {
    rank
}

#[device]
enum OnAVariant {
    Sized(#[specialize] u32),
}

#[kernel(workgroup_size = 1)]
fn on_a_local(y: &mut [u32]) {
    #[specialize]
    let rank = 3;
    y[0] = rank;
}

#[kernel(workgroup_size = 1)]
fn with_arguments(#[specialize(2, 3)] rank: u32, y: &mut [u32]) {
    y[0] = rank;
}

#[kernel(workgroup_size = 1)]
fn on_a_buffer(#[specialize] y: &mut [u32]) {
    y[0] = 1;
}

#[kernel(workgroup_size = 1)]
fn unrolled(#[specialize] rank: usize, y: &mut [u32]) {
    #[unroll]
    for i in 0..rank {
        y[i] = 1;
    }
}

fn main() {}
