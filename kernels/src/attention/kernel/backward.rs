//! The gradients of attention on tiles, which recompute the scores from each row's log-sum-exp.
//!
//! A *line* is a row, with its query and its result's gradient, or a key, with its value. For a row
//! and a key, the first two make the score, and the second two the gradient of its weight. One pass
//! owns rows and goes through the keys, and another owns keys and goes through the rows. So no two
//! invocations add to one gradient, and the bits are the same in every run.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::heads::{Heads, Rows};
use super::scores::{Scores, Sequences};
use crate::format::Vector;
use crate::tile::{Direct, Load, Registers, Schedule, TensorCores, Tile};
pub use on_device::{Gradients, Pass, Summary};

#[device]
mod on_device {
    use crate::attention::kernel::scores::{Problem, Row, Scores, weight};

    /// What the forward pass found out about a row.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Summary {
        /// That of the keys that it sees.
        pub end: u32,
        pub max: f32,
        pub normaliser: f32,
        /// The weighted mean of its weights' gradients.
        pub mean: f32,
    }

    pub struct Pass<'a> {
        pub scores: Scores<'a>,
        /// By key head and row.
        pub summaries: &'a [Summary],
    }

    impl Pass<'_> {
        fn summary(&self, row: usize) -> Summary {
            let problem = self.scores.problem;
            self.summaries[problem.head() * problem.rows() + row.min(problem.rows() - 1)]
        }

        /// This launch's range of the other lines that meet any owned one from `first` to `last`.
        pub fn others(&self, of_keys: bool, [first, last]: [usize; 2]) -> [usize; 2] {
            let problem = self.scores.problem;
            // The last row sees the whole sequence.
            let length = self.summary(problem.rows() - 1).end as usize;
            // The first row whose range passes `key`.
            let reaching = |key: usize| {
                (key.min(length) + problem.queries).saturating_sub(length) * problem.group
            };
            problem.split_of(match (of_keys, problem.is_causal) {
                (false, _) => problem.keys_seen([first, last], length),
                (true, true) => [reaching(first), reaching(last + problem.window)],
                (true, false) => [0, problem.rows()],
            })
        }

        /// From the two dot products of an own line and another, the factors by which the other's
        /// vectors add to the own one's gradients: the first dot product's gradient, and the weight.
        /// From `end` on they are zeros.
        pub fn factors(
            &self,
            of_keys: bool,
            [own, other, end]: [usize; 3],
            [dot, grad]: [f32; 2],
        ) -> [f32; 2] {
            let (row, key) = if of_keys { (other, own) } else { (own, other) };
            let summary = self.summary(row);
            let Summary { max, normaliser, mean, .. } = summary;
            let row = Row { end: summary.end, ..self.scores.row(row, 0) };
            let (score, slope) =
                self.scores.score(dot, row, [key, if other < end { usize::MAX } else { 0 }]);
            // A driver that reorders the sums could put a score above the maximum.
            let weight = weight(if score > max { max } else { score }, max) * normaliser;
            // Past a sequence's length, a key may hold anything.
            [if weight == 0.0 { 0.0 } else { weight * (grad - mean) * slope }, weight]
        }
    }

    /// That of the queries alone, or those of the keys and of the values.
    pub struct Gradients<'a> {
        pub first: &'a mut [f32],
        pub second: Option<&'a mut [f32]>,
        pub dims: [usize; 2],
    }

    impl Gradients<'_> {
        /// Adds to one element of an owned line's first or second gradient. The first split begins it.
        pub fn add(
            &mut self,
            problem: Problem,
            [line, column]: [usize; 2],
            is_second: bool,
            sum: f32,
        ) {
            let (of_keys, dim) = (self.second.is_some(), self.dims[usize::from(is_second)]);
            let index =
                if of_keys { problem.head() * problem.keys + line } else { problem.result(line) };
            let add = |all: &mut [f32]| {
                if (line < problem.lines.first + problem.lines.len) & (column < dim) {
                    let at = index * dim + column;
                    all[at] = if problem.first_split == 0 { sum } else { all[at] + sum };
                }
            };
            if !is_second {
                add(self.first);
            } else if let Some(second) = self.second.as_deref_mut() {
                add(second);
            }
        }
    }
}

