use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn plain() {}

instantiate!(not_generic = plain);

#[kernel(workgroup_size = 1)]
fn map(apply: impl Fn(f32) -> f32, x: &mut [f32]) {
    x[0] = apply(x[0]);
}

fn unmarked(x: f32) -> f32 {
    x
}

instantiate!(unmarked_function = map(unmarked));

fn main() {}
