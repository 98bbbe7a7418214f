//! The register tile: the outputs that one invocation owns, and keeps in registers until the end.

use kernel_runtime::prelude::*;

/// Where the products of a launch go.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub rows: usize,
    pub columns: usize,
    pub batch_stride: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

/// Adds `D` steps of K to a tile of `R` rows by `Q` quads of columns.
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

/// Writes the part of a tile that lies inside the output.
///
/// Its row `i` goes to `row(i)`, and its quad `q` to the four columns from `column(q)`.
#[device]
pub fn store<const R: usize, const Q: usize>(
    tile: [[Vec4<f32>; Q]; R],
    row: impl Fn(usize) -> usize,
    column: impl Fn(usize) -> usize,
    output: Output,
    c: &mut [f32],
) {
    // Unrolling this loop too would make the stores most of the shader.
    for j in 0..4 {
        #[unroll]
        for (i, sums) in tile.into_iter().enumerate() {
            #[unroll]
            for (q, quad) in sums.into_iter().enumerate() {
                let (row, column) = (row(i), column(q) + j);
                if row < output.rows && column < output.columns {
                    c[place(output, row, column)] = quad[j];
                }
            }
        }
    }
}

/// Where an output of this workgroup's matrix lies.
#[device]
pub fn place(output: Output, row: usize, column: usize) -> usize {
    group_id().z * output.batch_stride + row * output.row_stride + column * output.column_stride
}
