use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Inside {
    flag: u8,
    value: f32,
}

#[kernel(workgroup_size = 1)]
fn gap_inside(_x: &[Inside]) {}

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct AtEnd {
    wide: u64,
    narrow: u32,
}

#[kernel(workgroup_size = 1)]
fn gap_at_end(_x: &[AtEnd]) {}

#[device]
#[derive(Clone, Copy)]
struct Unordered {
    value: f32,
}

#[kernel(workgroup_size = 1)]
fn no_repr(_x: &[Unordered]) {}

#[kernel(workgroup_size = 1)]
fn others(_a: &[usize], _c: &[(u32, u32)], _d: &[Option<u32>], _e: &[[f32; 0]]) {}

fn main() {}
