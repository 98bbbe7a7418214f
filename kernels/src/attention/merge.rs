//! Joining the results of the splits of the keys.

use kernel_runtime::prelude::*;

use super::problem::{add_weighted, normaliser, weight};

/// For each split and row, `parts` has its mean value, and `totals` its greatest score and its
/// total weight. `merged` gets the same for each whole row, unless it is absent.
#[kernel(workgroup_size = 64)]
pub fn merge_splits(
    splits: usize,
    quads: usize,
    totals: &[[f32; 2]],
    parts: &[Vec4<f32>],
    merged: &mut [[f32; 2]],
    y: &mut [Vec4<f32>],
) {
    let i = global_id().x;
    if i >= y.len() {
        return;
    }
    let (row, rows) = (i / quads, y.len() / quads);
    let max =
        (0..splits).fold(f32::MIN, |max, split| native::max(max, totals[split * rows + row][0]));
    let (mut sum, mut total) = (Vec4::<f32>::ZERO, 0.0f32);
    for split in 0..splits {
        let [own_max, own_total] = totals[split * rows + row];
        let share = own_total * weight(own_max, max);
        sum = add_weighted(sum, share, parts[split * y.len() + i]);
        total += share;
    }
    y[i] = sum * normaliser(total);
    if !merged.is_empty() && i.is_multiple_of(quads) {
        merged[row] = [max, total];
    }
}
