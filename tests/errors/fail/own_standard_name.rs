use kernel_runtime::prelude::*;

#[device]
mod cmp {
    pub fn min(a: u32, b: u32) -> u32 {
        a + b
    }
}

#[kernel(workgroup_size = 1)]
fn least(y: &mut [u32]) {
    y[0] = cmp::min(y[1], y[2]);
}

fn main() {}
