use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn range_of_get(x: &mut [u32]) {
    x[0] = x.get(1..3).is_some() as u32;
}

fn main() {}
