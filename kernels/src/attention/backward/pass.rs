//! What both passes of the backward kernels share.
//!
//! A *line* is a row, with its query and its result's gradient, or a key, with its value. For a row
//! and a key, the first two make the score, and the second two the gradient of its weight.

use kernel_runtime::prelude::*;

pub use on_device::{Heads, Pass, Summary};

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    use crate::attention::problem::{Problem, Row, weight};

    /// What the forward pass found out about a row.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Summary {
        pub max: f32,
        pub normaliser: f32,
        /// The weighted mean of its weights' gradients.
        pub mean: f32,
    }

    /// One launch, which goes through the other lines from `start` to `end`.
    #[derive(Clone, Copy)]
    pub struct Pass {
        pub problem: Problem,
        pub start: usize,
        pub end: usize,
    }

    #[derive(Clone, Copy)]
    pub struct Line {
        index: usize,
        /// Unused in a key.
        row: Row,
        /// The first quads of its two vectors.
        starts: [usize; 2],
    }

    /// The buffers of a pass that owns rows or, if `OF_KEYS`, keys.
    pub struct Heads<'a, const OF_KEYS: bool> {
        pub pass: Pass,
        pub q: &'a [Vec4<f32>],
        pub k: &'a [Vec4<f32>],
        pub v: &'a [Vec4<f32>],
        pub grad: &'a [Vec4<f32>],
        pub mask: &'a [f32],
        pub summaries: &'a [Summary],
    }

    impl<const OF_KEYS: bool> Heads<'_, OF_KEYS> {
        pub fn own(&self, index: usize) -> Line {
            self.line(OF_KEYS, index)
        }

        pub fn other(&self, index: usize) -> Line {
            self.line(!OF_KEYS, index)
        }

        pub fn own_quads(&self, line: Line, c: usize) -> [Vec4<f32>; 2] {
            self.quads(OF_KEYS, line, c)
        }

        pub fn other_quads(&self, line: Line, c: usize) -> [Vec4<f32>; 2] {
            self.quads(!OF_KEYS, line, c)
        }

        /// The range of the other lines that meet any owned one from `first` to `last`.
        pub fn others(&self, first: usize, last: usize) -> (usize, usize) {
            let Pass { problem, start, end } = self.pass;
            // The first row whose range passes `key`.
            let reaching =
                |key: usize| (key + problem.queries).saturating_sub(problem.keys) * problem.share;
            let (from, to) = match (OF_KEYS, problem.causal) {
                (false, _) => (problem.row(first).start, problem.row(last).end),
                (true, true) => {
                    (reaching(first), reaching(problem.keys.min(last + problem.window)))
                }
                (true, false) => (start, end),
            };
            (from.max(start), to.min(end))
        }

        /// From the two dot products of two lines, the factors by which the other's vectors add to
        /// the own line's gradients: the dot product's gradient, and the weight.
        pub fn factors(&self, own: Line, other: Line, [dot, grad]: [f32; 2]) -> [f32; 2] {
            let problem = self.pass.problem;
            let (row, key) = if OF_KEYS { (other.row, own.index) } else { (own.row, other.index) };
            let bias = if self.mask.is_empty() { 0.0 } else { problem.bias(self.mask, row, key) };
            let score = row.seen(key, dot * problem.log2_scale() + bias);
            let Summary { max, normaliser, mean } = self.summaries[row.result];
            // Rounding may put a score that is computed again above the maximum.
            let weight = weight(if score > max { max } else { score }, max) * normaliser;
            if other.index < self.pass.end {
                [weight * (grad - mean) * problem.scale, weight]
            } else {
                [0.0; 2]
            }
        }

        /// Adds one quad to an owned line's gradients, which the first launch begins.
        pub fn store(
            &self,
            (line, c): (Line, usize),
            sums: [Vec4<f32>; 2],
            first: &mut [Vec4<f32>],
            second: &mut [Vec4<f32>],
        ) {
            let Pass { problem, start, .. } = self.pass;
            let (place, count) = match OF_KEYS {
                true => (group_id().y * problem.keys + line.index, problem.keys),
                false => (line.row.result, problem.rows()),
            };
            if line.index < count && c < problem.quads {
                let at = place * problem.quads + c;
                first[at] = if start == 0 { sums[0] } else { first[at] + sums[0] };
                if OF_KEYS {
                    second[at] = if start == 0 { sums[1] } else { second[at] + sums[1] };
                }
            }
        }

        /// Past the last line, that one is read again.
        fn line(&self, is_key: bool, index: usize) -> Line {
            let problem = self.pass.problem;
            let (row, key) = (problem.row(index), index.min(problem.keys - 1));
            let starts = match is_key {
                true => [problem.k, problem.v]
                    .map(|strides| problem.head_in(strides) + key * strides.token),
                false => [row.query, row.result * problem.quads],
            };
            Line { index, row, starts }
        }

        fn quads(&self, is_key: bool, line: Line, c: usize) -> [Vec4<f32>; 2] {
            let [first, second] = line.starts.map(|start| start + c);
            if is_key {
                [self.k[first], self.v[second]]
            } else {
                [self.q[first], self.grad[second]]
            }
        }
    }
}
