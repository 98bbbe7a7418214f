use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn unknown_length(x: &mut [u32]) {
    #[unroll]
    for i in 0..x.len() {
        x[i] = 0;
    }
}

#[kernel(workgroup_size = 1)]
fn too_long(x: &mut [u32]) {
    #[unroll]
    for i in 0..2000 {
        x[i] = 0;
    }
}

#[kernel(workgroup_size = 1)]
fn unknown_end(x: &mut [u32]) {
    #[unroll]
    while x[0] > 0 {
        x[0] -= 1;
    }
}

#[kernel(workgroup_size = 1)]
fn too_much(x: &mut [u32]) {
    #[unroll]
    for i in 0..1000 {
        #[unroll]
        for j in 0..1000 {
            x[i] += j;
        }
    }
}

#[kernel(workgroup_size = 1)]
fn endless(x: &mut [u32]) {
    loop {
        x[0] += 1;
    }
}

fn main() {}
