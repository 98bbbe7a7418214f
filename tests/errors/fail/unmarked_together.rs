use kernel_runtime::prelude::*;

const SCALE: f32 = 2.0;

fn square(x: f32) -> f32 {
    x * x
}

#[kernel(workgroup_size = 1)]
fn both(x: &mut [f32]) {
    x[global_id().x] = square(x[0]) * SCALE;
}

fn main() {}
