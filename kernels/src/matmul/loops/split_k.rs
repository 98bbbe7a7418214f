//! The last launch of a matmul whose K was split: it adds up the partial sums.

use kernel_runtime::device;

pub use on_device::{ROWS, SplitK};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::matmul::loops::epilogue::{Epilogue, MainLoop, Output};
    use crate::tile::Spread;

    /// An invocation's, of one column.
    pub const ROWS: usize = 4;

    /// So many are added at a time, since a long running sum loses accuracy.
    const RUN: usize = 64;

    /// `partial_sums` is `[splits, batch, rows, columns]`.
    pub struct SplitK<'a> {
        pub(crate) partial_sums: &'a [f32],
        pub(crate) splits: usize,
        pub(crate) batch: usize,
    }

    impl MainLoop for SplitK<'_> {
        const THREADS: usize = 64;
        const IS_FOR_CPU: bool = true;

        fn run<F: Fn(f32, [f32; N]) -> f32, const N: usize>(
            self,
            epilogue: &Epilogue<F, N>,
            output: &mut Output,
        ) {
            let ([rows, columns], row, column) = (output.shape, group_id().y * ROWS, global_id().x);
            let read = |split: usize, i: usize| {
                let row = (split * self.batch + group_id().z) * rows + (row + i).min(rows - 1);
                self.partial_sums[row * columns + column.min(columns - 1)]
            };
            let mut sums = [[0.0f32]; ROWS];
            for first in (0..self.splits).step_by(RUN) {
                let mut run = [0.0f32; ROWS];
                for split in first..self.splits.min(first + RUN) {
                    run = from_fn(|i| run[i] + read(split, i));
                }
                sums = from_fn(|i| [sums[i][0] + run[i]]);
            }
            epilogue.store(sums, [Spread::every(row, 1), Spread::every(column, 1)], output);
        }
    }
}
