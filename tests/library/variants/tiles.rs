//! A user's kernel on the tile layer, with each schedule.

use kernel_runtime::prelude::*;
use kernel_runtime::{DeviceKind, Kernel};
use kernels::tile::{Direct, Load, Matrix, Registers, Schedule, TensorCores, Tile};
use kernels::{Quantization, Quantized, Tensor};

use super::device;
use super::matmul::product_f64;
use super::support::{Outcome, check, sample, values};
use super::tables::Class;
use crate::support::assert_refused;

/// `(s - max(s))·c`, where `s` is `a·bᵀ` and has one tile's columns at most.
#[kernel(
    workgroup_size = S::THREADS,
    beyond_default_limits,
    instances((S, R, C) = [
        (Direct<4>, 4, 16), (Registers<4, 8, 16>, 3, 8), (TensorCores<f16, 16, 8, 16, 32>, 8, 4),
        (TensorCores<f32, 8, 16, 8, 32>, 4, 8),
    ])
)]
fn two_matmuls<S: Schedule, const R: usize, const C: usize>(
    a: Strided<f32, 2>,
    b: Matrix,
    c: Strided<f32, 2>,
    mut y: StridedMut<f32, 2>,
) {
    let origin = [group_id().x * Tile::<S, R, C>::ROWS, 0];
    let mut scores = Tile::<S, R, C>::zeros(origin);
    scores.mma(&a, &b.transposed());
    let inside = scores.map(|score, at| if at[1] < b.shape()[0] { score } else { f32::MIN });
    let peaks = inside.reduce_rows(f32::max);
    let mut sums = Tile::<S, R, C>::load(&a, origin);
    sums.mma_tile(&scores.map_rows(peaks, |score, peak| score - peak), &c);
    sums.store(&mut y);
}

macro_rules! check_schedule {
    ($device:expr, $schedule:ty, $r:tt, $c:tt, $tolerance:expr) => {{
        let (device, rows): (&Device, _) = ($device, Tile::<$schedule, $r, $c>::ROWS);
        assert_eq!(Tile::<$schedule, $r, $c>::COLUMNS, 64);
        let kernel: &Kernel = two_matmuls::Bindings::<$schedule, $r, $c>::KERNEL;
        if device.supports(kernel) {
            check_with(device, $tolerance, |a, b, c, y| {
                let grid = Grid::groups(a.shape()[0].div_ceil(rows));
                let (a, c, y) = (a.strided()?, c.strided()?, y.strided_mut()?);
                two_matmuls::launch::<$schedule, $r, $c>(device, grid, a, b, c, y)
            })?;
        }
    }};
}

fn check_with(
    device: &Device,
    tolerance: f64,
    launch: impl Fn(&Tensor, Host<Matrix<'static>>, &Tensor, &mut Tensor) -> Outcome,
) -> Outcome {
    let [m, k, n, width] = [70, 68, 37, 51];
    let [(a, lefts), (b, _), (c, lasts)] = [[m, k], [n, k], [width, n]]
        .map(|shape| sample::<f32>(device, shape[0] as u64, &shape, 0.25));
    let packed = Quantized::new(&b, Quantization::Int8)?;
    for (b, rights) in
        [(b.matrix()?, values(&b)), (packed.matrix()?, values(&packed.dequantize::<f32>()?))]
    {
        let mut scores = product_f64(&lefts, &rights, [1, k]);
        for row in scores.chunks_mut(n) {
            let peak = row.iter().copied().fold(f64::MIN, f64::max);
            row.iter_mut().for_each(|score| *score -= peak);
        }
        let mut expected = product_f64(&scores, &lasts, [1, n]);
        expected
            .iter_mut()
            .enumerate()
            .for_each(|(at, sum)| *sum += lefts[at / width * k + at % width]);
        let mut y = Tensor::full(device, &[m, width], f32::NAN)?;
        launch(&a, b, &c.transpose(0, 1)?, &mut y)?;
        check(&y, &expected, tolerance);
    }
    Ok(())
}

#[test]
fn any_device_runs_register_tiles() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    check_schedule!(&device, Registers<4, 8, 16>, 3, 8, 1e-5);
    if matches!(device.info().kind, DeviceKind::Cpu | DeviceKind::Software) {
        check_schedule!(&device, Direct<4>, 4, 16, 1e-5);
    }
    Ok(())
}

#[test]
fn the_same_kernel_runs_on_tensor_cores() -> Outcome {
    let Some(device) = Class::TensorCores.device() else { return Ok(()) };
    check_schedule!(&device, TensorCores<f16, 16, 8, 16, 32>, 8, 4, 2e-3);
    check_schedule!(&device, TensorCores<f32, 8, 16, 8, 32>, 4, 8, 1e-5);
    Ok(())
}

#[test]
fn a_tensor_that_is_no_matrix_is_refused() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let matrix_of = |shape: &[usize]| Tensor::<f32>::zeros(&device, shape)?.matrix().map(drop);
    assert_refused(matrix_of(&[4]), &["[4]", "2 or 3 axes"]);
    assert_refused(matrix_of(&[4, 0]), &["no elements"]);

    // The library reads a copy where a user's buffer ends inside a vector.
    let odd = Tensor::from_buffer(device.upload(&[1.0f32, 2.0, 3.0])?, &[1, 3])?;
    assert_refused(odd.matrix().map(drop), &["copy()"]);
    assert_eq!(kernels::linear(&odd, &odd)?.to_vec()?, [14.0]);
    Ok(())
}
