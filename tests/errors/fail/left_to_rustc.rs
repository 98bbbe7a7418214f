use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 1)]
fn mismatch(n: u32, x: &mut [f32]) {
    x[0] = n;
}

#[kernel(workgroup_size = 1)]
fn read_only(x: &[f32]) {
    x[0] = 1.0;
}

fn launch(device: &Device, x: &mut Buffer<f32>) -> Result<(), Error> {
    println!("{}", mismatch::WGSL);
    mismatch::launch(device, Grid::threads(1), 1, x)
}

fn main() {}
