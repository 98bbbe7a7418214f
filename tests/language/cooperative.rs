//! Cooperative matrices.

use kernel_runtime::Features;
use kernel_runtime::cooperative::{Accumulator, Left, Right};
use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;

use crate::support::assert_unsupported;

/// `c += a · bᵀ`, where `a` and `b` have `N` rows of `depth`.
#[device]
fn multiply<T: Float, const N: usize>(depth: usize, a: &[T], b: &[T], c: &mut [f32]) {
    let mut sum = Accumulator::<N>::load(c, N);
    for k in (0..depth).step_by(N) {
        sum = sum.add_product(Left::load(&a[k..], depth), Right::load_transposed(&b[k..], depth));
    }
    // A stride that is known only at run time.
    sum.store(c, depth * N / 32);
}

// One subgroup is all that is needed. A wider one runs partly filled.
#[kernel(workgroup_size = 8, instances(T = [f16, f32], N = [8, 16]))]
fn product<T: Float, const N: usize>(depth: usize, a: &[T], b: &[T], c: &mut [f32]) {
    multiply::<T, N>(depth, a, b, c);
}

fn numbers<T: Float>(count: usize, period: usize) -> Vec<T> {
    (0..count).map(|i| T::from_f32((i % period) as f32 - 2.0)).collect()
}

fn check<T: Float, const N: usize>(feature: Features) -> Result<(), Error> {
    let device = device_or_skip!();
    assert!(product::Bindings::<T, N>::KERNEL.features().contains(feature));
    let (a, b) = (numbers::<T>(N * 32 + 8, 7), numbers::<T>(N * 32, 5));
    // The last size leaves no room for the result, so nothing may be stored.
    for size in [N * N, N * N - 1] {
        let mut expected = numbers::<f32>(N * N + 16, 11);
        let (x, y, mut z) = (device.upload(&a)?, device.upload(&b)?, device.upload(&expected)?);
        let launched = product::launch::<T, N>(
            &device,
            Grid::groups(1),
            32,
            x.slice(8..)?,
            &y,
            z.slice_mut(8..8 + size)?,
        );
        if !device.info().features.contains(feature) {
            assert_unsupported(launched, &feature.to_string());
            return Ok(());
        }
        if size < N * N && kernel_tests::is_checked(&device) {
            assert!(launched.unwrap_err().to_string().contains("does not fit"));
            continue;
        }
        launched?;
        multiply::<T, N>(32, &a[8..], &b, &mut expected[8..8 + size]);
        assert_eq!(z.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn tiles_multiply_or_the_launch_names_the_feature() -> Result<(), Error> {
    check::<f16, 8>(Features::COOPERATIVE_MATRIX_F16_8)?;
    check::<f32, 8>(Features::COOPERATIVE_MATRIX_F32_8)?;
    check::<f16, 16>(Features::COOPERATIVE_MATRIX_F16_16)?;
    check::<f32, 16>(Features::COOPERATIVE_MATRIX_F32_16)
}

#[kernel(workgroup_size = 8)]
fn squares(x: &[f32], y: &mut [f32]) {
    let (tile, result): (&mut [f16; 64], &mut [f32; 128]) = (shared(), shared());
    for i in (local_index()..64).step_by(8) {
        tile[i] = f16::from_f32(x[i]);
    }
    barrier();
    let mut sums = [Accumulator::<8>::zero(); 2];
    sums[0] = sums[0].add_product(Left::load(tile, 8), Right::load(tile, 8));
    sums[1] = sums[1].add_product(Left::load_transposed(tile, 8), Right::load(tile, 8));
    #[unroll]
    for (i, sum) in sums.into_iter().enumerate() {
        sum.store(&mut result[64 * i..], 8);
    }
    barrier();
    for i in (local_index()..128).step_by(8) {
        y[i] = result[i];
    }
}

#[test]
fn tiles_pass_through_shared_memory() -> Result<(), Error> {
    let device = device_or_skip!();
    let (x, mut y) = (numbers::<f32>(64, 7), device.zeros(128)?);
    let launched = squares::launch(&device, Grid::groups(1), &device.upload(&x)?, &mut y);
    if !device.supports(squares::KERNEL) {
        assert_unsupported(launched, "COOPERATIVE_MATRIX_F16_8");
        return Ok(());
    }
    launched?;
    let left = |row: usize, k: usize| if row < 8 { x[row * 8 + k] } else { x[k * 8 + row - 8] };
    let entry = |i: usize| (0..8).map(|k| left(i / 8, k) * x[k * 8 + i % 8]).sum();
    assert_eq!(y.to_vec()?, (0..128).map(entry).collect::<Vec<f32>>());
    Ok(())
}
