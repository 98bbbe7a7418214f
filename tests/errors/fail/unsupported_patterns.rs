use kernel_runtime::prelude::*;

#[device]
fn guarded_alternatives(pair: (u32, u32)) -> u32 {
    match pair {
        (0, x) | (x, _) if x > 2 => x,
        _ => 0,
    }
}

#[device]
fn slices(x: &[u32], y: &[u32]) -> bool {
    x == y
}

#[kernel(workgroup_size = 1)]
fn compare(x: &[u32], y: &mut [u32]) {
    y[0] = slices(x, &x[1..]) as u32;
}

fn main() {}
