use kernel_runtime::prelude::*;

const SCALE: f32 = 2.0;

fn square(x: f32) -> f32 {
    x * x
}

struct Point {
    x: f32,
}

#[kernel(workgroup_size = 1)]
fn function(x: &mut [f32]) {
    x[0] = square(x[0]);
}

#[kernel(workgroup_size = 1)]
fn constant(x: &mut [f32]) {
    x[0] *= SCALE;
}

#[device]
fn record() -> f32 {
    Point { x: 1.0 }.x
}

fn launch(device: &Device, x: &mut Buffer<f32>) -> Result<(), Error> {
    function::launch(device, Grid::threads(1), x)
}

fn main() {}
