//! Root-mean-square normalisation.

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::rows::{Pass, Rows, Team, group_sum, launch_team, run_passes};
use crate::work::work;

const NAME: &str = "rms_norm";

#[kernel(
    workgroup_size = GROUP,
    cpu = GROUP == 16 && SUBGROUPS,
    instances(GROUP = [8, 16, 64, 256], SUBGROUPS = [false, true])
)]
fn rms_norm_rows<const GROUP: usize, const SUBGROUPS: bool>(
    pass: Pass,
    rows: Rows,
    eps: f32,
    x: &[f32],
    weight: &[f32],
    partials: &mut [f32],
    y: &mut [f32],
) {
    let row = rows.row(group_id().x);
    let squares = pass.summarise::<f32, GROUP>(
        partials,
        0.0,
        |i| x[row.at(i)].powi(2),
        |a, b| a + b,
        group_sum::<f32, GROUP, SUBGROUPS>,
    );
    if pass.is_last() {
        let scale = (squares / pass.row_len as f32 + eps).sqrt().recip();
        let y = &mut y[group_id().x * pass.row_len..];
        pass.for_each::<GROUP>(|i| y[i] = x[row.at(i)] * scale * weight[i]);
    }
}

/// `x / sqrt(mean(x²) + eps) · weight`, along the last axis.
///
/// # Errors
///
/// Unless `weight` is a vector as long as that axis, and `eps` is finite and not negative.
pub fn rms_norm(x: &Tensor<f32>, weight: &Tensor<f32>, eps: f32) -> Result<Tensor<f32>, Error> {
    x.same_device(NAME, weight)?;
    let axis = x.layout().axis(NAME, -1)?;
    if weight.shape() != &x.shape()[axis..] {
        let (weight, x) = (weight.shape(), x.shape());
        let message = format!("the weight is {weight:?}, but must be the last axis of {x:?}");
        return Err(Error::invalid_argument(NAME, message));
    }
    if !(0.0..f32::INFINITY).contains(&eps) {
        let message = format!("eps is {eps}, but must be finite and not negative");
        return Err(Error::invalid_argument(NAME, message));
    }
    let _operation = x
        .device()
        .operation(NAME, || work(&[4, x.len()], [x.bytes(), weight.bytes(), x.len() as u64 * 4]));
    run(Team::choose(x.device(), weight.len()), x, &weight.contiguous()?, eps)
}

fn run(team: Team, x: &Tensor<f32>, weight: &Tensor<f32>, eps: f32) -> Result<Tensor<f32>, Error> {
    let (device, axis) = (x.device(), x.shape().len() - 1);
    let mut y = Tensor::output(NAME, device, x.shape())?;
    let rows = Rows::along(x.layout(), axis);
    run_passes(device, x.layout(), axis, |grid, pass, partials| {
        let (x, weight, y) = (x.storage()?, weight.view()?, y.view_mut()?);
        launch_team!(team, rms_norm_rows(device, grid, pass, rows, eps, x, weight, partials, y))
    })?;
    Ok(y)
}

#[cfg(test)]
mod tests {
    use kernel_tests::{assert_close, device};

    use super::*;
    use crate::testing::sample;

    #[test]
    fn every_team_matches_the_reference() -> Result<(), Error> {
        let Some(device) = device() else { return Ok(()) };
        for (len, size) in [(1, 1.0), (7, 0.0), (126, 1e-3), (1031, 1e4), (8193, 1.0)] {
            let (x, values) = sample(&device, 1, &[3, len], size);
            let (weight, weights) = sample(&device, 2, &[len], 2.0);
            let expected = Vec::from_iter(values.chunks(len).flat_map(|row| {
                let rms = (row.iter().map(|x| x * x).sum::<f64>() / len as f64 + 1e-5).sqrt();
                row.iter().zip(&weights).map(move |(x, weight)| x / rms * weight)
            }));
            let strided = x.transpose(0, 1)?.contiguous()?.transpose(0, 1)?;
            for team in Team::all(&device) {
                for x in [&x, &strided] {
                    assert_close(&run(team, x, &weight, 1e-5)?.to_vec()?, &expected, 2e-6);
                }
            }
        }
        Ok(())
    }
}
