//! The product for software drivers: large register tiles, read straight from the buffers.
//!
//! Such a driver runs a subgroup as the lanes of a CPU's vectors. A barrier is a switch between
//! coroutines, and a load is a slow gather unless all lanes share its address. So there is no
//! shared memory here, and the lanes of a workgroup share their rows and differ in their columns.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::epilogue::Epilogue;
use super::{Factor, FactorLayout, Output, Spread, Tile, accumulate};

/// Each of `LANES` invocations computes `R` rows by `C` columns, in `Q` quads. With one row,
/// this is a GEMV.
///
/// With more rows than lanes, each lane loads different rows of A and hands them round, which is
/// faster than all of them loading every row. The workgroup must then be exactly one subgroup.
#[kernel(
    workgroup_size = LANES,
    cpu = false,
    instances(
        (T, W, ACROSS) = [
            (f32, 1, false), (f16, 1, false), (bf16, 1, false),
            (f32, 4, false), (f16, 4, false), (bf16, 4, false),
            (f32, 4, true), (f16, 4, true), (bf16, 4, true),
        ],
        (R, Q, C, LANES) = [(1, 1, 4, 16), (8, 1, 4, 16), (32, 2, 8, 8)],
    )
)]
pub fn direct<
    T: Float,
    const W: usize,
    const ACROSS: bool,
    const R: usize,
    const Q: usize,
    const C: usize,
    const LANES: usize,
>(
    layouts: [FactorLayout; 2],
    a: &[[f32; W]],
    b: &[[T; W]],
    output: Output,
    epilogue: Epilogue,
    addend: &[f32],
    bias: &[f32],
    left: &[f32],
    right: &[f32],
    c: &mut [f32],
) {
    let a = Factor::<f32, W, false>::new(a, layouts[0], group_id().z);
    let b = Factor::<T, W, ACROSS>::new(b, layouts[1], group_id().z);
    let (row, column) = (group_id().x * R, (group_id().y * LANES + local_id().x) * C);

    let mut tile = [[Vec4::ZERO; Q]; R];
    for depth in (0..a.depth()).step_by(4) {
        let block = from_fn(|q| b.block(column + 4 * q, depth));
        if R > LANES {
            let mine: [[f32; 4]; 4] = from_fn(|i| a.run(row + i * LANES + local_id().x, depth));
            let shared = |i: usize| mine[i / LANES].map(|a| subgroup::broadcast(a, i % LANES));
            accumulate(&mut tile, shared, block);
        } else {
            accumulate(&mut tile, |i| a.run(row + i, depth), block);
        }
    }
    let tile = Tile::<R, C>::of_quads(tile, Spread::every(row, 1), Spread::every(column, 1));
    epilogue.store(tile, output, [addend, bias, left, right], c);
}
