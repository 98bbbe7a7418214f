//! Flash attention on tiles: two matmuls for each block of keys, with an online softmax between.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::heads::{Heads, Rows};
use super::scores::{Results, Scores, Sequences, normaliser, weight};
use crate::format::Vector;
use crate::tile::{Direct, Load, Registers, Schedule, TensorCores, Tile};

/// An invocation has `R` rows, by `KEYS` scores and by `WIDTH` values of the result.
#[kernel(
    workgroup_size = S::THREADS,
    cpu = false,
    beyond_default_limits,
    instances((S, R, KEYS, WIDTH) = [
        (TensorCores<f16, 16, 32, 8, 64>, 2, 8, 8), (TensorCores<f16, 16, 32, 8, 64>, 2, 8, 16),
        (TensorCores<f16, 8, 16, 8, 32>, 4, 4, 8),
        (Registers<16, 8, 16>, 4, 8, 8), (Registers<16, 8, 16>, 4, 8, 16), (Registers<8, 16, 16>, 4, 4, 4),
        (Registers<4, 32, 32>, 1, 2, 2), (Registers<4, 32, 32>, 1, 2, 4),
        (Direct<8>, 16, 4, 8), (Direct<8>, 4, 4, 8),
    ])
)]
pub fn flash_attention<S: Schedule, const R: usize, const KEYS: usize, const WIDTH: usize>(
    scores: Scores,
    sequences: Sequences,
    q: Heads<Vector>,
    k: Heads<Vector>,
    v: Heads<Vector>,
    mut results: Results,
) {
    let problem = scores.problem;
    let first = problem.lines.first + group_id().x * (R * S::Y);
    let q = Rows { heads: &q, start: q.start(problem.place()), first: 0, len: problem.rows() };
    let mut sums = Tile::<S, R, WIDTH>::zeros([first, problem.slice() * (WIDTH * S::X)]);
    let rows = sums.rows().map(|row| scores.row(row, sequences.length(problem)));

    // Each invocation keeps its own share of a row's total weight until the end.
    let (mut max, mut total) = ([f32::MIN; R], [0.0f32; R]);
    let fault =
        sequences.each_block(problem, ([first, first + R * S::Y - 1], KEYS * S::X), |keys| {
            let len = keys.end - keys.first;
            let k = Rows { heads: &k, start: k.start(keys.place), first: keys.token, len };
            let v = Rows { heads: &v, start: v.start(keys.place), first: keys.token, len };

            let mut tile = Tile::<S, R, KEYS>::zeros([first, 0]);
            tile.mma(&q, &k.transposed());
            let places = tile.columns().map(|column| [keys.first + column, keys.end]);
            tile.values =
                from_fn(|i| from_fn(|j| scores.score(tile.values[i][j], rows[i], places[j]).0));

            let peaks = tile.reduce_rows(native::max);
            let new_max: [f32; R] = from_fn(|i| native::max(max[i], peaks[i]));
            let kept: [f32; R] = from_fn(|i| weight(max[i], new_max[i]));
            let weights = tile.map_rows(new_max, weight);
            total = from_fn(|i| total[i] * kept[i] + weights.values[i].into_iter().sum::<f32>());
            (max, sums) = (new_max, sums.map_rows(kept, |sum, kept| sum * kept));
            sums.mma_tile(&weights, &v);
        });

    let total = S::across_row(total, |a, b| a + b).map(|total| total + fault);
    let means = sums.map_rows(total.map(normaliser), |sum, normaliser| sum * normaliser);
    means.for_each(|mean, [row, column]| {
        if let Some(index) = results.index(problem, row)
            && column < problem.value_dim
        {
            results.sink.set(index * problem.value_dim + column, mean);
        }
    });
    if S::columns(0).first == 0 {
        #[unroll]
        for (i, row) in sums.rows().into_iter().enumerate() {
            results.store_statistics(problem, row, [max[i], total[i]]);
        }
    }
}
