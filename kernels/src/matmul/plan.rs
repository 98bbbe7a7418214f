//! The launches that make up a matmul.

use kernel_runtime::prelude::*;

use super::launch::{Piece, Step};
use super::problem::{Budget, Problem};
use super::results::Results;
use super::table::{Loop, Shape, Sizes};
use crate::Precision;
use crate::erased::{Erased, ErasedMut};
use crate::variant::Table;

/// The rounding error of a running sum grows with its length. Up to this many terms it stays whole,
/// so that a model's usual layers take one launch.
pub const LONGEST_SUM: usize = 8192;

/// A longer sum is cut into sums of this many terms.
const CUT_SUM: usize = 2048;

pub type Launch<'a> = &'a dyn Fn(Step, Piece) -> Result<(), Error>;

pub struct Plan<'a> {
    pub table: &'static Table<Sizes, Shape>,
    pub operands: [&'a Erased<'a>; 2],
    pub precision: Precision,
    pub launch: Launch<'a>,
}

impl Plan<'_> {
    /// Writes the problem's results, with the variant that suits it.
    pub fn run(&self, problem: Problem, results: &mut Results) -> Result<(), Error> {
        let (formats, [left, right]) =
            (self.operands.map(|operand| operand.format), problem.layouts());
        let sizes = Sizes {
            batch: problem.batch.len,
            m: left.lines,
            n: right.lines,
            k: left.depth,
            formats,
            strides: [right.line_stride, right.depth_stride],
            precision: self.precision,
            has_norm: results.inputs.is_some_and(|inputs| inputs.built_in.eps.is_some()),
        };
        // A class of sizes is one of powers of two.
        let [a, b] = formats.map(|format| 1 << format as usize);
        let [left, right] = [left, right].map(|layout| 1 + usize::from(layout.depth_stride == 1));
        let class = [sizes.batch, sizes.m, sizes.k, sizes.n, a, b, left, right];
        let device = results.device;
        self.table.launch(device, (&sizes, &class), &mut |&shape| {
            // These are at least eight times as fast as the rest of their GPU.
            let is_fast = matches!(shape.main, Loop::TensorCores16 | Loop::TensorCores16Small);
            let mut budget = Budget::new(device, formats);
            budget.work = budget.work.saturating_mul(if is_fast { 8 } else { 1 });
            self.cut(problem, (shape, budget, sizes.has_norm), results)
        })
    }

    fn cut(
        &self,
        problem: Problem,
        how @ (shape, budget, has_norm): (Shape, Budget, bool),
        results: &mut Results,
    ) -> Result<(), Error> {
        let (depth, splits) =
            (problem.depth.len, if has_norm { 1 } else { splits(&problem, shape) });
        let steps = problem.longest_depth(budget).min(accurate_depth(depth, splits * shape.sums));
        let most = depth.div_ceil(steps) * splits;
        let partial_len = if most == 1 { 0 } else { most * problem.len() };
        let for_packing = || {
            problem
                .halves_to_pack(budget, steps)
                .filter(|_| matches!(shape.main, Loop::Panels | Loop::Integers))
        };
        if let Some(halves) = problem.halves(budget, steps, partial_len).or_else(for_packing) {
            return results.in_several(true, |results| {
                halves.into_iter().try_for_each(|half| self.cut(half, how, results))
            });
        }
        let (operands, multiply) = (self.operands, || Step::Multiply(shape.main));
        if most == 1 {
            return (self.launch)(multiply(), Piece { operands, problem, results });
        }

        let (device, mut count) = (results.device, 0);
        let mut partial_sums = device.empty::<f32>(partial_len)?;
        for part in problem.packed().along_k(steps) {
            let (part, first) = (part.split(splits, problem.len()), count * problem.len());
            count += part.splits();
            let y = ErasedMut::new(partial_sums.slice_mut(first..count * problem.len())?)?;
            let results = &mut Results { device, y, inputs: None, overwrites: false };
            (self.launch)(multiply(), Piece { operands, problem: part, results })?;
        }
        (self.launch)(
            Step::AddSplits(count, partial_sums.view()),
            Piece { operands, problem, results },
        )
    }
}

/// The ranges of K to compute side by side, because the output alone would not fill the device.
fn splits(problem: &Problem, Shape { tile, splits: [few, wanted, shortest], .. }: Shape) -> usize {
    let groups =
        problem.rows.len.div_ceil(tile[0]).saturating_mul(problem.columns.len.div_ceil(tile[1]));
    match problem.batch.len == 1 && groups < few {
        true => (wanted / groups).min(problem.depth.len / shortest).max(1),
        false => 1,
    }
}

/// The most of `depth` steps of K that one launch with so many running sums can add accurately.
fn accurate_depth(depth: usize, sums: usize) -> usize {
    if depth.div_ceil(sums) <= LONGEST_SUM {
        return depth;
    }
    // With more launches than each has steps, adding their results would lose more.
    1 << (CUT_SUM * sums).max(depth.isqrt()).ilog2()
}
