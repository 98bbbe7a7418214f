//! What becomes of a main loop's sums. The grid's z is the batch.

use kernel_runtime::device;

pub use on_device::{BuiltIn, Epilogue, MainLoop, Output};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::format::{Sink, Values};
    use crate::tile::{Spread, each_value};

    /// The operands of a matmul, and the loop along K that multiplies them.
    pub trait MainLoop {
        /// The size of a workgroup.
        const THREADS: usize;
        /// Whether it needs native code.
        const IS_FOR_CPU: bool;

        /// Computes this workgroup's sums, and has the epilogue store them.
        fn run<F: Fn(f32, [f32; N]) -> f32, const N: usize>(
            self,
            epilogue: &Epilogue<F, N>,
            output: &mut Output,
        );
    }

    /// Where the results go.
    pub struct Output<'a> {
        pub(crate) sink: Sink<'a>,
        pub(crate) shape: [usize; 2],
        pub(crate) strides: [usize; 3],
        /// Whether they are split-K partial sums, which skip the epilogue.
        pub(crate) is_partial: bool,
    }

    /// What the library's own epilogue does with its last two inputs.
    #[derive(Clone, Copy, Default)]
    pub struct BuiltIn {
        /// If so, they are `[M, rank]` and `[N, rank]`, and the sums gain their product.
        #[specialize]
        pub(crate) has_low_rank: bool,
        pub(crate) rank: usize,
        /// With this, the first of them is the weight of an RMS norm of A's rows.
        #[specialize]
        pub(crate) eps: Option<f32>,
        /// Their strides along the rank, or along K.
        pub(crate) steps: [usize; 2],
        /// With this, a result is only the sum times it, plus one of the first two inputs or neither.
        /// Those and the output are then `f32`, with their columns adjacent or, in an input, all the same.
        pub(crate) plain_scale: Option<f32>,
    }

    /// A function of the sums, with its other inputs. One that is absent counts as zero.
    pub struct Epilogue<'a, F, const N: usize> {
        pub(crate) finish: F,
        pub(crate) inputs: [Option<Values<'a>>; N],
        pub(crate) built_in: BuiltIn,
        pub(crate) is_standard: bool,
    }

    impl<F: Fn(f32, [f32; N]) -> f32, const N: usize> Epilogue<'_, F, N> {
        /// That of the RMS norm, if there is one.
        pub(crate) fn eps(&self) -> Option<f32> {
            if self.is_standard { self.built_in.eps } else { None }
        }

        /// Its weight at `k`.
        pub(crate) fn norm_weight(&self, k: usize) -> f32 {
            let weight = if self.is_standard { self.inputs[2] } else { None };
            weight.map_or(1.0, |weight| weight.at(k * self.built_in.steps[0]))
        }

        /// Finishes and stores those of an invocation's sums that lie inside the output.
        pub(crate) fn store<const R: usize, const C: usize>(
            &self,
            sums: [[f32; C]; R],
            places: [Spread; 2],
            output: &mut Output,
        ) {
            self.finish_each(self.with_low_rank(sums, places, output.shape), places, output);
        }

        /// The same on the CPU, for a workgroup of so many `lanes` whose tile starts at a row and a column.
        /// A driver folds the tests of each option, which here would cost as much as a short K.
        pub(crate) fn store_tile<const R: usize, const C: usize>(
            &self,
            sums: [[f32; C]; R],
            [row, column]: [usize; 2],
            lanes: usize,
            output: &mut Output,
        ) {
            let places = [Spread::every(row, 1), Spread::every(column + local_index(), lanes)];
            let (sums, [rows, columns]) =
                (self.with_low_rank(sums, places, output.shape), output.shape);
            let scale = if self.is_standard { self.built_in.plain_scale } else { None };
            let Some(scale) = scale.filter(|_| C == 1 || column + C * lanes <= columns) else {
                return self.finish_each(sums, places, output);
            };
            if C > 1 || column + local_index() < columns {
                for i in 0..R.min(rows - row) {
                    let start =
                        |strides: [usize; 3]| group_id().z * strides[0] + (row + i) * strides[1];
                    let mut values = sums[i].map(|sum| sum * scale);
                    #[unroll]
                    for n in 0..N.min(2) {
                        if let Some(input) = self.inputs[n] {
                            let first = input.first + start(input.strides);
                            let at = |place: usize| f32::from_bits(input.words[first + place]);
                            values = match input.strides[2] {
                                0 => values.map(|value| value + at(0)),
                                _ => from_fn(|j| values[j] + at(places[1].at(j))),
                            };
                        }
                    }
                    #[unroll]
                    for (j, value) in values.into_iter().enumerate() {
                        output.sink.singles[start(output.strides) + places[1].at(j)] = value;
                    }
                }
            }
        }

        fn with_low_rank<const R: usize, const C: usize>(
            &self,
            mut sums: [[f32; C]; R],
            [rows, columns]: [Spread; 2],
            shape: [usize; 2],
        ) -> [[f32; C]; R] {
            let batch = group_id().z;
            if self.is_standard
                && self.built_in.has_low_rank
                && let (Some(left), Some(right)) = (self.inputs[2], self.inputs[3])
            {
                let lefts: [usize; R] =
                    from_fn(|i| left.offset([batch, rows.at(i).min(shape[0] - 1), 0]));
                let rights: [usize; C] =
                    from_fn(|j| right.offset([batch, 0, columns.at(j).min(shape[1] - 1)]));
                for step in 0..self.built_in.rank {
                    let b = rights.map(|first| right.at(first + step * self.built_in.steps[1]));
                    sums = from_fn(|i| {
                        let a = left.at(lefts[i] + step * self.built_in.steps[0]);
                        from_fn(|j| a.mul_add(b[j], sums[i][j]))
                    });
                }
            }
            sums
        }

        fn finish_each<const R: usize, const C: usize>(
            &self,
            sums: [[f32; C]; R],
            places: [Spread; 2],
            output: &mut Output,
        ) {
            let (batch, shape, strides) = (group_id().z, output.shape, output.strides);
            each_value(sums, places, |sum, [row, column]| {
                if row < shape[0] && column < shape[1] {
                    let at = [batch, row, column];
                    let value = if output.is_partial { sum } else { self.apply(sum, at) };
                    let index = batch * strides[0] + row * strides[1] + column * strides[2];
                    output.sink.set(index, value);
                }
            });
        }

        fn apply(&self, sum: f32, at: [usize; 3]) -> f32 {
            let value = |n: usize| match self.inputs[n] {
                _ if self.is_standard && n >= 2 => 0.0,
                Some(input) => input.get(at),
                None => -0.0,
            };
            (self.finish)(sum, from_fn(value))
        }
    }
}
