use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn formats(x: &[f32], width: usize) {
    println!("{:width$}", x[0]);
    println!(concat!("{}", ""), x[0]);
    dbg!(x[0]);
}

#[kernel(workgroup_size = 1)]
fn slices(x: &[f32]) {
    println!("{x:?}");
}

#[kernel(workgroup_size = 1, instances(SIZE = [4, 6]))]
fn tiles<const SIZE: usize>(y: &mut [f32]) {
    const { assert!(SIZE.is_power_of_two(), "a tile's size must be a power of two") };
    y[0] = SIZE as f32;
}

fn main() {}
