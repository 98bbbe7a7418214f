//! Lesson 10: tiles. You say what a workgroup computes, and a schedule maps it to tensor cores or registers.
//!
//! This computes Llama's SwiGLU layer, `silu(x·gateᵀ) * (x·upᵀ)`, in one launch and for any size.
//! `cargo run --release --example 10_tiles`

use kernel_runtime::prelude::*;
use kernels::tile::{Load, Matrix, Registers, Schedule, TensorCores, Tile};
use kernels::{Activation, Tensor, linear, swiglu};

/// Both schedules have 16×8 invocations. Each invocation holds 4×8 values, so a tile is 64×64.
#[device]
type Cores = TensorCores<f16, 16, 16, 8, 32>;
#[device]
type Anywhere = Registers<16, 8, 16>;

#[kernel(workgroup_size = S::THREADS, beyond_default_limits, instances(S = [Cores, Anywhere]))]
fn gated<S: Schedule>(x: Matrix, gate: Matrix, up: Matrix, mut y: StridedMut<f32, 2>) {
    let origin = [64 * group_id().y, 64 * group_id().x];
    let [mut gates, mut ups] = [(); 2].map(|()| Tile::<S, 4, 8>::zeros(origin));
    // Each `mma` runs the whole loop over K. Past its edges, a matrix reads as zeros.
    gates.mma(&x, &gate.transposed());
    ups.mma(&x, &up.transposed());
    gates.zip(&ups, |gate, up| Activation::Silu.apply(gate) * up).store(&mut y);
}

fn main() -> Result<(), Error> {
    let (device, [tokens, inputs, outputs]) = (Device::new()?, [70, 100, 90]);
    // A `Matrix` can have any element type and any strides. It may also be a quantised weight.
    let [x, gate, up] = [tokens, outputs, outputs].map(|rows| {
        let values = (0..rows * inputs).map(|_| f16::from_f32(fastrand::f32() - 0.5));
        Tensor::from_slice(&device, &Vec::from_iter(values), &[rows, inputs])
    });
    let (x, gate, up) = (x?, gate?, up?);

    let has_cores = device.supports(gated::Bindings::<Cores>::KERNEL);
    let launch = if has_cores { gated::launch::<Cores> } else { gated::launch::<Anywhere> };
    let grid = Grid::groups([outputs.div_ceil(64), tokens.div_ceil(64)]);
    let mut y = Tensor::<f32>::empty(&device, &[tokens, outputs])?;
    launch(&device, grid, x.matrix()?, gate.matrix()?, up.matrix()?, y.strided_mut()?)?;

    let wide = x.to_dtype::<f32>()?;
    let expected = swiglu(&linear(&wide, &gate)?, &linear(&wide, &up)?)?.to_vec()?;
    assert!(y.to_vec()?.iter().zip(expected).all(|(own, other)| (own - other).abs() < 1e-4));
    let place = if has_cores { "on tensor cores" } else { "in registers" };
    println!("one launch {place} gave what the library's three give");
    Ok(())
}
