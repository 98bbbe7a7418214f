//! Softmax, with the maximum and the sum found together in one reading of the row.

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::rows::{Pass, Rows, Team, group_max, group_sum, launch_team, run_passes};
use crate::work::work;

/// A summary is `[max, sum]`, where `sum` is that of `exp(x - max)`.
#[kernel(
    workgroup_size = GROUP,
    cpu = GROUP == 16 && SUBGROUPS,
    instances(GROUP = [8, 16, 64, 256], SUBGROUPS = [false, true])
)]
fn softmax_rows<const GROUP: usize, const SUBGROUPS: bool>(
    pass: Pass,
    x_rows: Rows,
    y_rows: Rows,
    x: &[f32],
    partials: &mut [[f32; 2]],
    y: &mut [f32],
) {
    let (from, to) = (x_rows.row(group_id().x), y_rows.row(group_id().x));
    let sum_under = |[max, sum]: [f32; 2], new_max: f32| sum * (max - new_max).exp();
    let [max, sum] = pass.summarise::<[f32; 2], GROUP>(
        partials,
        [f32::MIN, 0.0],
        |i| {
            // Not every driver's `exp` passes a NaN on.
            let logit = x[from.at(i)];
            [logit, if logit.is_nan() || logit == f32::INFINITY { f32::NAN } else { 1.0 }]
        },
        |a, b| {
            let max = native::max(a[0], b[0]);
            [max, sum_under(a, max) + sum_under(b, max)]
        },
        |own| {
            let max = group_max::<f32, GROUP, SUBGROUPS>(own[0]);
            [max, group_sum::<f32, GROUP, SUBGROUPS>(sum_under(own, max))]
        },
    );
    if pass.is_last() {
        // The greatest logit adds 1, unless all are minus infinity.
        let scale = if sum > 0.5 { sum.recip() } else { f32::NAN };
        pass.for_each::<GROUP>(|i| y[to.at(i)] = (x[from.at(i)] - max).exp() * scale);
    }
}

/// `exp(x) / Σ exp(x)` along `axis`.
///
/// As in PyTorch, `-∞` gives 0, and a row that holds NaN, `+∞` or nothing but `-∞` gives NaN.
///
/// # Errors
///
/// If there is no such axis.
pub fn softmax(x: &Tensor<f32>, axis: isize) -> Result<Tensor<f32>, Error> {
    let axis = x.layout().axis("softmax", axis)?;
    let _operation =
        x.device().operation("softmax", || work(&[5, x.len()], [x.bytes(), x.len() as u64 * 4]));
    run(Team::choose(x.device(), x.shape()[axis]), x, axis)
}

fn run(team: Team, x: &Tensor<f32>, axis: usize) -> Result<Tensor<f32>, Error> {
    let device = x.device();
    let mut y = Tensor::output("softmax", device, x.shape())?;
    let (x_rows, y_rows) = (Rows::along(x.layout(), axis), Rows::along(y.layout(), axis));
    run_passes(device, x.layout(), axis, |grid, pass, partials| {
        let (x, y) = (x.storage()?, y.view_mut()?);
        launch_team!(team, softmax_rows(device, grid, pass, x_rows, y_rows, x, partials, y))
    })?;
    Ok(y)
}

#[cfg(test)]
mod tests {
    use kernel_tests::{assert_close, device, widen};

    use super::*;
    use crate::testing::{sample, softmax_f64};

    #[test]
    fn every_team_matches_the_reference() -> Result<(), Error> {
        let Some(device) = device() else { return Ok(()) };
        for len in [1, 7, 126, 1031, 8193] {
            let (x, values) = sample(&device, 1, &[3, len], 9.0);
            // Scaled so that the mean is 1, which makes the tolerance a relative one.
            let expected = values.chunks(len).flat_map(softmax_f64).map(|p| p * len as f64);
            let expected = Vec::from_iter(expected);
            for team in Team::all(&device) {
                let by_columns = run(team, &x.transpose(0, 1)?, 0)?.transpose(0, 1)?;
                for y in [run(team, &x, 1)?, by_columns] {
                    let actual = Vec::from_iter(y.to_vec()?.iter().map(|p| p * len as f32));
                    assert_close(&actual, &expected, 1e-5);
                }
            }
        }
        Ok(())
    }

    #[test]
    fn every_team_treats_extreme_logits_as_pytorch_does() -> Result<(), Error> {
        let Some(device) = device() else { return Ok(()) };
        let inf = f32::INFINITY;
        let sound =
            [[-inf, 1.0, 2.0], [-6e4, -60001.0, -7e4], [f32::MIN; 3], [f32::MAX, f32::MIN, 0.0]];
        let undefined = [[-inf; 3], [0.0, inf, 1.0], [0.0, f32::NAN, 1.0]];
        let x =
            Tensor::from_slice(&device, [&sound[..], &undefined].concat().as_flattened(), &[7, 3])?;
        let expected = Vec::from_iter(sound.iter().flat_map(|row| softmax_f64(&widen(row))));
        for team in Team::all(&device) {
            let y = run(team, &x, 1)?.to_vec()?;
            assert_close(&y[..12], &expected, 1e-6);
            assert_eq!(y[0], 0.0);
            assert!(y[12..].iter().all(|p| p.is_nan()), "{team:?}: {y:?}");
        }
        Ok(())
    }
}