/// A row's mean is on the diagonal of a tile. It is summed as its weights' gradients will be, so the
/// two cancel exactly where one key has all the weight.
#[kernel(
    workgroup_size = S::THREADS,
    cpu = S::Y == 1,
    instances((S, R) = [(Registers<8, 8, 16>, 4), (Direct<1>, 4)])
)]
pub fn summarise_rows<S: Schedule, const R: usize>(
    scores: Scores,
    sequences: Sequences,
    y: Heads<Vector>,
    grad: Heads<Vector>,
    log_sum_exp: &[[f32; 2]],
    summaries: &mut [Summary],
) {
    let (problem, first) = (scores.problem, group_id().x * (R * S::Y));
    let y = Rows { heads: &y, start: y.start(problem.place()), first: 0, len: problem.rows() };
    let grad =
        Rows { heads: &grad, start: grad.start(problem.place()), first: 0, len: problem.rows() };
    let mut tile = Tile::<S, R, 4>::zeros([first, first]);
    tile.mma(&grad, &y.transposed());
    let mut means = [None; 4];
    #[unroll]
    for (values, row) in tile.values.into_iter().zip(tile.rows()) {
        means = from_fn(|j| if tile.columns()[j] == row { Some(values[j]) } else { means[j] });
    }
    for (mean, row) in means.into_iter().zip(tile.columns()) {
        if let Some(mean) = mean
            && row < problem.rows()
        {
            let [max, log_total] = log_sum_exp[problem.result(row)];
            // A row that saw no key has a total of 0, and any other at least 1.
            let normaliser = if log_total < -1.0 { 0.0 } else { (-log_total).exp() };
            let summary = Summary {
                end: problem.end(row, sequences.length(problem)) as u32,
                max,
                normaliser,
                mean,
            };
            summaries[problem.head() * problem.rows() + row] = summary;
        }
    }
}

/// An invocation has `R` own lines, by `OTHERS` other lines and by `WIDTH` values of the gradients.
#[kernel(
    workgroup_size = S::THREADS,
    cpu = false,
    beyond_default_limits,
    instances((S, R, OTHERS, WIDTH) = [
        (TensorCores<f16, 16, 32, 8, 64>, 2, 8, 8), (TensorCores<f16, 8, 16, 8, 32>, 4, 4, 8),
        (Registers<8, 16, 16>, 4, 4, 4), (Registers<8, 16, 16>, 4, 4, 8), (Direct<8>, 4, 4, 8),
    ])
)]
pub fn flash_attention_backward<
    S: Schedule,
    const R: usize,
    const OTHERS: usize,
    const WIDTH: usize,
>(
    #[specialize] of_keys: bool,
    pass: Pass,
    own: [Heads<Vector>; 2],
    others: [Heads<Vector>; 2],
    mut gradients: Gradients,
) {
    let problem = pass.scores.problem;
    let (first, place) = (problem.lines.first + group_id().x * (R * S::Y), problem.place());
    let len = problem.lines.first + problem.lines.len;
    let own: [Rows; 2] =
        from_fn(|n| Rows { heads: &own[n], start: own[n].start(place), first: 0, len });
    let origin = [first, problem.slice() * (WIDTH * S::X)];
    let (mut sums, mut second_sums) =
        (Tile::<S, R, WIDTH>::zeros(origin), Tile::<S, R, WIDTH>::zeros(origin));

    let [start, end] = pass.others(of_keys, [first, first + R * S::Y - 1]);
    for next in (start..end).step_by(OTHERS * S::X) {
        let rows = |n: usize| Rows {
            heads: &others[n],
            start: others[n].start(place),
            first: next,
            len: end - next,
        };
        let (mut dots, mut grads) =
            (Tile::<S, R, OTHERS>::zeros([first, 0]), Tile::<S, R, OTHERS>::zeros([first, 0]));
        dots.mma(&own[0], &rows(0).transposed());
        grads.mma(&own[1], &rows(1).transposed());
        let (lines, columns) = (dots.rows(), dots.columns());
        #[unroll]
        for n in 0..R * OTHERS {
            let (i, j) = (n / OTHERS, n % OTHERS);
            let products = [dots.values[i][j], grads.values[i][j]];
            [dots.values[i][j], grads.values[i][j]] =
                pass.factors(of_keys, [lines[i], next + columns[j], end], products);
        }
        sums.mma_tile(&dots, &rows(0));
        if of_keys {
            second_sums.mma_tile(&grads, &rows(1));
        }
    }

    sums.for_each(|sum, at| gradients.add(problem, at, false, sum));
    if of_keys {
        second_sums.for_each(|sum, at| gradients.add(problem, at, true, sum));
    }
}
