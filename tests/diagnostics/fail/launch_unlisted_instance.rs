use kernel_runtime::prelude::*;

#[kernel(workgroup_size = 64, instances(T = [f32, f16]))]
fn clear<T: Number + Element>(x: &mut [T]) {
    x[global_id().x] = T::ZERO;
}

fn main() -> Result<(), Error> {
    let device = Device::new()?;
    clear::launch(&device, Grid::threads(4), &mut device.zeros::<u32>(4)?)
}
