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

fn main() {}
