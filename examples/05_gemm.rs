//! Lesson 5: a matrix multiplication (GEMM), made faster step by step.
//!
//! `C = A·B`, for row-major matrices of `n` by `n`, where `n` is a multiple of 128. Each step does
//! more arithmetic for each value that it loads. Which one wins depends on the device, so the last
//! step picks one by autotuning. `cargo run --release --example 05_gemm`

use std::array::from_fn;
use std::time::Instant;

use kernel_runtime::prelude::*;
use kernels::Tensor;

/// The width and height of a workgroup, and the size of a tile along K.
#[device]
const SIDE: usize = 16;

/// Step 1. An invocation computes one output, and loads two values for each multiplication.
#[kernel(workgroup_size = [SIDE, SIDE])]
fn naive(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    // Columns go along x, so neighbouring invocations access neighbouring memory (coalescing).
    let (column, row) = (global_id().x, global_id().y);
    c[row * n + column] = (0..n).map(|k| a[row * n + k] * b[k * n + column]).sum();
}

/// Step 2. A workgroup loads a tile of A and of B into shared memory once, and all its invocations reuse them.
#[kernel(workgroup_size = [SIDE, SIDE])]
fn shared_tiles(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    let [a_tile, b_tile]: &mut [[[f32; SIDE]; SIDE]; 2] = shared();
    let (column, row) = (global_id().x, global_id().y);
    let Vec3 { x, y, .. } = local_id();
    let mut sum = 0.0f32;
    for first in (0..n).step_by(SIDE) {
        a_tile[y][x] = a[row * n + first + x];
        b_tile[y][x] = b[(first + y) * n + column];
        barrier();
        for k in 0..SIDE {
            sum = a_tile[y][k].mul_add(b_tile[k][x], sum);
        }
        barrier();
    }
    c[row * n + column] = sum;
}

/// Step 3. An invocation keeps `R` by `R` sums in registers, so `2·R` loads feed `R²` multiply-adds.
///
/// A generic kernel lists the instances that it is compiled for.
#[kernel(workgroup_size = [SIDE, SIDE], instances(R = [2, 4, 8]))]
fn register_tiles<const R: usize>(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    // Now each operand has `R` tiles, and an invocation's outputs lie `SIDE` apart.
    let [a_tiles, b_tiles]: &mut [[[[f32; SIDE]; SIDE]; R]; 2] = shared();
    let Vec3 { x, y, .. } = local_id();
    let row = |i: usize| (group_id().y * R + i) * SIDE + y;
    let column = |j: usize| (group_id().x * R + j) * SIDE + x;

    // `from_fn` and `#[unroll]` make every index a constant, which keeps this array in registers.
    let mut sums = [[0.0f32; R]; R];
    for first in (0..n).step_by(SIDE) {
        for tile in 0..R {
            a_tiles[tile][y][x] = a[row(tile) * n + first + x];
            b_tiles[tile][y][x] = b[(first + y) * n + column(tile)];
        }
        barrier();
        for k in 0..SIDE {
            let a: [f32; R] = from_fn(|i| a_tiles[i][y][k]);
            let b: [f32; R] = from_fn(|j| b_tiles[j][k][x]);
            sums = from_fn(|i| from_fn(|j| a[i].mul_add(b[j], sums[i][j])));
        }
        barrier();
    }
    #[unroll]
    for (i, sums) in sums.into_iter().enumerate() {
        #[unroll]
        for (j, sum) in sums.into_iter().enumerate() {
            c[row(i) * n + column(j)] = sum;
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Naive,
    SharedTiles,
    Registers2,
    Registers4,
    Registers8,
}

use Step::*;
const STEPS: [Step; 5] = [Naive, SharedTiles, Registers2, Registers4, Registers8];

fn multiply(step: Step, a: &Tensor, b: &Tensor, c: &mut Tensor) -> Result<(), Error> {
    let (device, n) = (a.device(), a.shape()[0]);
    let (a, b, c) = (a.view()?, b.view()?, c.view_mut()?);
    let grid = |outputs: usize| Grid::threads([n / outputs; 2]);
    match step {
        Naive => naive::launch(device, grid(1), n, a, b, c),
        SharedTiles => shared_tiles::launch(device, grid(1), n, a, b, c),
        Registers2 => register_tiles::launch::<2>(device, grid(2), n, a, b, c),
        Registers4 => register_tiles::launch::<4>(device, grid(4), n, a, b, c),
        Registers8 => register_tiles::launch::<8>(device, grid(8), n, a, b, c),
    }
}

/// Step 4. This launches the first candidate, until `tune` has found a faster one.
fn multiply_fastest(a: &Tensor, b: &Tensor, c: &mut Tensor) -> Result<(), Error> {
    a.device().launch_fastest("gemm", a.shape(), &STEPS, |step| multiply(step, a, b, c))
}

fn main() -> Result<(), Error> {
    let device = Device::new()?;
    let n = if cfg!(debug_assertions) { 128 } else { 512 };
    println!("{n} by {n} on {}", device.info());

    // Small whole numbers add up exactly, in any order.
    let mut random = fastrand::Rng::with_seed(5);
    let [a, b] = from_fn(|_| Vec::from_iter((0..n * n).map(|_| f32::from(random.i8(-4..4)))));
    let dot = |i: usize| (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum::<f32>();
    let expected = Vec::from_iter((0..n * n).map(dot));
    let a = Tensor::from_slice(&device, &a, &[n, n])?;
    let b = Tensor::from_slice(&device, &b, &[n, n])?;

    // Check the result before timing. The first run also compiles the kernel, so it is not timed.
    let report = |name: &str, run: &dyn Fn(&mut Tensor) -> Result<(), Error>| {
        let mut c = Tensor::zeros(&device, &[n, n])?;
        run(&mut c)?;
        assert!(c.to_vec()? == expected, "{name} is wrong");
        let (start, runs) = (Instant::now(), if cfg!(debug_assertions) { 1 } else { 10 });
        (0..runs).try_for_each(|_| run(&mut c))?;
        device.sync()?;
        let rate = (2 * runs * n.pow(3)) as f64 / start.elapsed().as_nanos() as f64;
        println!("{name:>12} {rate:9.2} GFLOP/s");
        Ok::<(), Error>(())
    };
    for step in STEPS {
        report(&format!("{step:?}"), &|c| multiply(step, &a, &b, c))?;
    }

    let mut c = Tensor::zeros(&device, &[n, n])?;
    let (measured, ()) = device.tune(|| multiply_fastest(&a, &b, &mut c))?;
    report("tuned", &|c| multiply_fastest(&a, &b, c))?;
    // The library has a kernel for each kind of device, and takes any shape.
    report("library", &|c| kernels::matmul_into(&a, &b, c))?;
    measured.iter().for_each(|choice| println!("\n{choice}"));
    Ok(())
}
