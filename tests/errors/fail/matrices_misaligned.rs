use kernel_runtime::prelude::*;

use cooperative::Accumulator;

#[kernel(workgroup_size = 32)]
fn odd_stride(x: &mut [f32]) {
    Accumulator::<8>::zero().store(x, 9);
}

#[kernel(workgroup_size = 32)]
fn read_offset(offsets: &[u32], x: &mut [f32]) {
    Accumulator::<8>::zero().store(&mut x[offsets[0] as usize..], 8);
}

#[kernel(workgroup_size = 32)]
fn creeping(rounds: usize, x: &mut [f32]) {
    let mut at = 0;
    for _ in 0..rounds {
        Accumulator::<8>::zero().store(&mut x[at..], 8);
        at += 66;
    }
}

fn main() {}
