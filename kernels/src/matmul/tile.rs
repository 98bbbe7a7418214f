//! The register tile: the outputs that one invocation owns, and keeps in registers until the end.

use kernel_runtime::prelude::*;

pub use on_device::{Output, Spread, Strides, Tile};

/// Adds `D` steps of K to a tile of `R` rows by `Q` quads of columns, which stays in registers.
///
/// `a(i)` gives those steps of row `i`, and `b[q]` those of quad `q`.
#[device]
pub fn accumulate<const R: usize, const Q: usize, const D: usize>(
    tile: &mut [[Vec4<f32>; Q]; R],
    a: impl Fn(usize) -> [f32; D],
    b: [[Vec4<f32>; D]; Q],
) {
    #[unroll]
    for (i, sums) in tile.iter_mut().enumerate() {
        #[unroll]
        for (step, a) in a(i).map(Vec4::splat).into_iter().enumerate() {
            *sums = std::array::from_fn(|q| a.mul_add(b[q][step], sums[q]));
        }
    }
}

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    /// Of a tensor that has a value for each output. The grid's z is the batch.
    #[derive(Clone, Copy, Debug)]
    pub struct Strides {
        pub(crate) batch: usize,
        pub(crate) row: usize,
        pub(crate) column: usize,
    }

    impl Strides {
        /// The place of the value for one output.
        pub fn at(self, row: usize, column: usize) -> usize {
            group_id().z * self.batch + row * self.row + column * self.column
        }
    }

    /// Where the results of a launch go, and where its epilogue's other inputs lie.
    #[derive(Clone, Copy, Debug)]
    pub struct Output {
        pub(crate) rows: usize,
        pub(crate) columns: usize,
        pub(crate) strides: Strides,
        pub(crate) extras: [Strides; 4],
    }

    /// The rows or the columns of a tile: runs of adjacent ones, which start `gap` apart.
    #[derive(Clone, Copy)]
    pub struct Spread {
        pub first: usize,
        pub run: usize,
        pub gap: usize,
    }

    impl Spread {
        pub fn every(first: usize, gap: usize) -> Self {
            Self { first, run: 1, gap }
        }

        pub fn at(self, i: usize) -> usize {
            self.first + i / self.run * self.gap + i % self.run
        }
    }

    /// Finished sums, of which some may lie outside the output.
    pub struct Tile<const R: usize, const C: usize> {
        pub(crate) sums: [[f32; C]; R],
        pub(crate) rows: Spread,
        pub(crate) columns: Spread,
    }

    impl<const R: usize, const C: usize> Tile<R, C> {
        pub(crate) fn of_quads<const Q: usize>(
            quads: [[Vec4<f32>; Q]; R],
            rows: Spread,
            columns: Spread,
        ) -> Self {
            Self { sums: quads.map(|row| from_fn(|j| row[j / 4][j % 4])), rows, columns }
        }

        /// Stores `finish(sum, values)`, where `values` are those of `extras` for the same output.
        pub fn store_with<T: Float, const N: usize>(
            self,
            output: Output,
            extras: [&[f32]; N],
            c: &mut [T],
            finish: impl Fn(f32, [f32; N]) -> f32,
        ) {
            self.store(output, c, |sum, row, column| {
                finish(sum, from_fn(|n| extras[n][output.extras[n].at(row, column)]))
            });
        }

        /// Stores `finish(sum, row, column)` for each sum that lies inside the output.
        pub(crate) fn store<T: Float>(
            mut self,
            output: Output,
            c: &mut [T],
            finish: impl Fn(f32, usize, usize) -> f32,
        ) {
            for i in 0..R {
                let row = self.rows.at(i);
                if row >= output.rows {
                    break;
                }
                #[unroll]
                for (j, sum) in self.sums[0].into_iter().enumerate() {
                    let column = self.columns.at(j);
                    if column < output.columns {
                        c[output.strides.at(row, column)] = T::from_f32(finish(sum, row, column));
                    }
                }
                // The rows move up. An index would take the tile out of its registers, and
                // unrolling would make `finish` most of the shader.
                self.sums = from_fn(|i| self.sums[(i + 1).min(R - 1)]);
            }
        }
    }
}
