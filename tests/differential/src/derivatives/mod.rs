//! Compares a program's derivatives on a device with those that dual numbers give.

#![allow(missing_docs)]

mod dual;
mod helpers;

use std::array::from_fn;

use kernel_runtime::prelude::*;
use kernel_tests::block_on;

use dual::{Dual, INPUTS, IS_UNSURE, NOISE};
pub use helpers::{on_device, on_host};
use on_device::Row;

/// The lengths of long loops. They end within the first window of checkpoints, on its edge and far past it.
const PASSES: [u32; 8] = [0, 1, 2, 7, 32, 33, 66, 135];

/// For each input, whether the device agrees, or `None` if `f32` cannot tell.
pub type Outcome = Result<Vec<Option<Result<(), String>>>, Error>;
pub type Check = fn(&Device, u64) -> Outcome;
type Run = fn(on_host::Input, &[Dual], &[Dual], usize) -> (Dual, Dual);
type Floats = Buffer<f32>;

pub fn compare(
    device: &Device,
    seed: u64,
    run: Run,
    launch: impl Fn(
        Grid,
        &Buffer<Row>,
        &Floats,
        &Floats,
        &mut Floats,
        &mut Buffer<[f32; 15]>,
    ) -> Result<(), Error>,
) -> Outcome {
    fastrand::seed(seed);
    let number = |_| 3.0 * fastrand::f32() - 1.5;
    let rows = PASSES.map(|passes| Row {
        x: from_fn(number),
        tangent: from_fn(number),
        grad: from_fn(number),
        passes,
    });
    let (data, w): ([f32; 4], [f32; 4]) = (from_fn(number), from_fn(number));
    let (mut grad, mut out) = (device.zeros(4 * rows.len())?, device.zeros(rows.len())?);
    launch(
        Grid::groups(1),
        &device.upload(&rows)?,
        &device.upload(&data)?,
        &device.upload(&w)?,
        &mut grad,
        &mut out,
    )?;
    let (grad, out) = (block_on(grad.to_vec_async())?, block_on(out.to_vec_async())?);

    let judge = |(row, (grad, out)): (&Row, (&[f32], &[f32; 15]))| {
        let actual = [&out[..9], grad, &out[9..]].concat();
        let reference = |noise| {
            NOISE.set(noise);
            expected(run, row, data, w)
        };
        // One run only rounds. In a long loop, that can drift one way for longer than noise does.
        let noisy: [_; 16] = from_fn(|run| reference(Some(if run == 0 { 0.0 } else { 5e-7 })));
        let exact = reference(None);
        if IS_UNSURE.take() {
            return None;
        }
        // The bound of a sum's rounding grows with its terms, and each pass adds one.
        let rounding = f64::from(32 + row.passes) * f64::from(f32::EPSILON);
        let mut verdict = Ok(());
        for (at, (&actual, &(value, size))) in actual.iter().zip(&exact).enumerate() {
            let moved = noisy.iter().map(|other| (other[at].0 - value).abs()).sum::<f64>();
            let tolerance = 1.5 * moved + rounding * size + 1e-12;
            if !(tolerance <= 1e-2 * size.max(1e-3) && size < 1e12) {
                return None;
            }
            if actual.is_nan() || (f64::from(actual) - value).abs() > tolerance {
                verdict = Err(format!(
                    "{} passes: number {at} is {actual}, not {value} ± {tolerance:e}",
                    row.passes
                ));
            }
        }
        Some(verdict)
    };
    Ok(rows.iter().zip(grad.chunks(4).zip(&out)).map(judge).collect())
}

/// The gradient, the results twice, and their tangents. Each comes with the size of its terms.
fn expected(run: Run, row: &Row, data: [f32; 4], w: [f32; 4]) -> Vec<(f64, f64)> {
    let x = on_host::input(from_fn(|at| Dual::new(row.x[at].into(), Some(at))));
    let w: [_; 4] = from_fn(|at| Dual::new(w[at].into(), Some(9 + at)));
    let y: [_; 2] = run(x, &data.map(on_host::c), &w, row.passes as usize).into();
    let add = |(sum, size): (f64, f64), (y, at, weight): (Dual, usize, f32)| {
        (sum + y.slopes[at] * f64::from(weight), size + y.sizes[at] * f64::from(weight.abs()))
    };
    let gradient =
        (0..INPUTS).map(|at| (0..2).map(|i| (y[i], at, row.grad[i])).fold((0.0, 0.0), add));
    let tangents = y.map(|y| (0..9).map(|at| (y, at, row.tangent[at])).fold((0.0, 0.0), add));
    gradient
        .chain([y, y].concat().iter().map(|y| (y.value, y.value.abs())))
        .chain(tangents)
        .collect()
}
