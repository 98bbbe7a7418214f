//! Lesson 1: a kernel, its launch and its buffers.
//!
//! A kernel is a function that runs many times at once. Each run is an *invocation* (a thread in
//! CUDA), and finds its share of the work by its id. `cargo run --release --example 01_vector_add`

use kernel_runtime::prelude::*;

/// A `&[T]` is a buffer to read, and a `&mut [T]` one to write.
#[kernel(workgroup_size = 64)]
fn add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    let i = global_id().x;
    // Invocations come in whole workgroups (thread blocks) of 64, so the last few may have nothing to do.
    if i < sum.len() {
        sum[i] = a[i] + b[i];
    }
}

fn main() -> Result<(), Error> {
    // A GPU if there is one, and otherwise the CPU.
    let device = Device::new()?;

    let len = 1000;
    let a = device.upload(&Vec::from_iter((0..len).map(|i| i as f32)))?;
    let b = device.upload(&vec![0.5; len])?;
    let mut sum = device.zeros::<f32>(len)?;

    // The macro has turned `add` into a module. Its `launch` function queues the work, and a read waits for it.
    add::launch(&device, Grid::threads(len), &a, &b, &mut sum)?;
    assert_eq!(sum.to_vec()?, Vec::from_iter((0..len).map(|i| i as f32 + 0.5)));

    // A kernel can take a slice of a buffer. It then sees only that slice, indexed from 0.
    add::launch(
        &device,
        Grid::threads(2),
        a.slice(10..12)?,
        a.slice(20..22)?,
        sum.slice_mut(..2)?,
    )?;
    assert_eq!(sum.slice(..3)?.to_vec()?, [30.0, 32.0, 2.5]);

    println!("The sums are right on {}. The kernel became:\n\n{}", device.info(), add::WGSL);
    Ok(())
}
