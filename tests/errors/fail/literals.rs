use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn literals(x: &mut [f32]) {
    let half = 0.5;
    x[0] = half as f32;
    x[5_000_000_000] = 1.0;
}

#[device]
const TAU: f32 = 0.005;

#[kernel(workgroup_size = 1)]
fn own_constant(x: &mut [f32]) {
    x[0] = TAU;
}

fn main() {}
