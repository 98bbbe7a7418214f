use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn returns() -> u32 {
    0
}

#[kernel(workgroup_size = 1)]
fn parameters((_a, _b): (u32, u32), _scale: &f32, _tile: &mut [f32; 4]) {}

#[kernel(workgroup_size = 1)]
async unsafe fn qualified() {}

#[kernel(workgroup_size = 1)]
fn too_large(_table: [f32; 300]) {}

#[device]
extern "C" fn foreign() {}

#[device]
fn characters<const C: char>() {}

fn main() {}
