use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 64)]
fn copy(x: &[f32], y: &mut [f32]) {
    y[global_id().x] = x[global_id().x];
}

fn main() -> Result<(), Error> {
    let device = Device::new()?;
    let (x, y) = (device.zeros::<f32>(4)?, device.zeros::<f32>(4)?);
    copy::launch(&device, Grid::threads(4), &x, &y)
}
