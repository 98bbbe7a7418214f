use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn allocates(x: &mut [u32]) {
    let list: Vec<u32> = vec![1, 2];
    let boxed = Box::new(3);
    x[0] = list[0] + *boxed + String::new().len() as u32;
}

#[kernel(workgroup_size = 1)]
fn collects(x: &mut [u32]) {
    x[0] = x.to_vec()[1];
}

fn main() {}
