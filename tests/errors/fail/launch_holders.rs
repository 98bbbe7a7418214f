use kernel_runtime::prelude::*;

#[device]
struct Both<'a> {
    x: &'a [f32],
    y: &'a mut [f32],
}

#[kernel(workgroup_size = 1)]
fn copy(both: Both, _view: Option<Strided<f32, 2>>) {
    both.y[0] = both.x[0];
}

fn read_only_output(device: &Device, x: &Buffer<f32>) -> Result<(), Error> {
    copy::launch(device, Grid::threads(1), Host::<Both> { x: x.view(), y: x.view() }, None)
}

fn input_is_output(device: &Device, x: &mut Buffer<f32>) -> Result<(), Error> {
    copy::launch(device, Grid::threads(1), Host::<Both> { x: x.view(), y: x.view_mut() }, None)
}

fn wrong_rank(device: &Device, both: Host<Both>, x: &Buffer<f32>) -> Result<(), Error> {
    copy::launch(device, Grid::threads(1), both, Some(x.shaped([1, 2, 3])?))
}

fn main() {}
