//! How a workgroup shares out a tile, and multiplies.

use kernel_runtime::device;

pub use on_device::{Schedule, Spread, add_outer, each_value, with_shared_tile};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::tile::load::{Block, Load, Words};

    /// The row or column indices that one invocation holds: runs of `run` adjacent indices, which begin at
    /// `first` and start `gap` apart.
    #[derive(Clone, Copy)]
    #[allow(missing_docs)]
    pub struct Spread {
        pub first: usize,
        pub run: usize,
        pub gap: usize,
    }

    impl Spread {
        /// The indices `first`, `first + gap`, `first + 2 * gap` and so on.
        pub fn every(first: usize, gap: usize) -> Self {
            Self { first, run: 1, gap }
        }

        /// The index of the invocation's `i`th row or column.
        pub fn at(self, i: usize) -> usize {
            self.first + self.offset(i)
        }

        /// The distance from the invocation's first row or column to its `i`th.
        pub fn offset(self, i: usize) -> usize {
            i / self.run * self.gap + i % self.run
        }
    }

    /// How a workgroup of `Y` by `X` invocations (threads) divides up a tile, loads operands and multiplies
    /// them.
    ///
    /// A kernel only needs the constants, because [`Tile`](crate::tile::Tile) calls the functions. In those
    /// functions `b` is transposed, so the rows of both operands run along K.
    pub trait Schedule: Sized {
        /// The number of invocations among which a tile's rows are divided.
        const Y: usize;
        /// The number of invocations among which a tile's columns are divided.
        const X: usize;
        /// The size of the workgroup.
        const THREADS: usize = Self::Y * Self::X;
        /// The length of each run of adjacent rows that an invocation holds.
        const ROW_RUN: usize = 1;
        /// The length of each run of adjacent columns that an invocation holds.
        const COLUMN_RUN: usize = 1;

        /// This invocation's linear index in the workgroup, with x varying fastest.
        fn index() -> usize {
            local_index()
        }

        /// The rows that this invocation holds in a tile whose first row is `first`.
        fn rows(first: usize) -> Spread {
            let first = first + Self::index() / Self::X * Self::ROW_RUN;
            Spread { first, run: Self::ROW_RUN, gap: Self::Y * Self::ROW_RUN }
        }

        /// The columns that this invocation holds in a tile whose first column is `first`.
        fn columns(first: usize) -> Spread {
            let first = first + Self::index() % Self::X * Self::COLUMN_RUN;
            Spread { first, run: Self::COLUMN_RUN, gap: Self::X * Self::COLUMN_RUN }
        }

        /// Adds `a·bᵀ` to `sums`, over the first `depth` values of K.
        fn mma<const R: usize, const C: usize>(
            sums: &mut [[f32; C]; R],
            a: &impl Load,
            b: &impl Load,
            depth: usize,
        );

        /// Adds `a·bᵀ` to `sums`, where operand A is a tile and `a` is this invocation's part of it.
        fn mma_tile<const R: usize, const C: usize, const K: usize>(
            sums: &mut [[f32; C]; R],
            a: [[f32; K]; R],
            b: &impl Load,
        ) {
            with_shared_tile::<Self, R, K, ()>(a, |a| Self::mma(sums, a, b, K * Self::X));
        }

        /// Reduces each row's value in `own` across all invocations that hold the same rows.
        fn across_row<const R: usize>(
            own: [f32; R],
            combine: impl Fn(f32, f32) -> f32,
        ) -> [f32; R] {
            // An odd stride keeps the rows in different banks.
            let (stride, y) = (Self::X | 1, Self::index() / Self::X);
            workgroup::with_shared(R * Self::Y * stride, |slots: &mut [f32]| {
                let start = |i: usize| (i * Self::Y + y) * stride;
                #[unroll]
                for (i, value) in own.into_iter().enumerate() {
                    slots[start(i) + Self::index() % Self::X] = value;
                }
                barrier();
                let mut all: [f32; R] = from_fn(|i| slots[start(i)]);
                for x in 1..Self::X {
                    all = from_fn(|i| combine(all[i], slots[start(i) + x]));
                }
                all
            })
        }
    }

    /// Calls `f` with each of an invocation's values and its `[row, column]`.
    ///
    /// The values move to the front in turn. An index would take them out of their registers, and
    /// unrolling would make `f` most of the shader.
    pub fn each_value<const R: usize, const C: usize>(
        mut values: [[f32; C]; R],
        [rows, columns]: [Spread; 2],
        mut f: impl FnMut(f32, [usize; 2]),
    ) {
        for i in 0..R {
            let mut row = values[0];
            for j in 0..C {
                f(row[0], [rows.at(i), columns.at(j)]);
                row = from_fn(|j| row[(j + 1).min(C - 1)]);
            }
            values = from_fn(|i| values[(i + 1).min(R - 1)]);
        }
    }

    /// Adds four steps of K to a row of sums. Each of `b` is a column's.
    pub fn add_outer<const C: usize>(sums: [f32; C], a: Vec4<f32>, b: [Vec4<f32>; C]) -> [f32; C] {
        let step = |sums: [f32; C], k: usize| from_fn(|j| a[k].mul_add(b[j][k], sums[j]));
        step(step(step(step(sums, 0), 1), 2), 3)
    }

    /// A tile that has crossed shared memory, to be an operand.
    pub struct SharedTile<'a> {
        values: &'a [f32],
        shape: [usize; 2],
        stride: usize,
    }

    /// Calls `work` with the tile of which `own` is this invocation's part.
    pub fn with_shared_tile<S: Schedule, const R: usize, const K: usize, T>(
        own: [[f32; K]; R],
        work: impl FnOnce(&SharedTile) -> T,
    ) -> T {
        let (shape, stride) = ([R * S::Y, K * S::X], K * S::X + 4);
        let (rows, columns) = (S::rows(0), S::columns(0));
        let first = rows.first * stride + columns.first;
        workgroup::with_shared(shape[0] * stride, |values: &mut [f32]| {
            #[unroll]
            for (i, row) in own.into_iter().enumerate() {
                #[unroll]
                for (j, value) in row.into_iter().enumerate() {
                    values[first + (rows.offset(i) * stride + columns.offset(j))] = value;
                }
            }
            barrier();
            work(&SharedTile { values, shape, stride })
        })
    }

    impl Load for SharedTile<'_> {
        fn shape(&self) -> [usize; 2] {
            self.shape
        }

        fn get(&self, [row, column]: [usize; 2]) -> f32 {
            // Read in fours like the rest, the memory can be one of vectors.
            self.block([row, column / 4 * 4])[0][column % 4]
        }

        // It is near, so nothing is read ahead.
        fn fetch(&self, _: [usize; 2]) -> Words {
            [Vec4::ZERO; 4]
        }

        fn decode(&self, _: Words, [row, column]: [usize; 2]) -> Block {
            let start = |i: usize| (row + i).min(self.shape[0] - 1) * self.stride + column;
            let read = |i: usize| Vec4::from_array(from_fn(|j| self.values[start(i) + j]));
            if column < self.shape[1] { from_fn(read) } else { [Vec4::ZERO; 4] }
        }

        // The schedule that narrows it has scaled it.
        fn fits_f16(&self) -> bool {
            true
        }
    }
}
