use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 64)]
fn clear(x: &mut [u32]) {
    x[global_id().x] = 0;
}

fn run(device: &Device, x: &mut Buffer<u32>) -> Result<(), Error> {
    clear::launch(device, 64, x)
}

fn main() {}
