//! Joining the results of the splits of the keys.

use kernel_runtime::prelude::*;

use super::scores::{Problem, normaliser, weight};
use crate::format::Sink;

/// `partial` has each split's result for each of the launch's rows, and from `statistics` on their
/// greatest scores and total weights. The grid has a row's values along x, and the rows along z.
#[kernel(workgroup_size = 64)]
pub fn merge_splits(
    problem: Problem,
    splits: usize,
    statistics: usize,
    partial: &[f32],
    log_sum_exp: Option<&mut [[f32; 2]]>,
    mut y: Sink,
) {
    let (Problem { heads, lines, value_dim, .. }, column) = (problem, global_id().x);
    let index = |split: usize| (split * heads.len + group_id().y) * lines.len + group_id().z;
    let own_max = |split: usize| partial[statistics + 2 * index(split)];
    let max = (0..splits).fold(f32::MIN, |max, split| native::max(max, own_max(split)));
    let result = problem.result(lines.first + group_id().z);
    if column < value_dim {
        let (mut sum, mut total) = (0.0f32, 0.0f32);
        for split in 0..splits {
            let share = partial[statistics + 2 * index(split) + 1] * weight(own_max(split), max);
            (sum, total) =
                (share.mul_add(partial[index(split) * value_dim + column], sum), total + share);
        }
        y.set(result * value_dim + column, sum * normaliser(total));
        if let Some(log_sum_exp) = log_sum_exp
            && column == 0
        {
            log_sum_exp[result] = [max, total.ln()];
        }
    }
}
