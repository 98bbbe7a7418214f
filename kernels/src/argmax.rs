//! The index of a row's greatest element.

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::rows::{Pass, Rows, Team, group_max, launch_team, run_passes};
use crate::work::work;

const NAME: &str = "argmax";

/// An integer that orders floats as PyTorch's `argmax` does: NaN on top, and both zeros equal.
#[device]
fn rank(value: f32) -> u32 {
    let (zero, magnitude) = (1 << 31, value.to_bits() & 0x7fff_ffff);
    if value.is_nan() {
        u32::MAX
    } else if value.is_sign_negative() {
        zero - magnitude
    } else {
        zero + magnitude
    }
}

/// A summary is `[rank, !index]`, so that the greatest summary is the first maximum.
#[kernel(
    workgroup_size = GROUP,
    cpu = GROUP == 16 && SUBGROUPS,
    instances(GROUP = [8, 16, 64, 256], SUBGROUPS = [false, true])
)]
fn argmax_rows<const GROUP: usize, const SUBGROUPS: bool>(
    pass: Pass,
    rows: Rows,
    x: &[f32],
    partials: &mut [[u32; 2]],
    indices: &mut [u32],
) {
    let row = rows.row(group_id().x);
    let best = pass.summarise::<[u32; 2], GROUP>(
        partials,
        [0, 0],
        |i| [rank(x[row.at(i)]), !(i as u32)],
        // An invocation meets its elements in order, so a tie keeps the earlier.
        |earlier, later| if later[0] > earlier[0] { later } else { earlier },
        |own| {
            let top = group_max::<u32, GROUP, SUBGROUPS>(own[0]);
            [top, group_max::<u32, GROUP, SUBGROUPS>(if own[0] == top { own[1] } else { 0 })]
        },
    );
    if pass.is_last() && group_id().y == 0 && local_index() == 0 {
        indices[group_id().x] = !best[1];
    }
}

/// The index of the first maximum along `axis`, which is removed.
///
/// As in PyTorch, NaN counts as greater than any number.
///
/// # Errors
///
/// If there is no such axis, or it is empty.
pub fn argmax(x: &Tensor<f32>, axis: isize) -> Result<Tensor<u32>, Error> {
    let axis = x.layout().axis(NAME, axis)?;
    if x.shape()[axis] == 0 {
        let message = format!("axis {axis} of {:?} is empty, so it has no maximum", x.shape());
        return Err(Error::invalid_argument(NAME, message));
    }
    let indices = (x.len() / x.shape()[axis]) as u64 * 4;
    let _operation = x.device().operation(NAME, || work(&[x.len()], [x.bytes(), indices]));
    run(Team::choose(x.device(), x.shape()[axis]), x, axis)
}

fn run(team: Team, x: &Tensor<f32>, axis: usize) -> Result<Tensor<u32>, Error> {
    let (device, rows) = (x.device(), Rows::along(x.layout(), axis));
    let shape = [&x.shape()[..axis], &x.shape()[axis + 1..]].concat();
    let mut indices = Tensor::output(NAME, device, &shape)?;
    run_passes(device, x.layout(), axis, |grid, pass, partials| {
        let (x, indices) = (x.storage()?, indices.view_mut()?);
        launch_team!(team, argmax_rows(device, grid, pass, rows, x, partials, indices))
    })?;
    Ok(indices)
}

#[cfg(test)]
mod tests {
    use kernel_tests::{device, random};

    use super::*;

    #[test]
    fn every_team_finds_the_first_maximum() -> Result<(), Error> {
        let Some(device) = device() else { return Ok(()) };
        for len in [1, 7, 1031, 20_011] {
            // Coarse values, so that maxima repeat.
            let coarse = |x: &f32| (x * len as f32 / 8.0).round();
            let values = Vec::from_iter(random(1, 5 * len).iter().map(coarse));
            let first_maximum = |row: &[f32]| {
                (0..len).fold(0, |best, i| if row[i] > row[best] { i } else { best }) as u32
            };
            let expected = Vec::from_iter(values.chunks(len).map(first_maximum));
            let x = Tensor::from_slice(&device, &values, &[5, len])?;
            for team in Team::all(&device) {
                assert_eq!(run(team, &x, 1)?.to_vec()?, expected, "{team:?}");
                assert_eq!(run(team, &x.transpose(0, 1)?, 0)?.to_vec()?, expected, "{team:?}");
            }
        }
        Ok(())
    }

    #[test]
    fn every_team_orders_special_values_as_pytorch_does() -> Result<(), Error> {
        let Some(device) = device() else { return Ok(()) };
        let (inf, nan) = (f32::INFINITY, f32::NAN);
        let rows = [[-inf; 3], [inf, -nan, nan], [-1.0, -0.0, 0.0], [-3.0, -inf, -2.0]];
        let x = Tensor::from_slice(&device, rows.as_flattened(), &[4, 3])?;
        for team in Team::all(&device) {
            assert_eq!(run(team, &x, 1)?.to_vec()?, [0, 1, 1, 2], "{team:?}");
        }
        Ok(())
    }
}
