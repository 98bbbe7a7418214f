use kernel_runtime::prelude::*;

use cooperative::Accumulator;

#[kernel(workgroup_size = 32)]
fn before_a_barrier(x: &mut [f32]) {
    x[local_index()] = 1.0;
    barrier();
    Accumulator::<8>::load(x, 8).store(&mut x[64..], 8);
}

#[kernel(workgroup_size = 32)]
fn counted(x: &mut [f32], count: &[AtomicU32]) {
    Accumulator::<8>::zero().store(x, 8);
    count[0].fetch_add(1, Ordering::Relaxed);
}

#[kernel(workgroup_size = 32)]
fn marked(x: &mut [f32], marks: &mut [u8]) {
    Accumulator::<8>::zero().store(x, 8);
    marks[local_index()] = 1;
}

fn main() {}
