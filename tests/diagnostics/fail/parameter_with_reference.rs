use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn nested(_pair: (&'static [f32], u32)) {}

fn main() {}
