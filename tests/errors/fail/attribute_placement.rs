use kernel_runtime::prelude::*;

#[device]
static COUNT: u32 = 0;

struct Point;

#[device]
impl Point {}

impl Point {
    #[device]
    fn norm(&self) {}
}

#[kernel(workgroup_size = 1)]
fn inside(x: &mut [u32]) {
    #[unroll]
    if x[0] > 0 {}
    #[unroll(4)]
    for _ in 0..4 {}
    #[cfg(unix)]
    let _ = 1;
}

fn main() {}
