use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn chosen(first: bool, a: &[f32], b: &[f32], y: &mut [f32]) {
    let source = if first { a } else { b };
    y[0] = source[0];
}

#[kernel(workgroup_size = 1)]
fn reassigned(a: &[f32], y: &mut [f32]) {
    let mut rest = a;
    rest = &rest[1..];
    y[0] = rest[0];
}

#[kernel(workgroup_size = 1)]
fn indexed(which: usize, a: &[f32], b: &[f32], y: &mut [f32]) {
    y[0] = [a, b][which][0];
}

fn main() {}
