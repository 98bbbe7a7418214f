//! The product for software drivers: large register tiles, read straight from the buffers.
//!
//! Such a driver runs a subgroup as the lanes of a CPU's vectors. A barrier is a switch between
//! coroutines, and a load is a slow gather unless all lanes share its address. So there is no
//! shared memory here, and the lanes of a workgroup share their rows and differ in their columns.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::factor::{Factor, Layout};
use super::tile::{Output, accumulate, store};

/// Each of `LANES` invocations computes `R` rows by `Q` quads of columns. With one row, this is a GEMV.
///
/// With `SHARE`, each lane loads different rows of A and hands them round, which is faster than
/// all of them loading every row. The workgroup must then be exactly one subgroup.
#[kernel(
    workgroup_size = LANES,
    cpu = false,
    instances(
        (T, W, ACROSS) = [
            (f32, 1, false), (f16, 1, false), (bf16, 1, false),
            (f32, 4, false), (f16, 4, false), (bf16, 4, false), (f32, 4, true),
        ],
        (R, Q, LANES, SHARE) = [(1, 1, 16, false), (8, 1, 16, false), (32, 2, 8, true)],
    )
)]
pub fn direct<
    T: Float,
    const W: usize,
    const ACROSS: bool,
    const R: usize,
    const Q: usize,
    const LANES: usize,
    const SHARE: bool,
>(
    layouts: [Layout; 2],
    output: Output,
    a: &[[f32; W]],
    b: &[[T; W]],
    c: &mut [f32],
) {
    let a = Factor::<f32, W, false>::new(a, layouts[0]);
    let b = Factor::<T, W, ACROSS>::new(b, layouts[1]);
    let (row, column) = (group_id().x * R, (group_id().y * LANES + local_id().x) * 4 * Q);

    let mut tile = [[Vec4::ZERO; Q]; R];
    for depth in (0..layouts[0].depth).step_by(4) {
        let block = from_fn(|q| b.block(column + 4 * q, depth));
        if SHARE {
            let mine: [[f32; 4]; 4] = from_fn(|i| a.run(row + i * LANES + local_id().x, depth));
            let shared = |i: usize| mine[i / LANES].map(|a| subgroup::broadcast(a, i % LANES));
            accumulate(&mut tile, shared, block);
        } else {
            accumulate(&mut tile, |i| a.run(row + i, depth), block);
        }
    }
    store(tile, |i| row + i, |q| column + 4 * q, output, c);
}
