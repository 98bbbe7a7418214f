//! Runs a custom kernel and a library call, and checks both results against the host.

use kernel_runtime::prelude::*;
use kernels::Tensor;

/// A helper is ordinary Rust too, so the check below calls it on the host.
#[device]
fn smoothstep(t: f32) -> f32 {
    t * t * (3.0 - 2.0 * t)
}

/// `cargo build` turns this into WGSL, and into the function `ease::launch`.
#[kernel(workgroup_size = 64)]
fn ease(height: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = height * smoothstep(x[i]);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new()?;
    println!("device: {}", device.info());

    let (rows, columns) = (30, 50);
    let len = rows * columns;
    let ramp: Vec<f32> = (0..len).map(|i| i as f32 / len as f32).collect();
    let x = device.upload(&ramp)?;
    let mut y = device.zeros::<f32>(len)?;
    ease::launch(&device, Grid::threads(len), 2.0, &x, &mut y)?;
    let eased: Vec<f32> = ramp.iter().map(|&t| 2.0 * smoothstep(t)).collect();
    check("our own kernel", &y.to_vec()?, &eased)?;

    // The kernel's output goes to the library without leaving the device.
    let a = Tensor::from_buffer(y, &[rows, columns])?;
    let product = kernels::matmul(&a, &a.transpose(0, 1)?)?;
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    let expected: Vec<f32> =
        eased.chunks(columns).flat_map(|a| eased.chunks(columns).map(move |b| dot(a, b))).collect();
    check("kernels::matmul", &product.to_vec()?, &expected)?;
    Ok(())
}

fn check(name: &str, actual: &[f32], expected: &[f32]) -> Result<(), String> {
    let close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-5 * b.abs().max(1.0);
    if actual.len() != expected.len() || !actual.iter().zip(expected).all(close) {
        return Err(format!("{name} differs from the host's result"));
    }
    println!("{name}: all {} values match the host's", actual.len());
    Ok(())
}
