//! Times a large saxpy beside the same loop in rayon, and a launch with next to no work.
//!
//! `cargo bench --bench launch` runs on the device that `KERNEL_DEVICE` picks.

use kernel_benches::{Result, compare};
use kernels::runtime::prelude::*;
use rayon::prelude::*;

const LEN: usize = 1 << 24;
const TINY_LAUNCHES: usize = 1000;

#[kernel(workgroup_size = 256)]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

fn by_rayon(a: f32, x: &[f32], y: &mut [f32]) {
    y.par_iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
}

fn main() -> Result<()> {
    let device = Device::new()?;
    let (x, mut y) = (Vec::from_iter((0..LEN).map(|i| (i % 1000) as f32)), vec![1.0; LEN]);
    let (on_device, mut sums) = (device.upload(&x)?, device.upload(&y)?);
    saxpy::launch(&device, Grid::threads(LEN), 2.0, &on_device, &mut sums)?;
    by_rayon(2.0, &x, &mut y);
    if sums.to_vec()? != y {
        return Err("the kernel and the loop give different sums".into());
    }
    let mut launch = |len, count| -> Result<()> {
        for _ in 0..count {
            saxpy::launch(
                &device,
                Grid::threads(len),
                2.0,
                on_device.slice(..len)?,
                sums.slice_mut(..len)?,
            )?;
        }
        Ok(device.sync()?)
    };

    println!("saxpy of {LEN} values on {}", device.info());
    let on_host = || {
        by_rayon(2.0, &x, &mut y);
        Ok(())
    };
    compare(
        &mut [("rayon", Box::new(on_host)), ("the kernel", Box::new(|| launch(LEN, 1)))],
        ("GB/s", 12.0 * LEN as f64 / 1e9),
    )?;

    println!("\n{TINY_LAUNCHES} launches of one workgroup, so that ms are µs a launch");
    compare(
        &mut [("the kernel", Box::new(|| launch(256, TINY_LAUNCHES)))],
        ("million/s", TINY_LAUNCHES as f64 / 1e6),
    )
}
