//! The product for GPUs: a workgroup stages slabs of both factors in shared memory.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::epilogue::Epilogue;
use super::{Factor, FactorLayout, Output, Spread, Tile, accumulate};

/// The invocations along each side of a workgroup.
#[device]
pub const SIDE: usize = 16;

/// The quads of four adjacent lines in a slab. The two slabs fill WebGPU's 16 KiB.
#[device]
const SLAB: usize = 512;

#[kernel(
    workgroup_size = [SIDE, SIDE],
    cpu = false,
    instances(
        (T, W, A_ACROSS, B_ACROSS) = [
            (f32, 1, false, false), (f16, 1, false, false), (bf16, 1, false, false),
            (f32, 4, false, false), (f16, 4, false, false), (bf16, 4, false, false),
            (f32, 4, false, true), (f16, 4, false, true), (bf16, 4, false, true),
            (f32, 4, true, true),
        ],
        (R, Q) = [(4, 1), (8, 2)],
    )
)]
pub fn staged<
    T: Float,
    const W: usize,
    const A_ACROSS: bool,
    const B_ACROSS: bool,
    const R: usize,
    const Q: usize,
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
    let tile = staged_tile::<T, W, A_ACROSS, B_ACROSS, R, Q>(layouts, a, b);
    epilogue.store(tile, output, [addend, bias, left, right], c);
}

/// Each invocation computes `R` rows by as many columns, in `Q` quads.
#[device]
pub fn staged_tile<
    T: Float,
    const W: usize,
    const A_ACROSS: bool,
    const B_ACROSS: bool,
    const R: usize,
    const Q: usize,
>(
    layouts: [FactorLayout; 2],
    a: &[[f32; W]],
    b: &[[T; W]],
) -> Tile<R, R> {
    let a = Factor::<f32, W, A_ACROSS>::new(a, layouts[0], group_id().z);
    let b = Factor::<T, W, B_ACROSS>::new(b, layouts[1], group_id().z);
    let a_slab: &mut [Vec4<f32>; SLAB] = shared();
    let b_slab: &mut [Vec4<f32>; SLAB] = shared();
    let (quads, depth) = (SIDE * Q, a.depth());
    let steps = SLAB / quads;
    let (row, column) = (group_id().x * SIDE * R, group_id().y * SIDE * R);

    // Half of the invocations fill each slab, with a block of 4 by 4 each. Eight neighbours take
    // adjacent quads, so their writes meet in no bank, and the next eight go on along the lines.
    let (fills_a, filler) = (local_index() < SLAB / 4, local_index() % (SLAB / 4));
    let (quad, step) = (filler / (2 * steps) * 8 + filler % 8, filler % (2 * steps) / 8 * 4);

    // An invocation's own quads lie a side apart, so that neighbours read adjacent ones.
    let row_quad = |q: usize| q * SIDE + local_id().y;
    let column_quad = |q: usize| q * SIDE + local_id().x;

    let mut tile = [[Vec4::ZERO; Q]; R];
    for first in (0..depth).step_by(steps) {
        let (at, inside) = (step * quads + quad, first + step < depth);
        if fills_a {
            fill(&mut a_slab[at..], quads, inside, || a.block(row + 4 * quad, first + step));
        } else {
            fill(&mut b_slab[at..], quads, inside, || b.block(column + 4 * quad, first + step));
        }
        barrier();
        // Four steps a round hide the loop's cost. More would only slow the driver's compiler.
        for round in 0..steps / 4 {
            #[unroll]
            for step in (0..4).map(|step| 4 * round + step) {
                let a: [Vec4<f32>; Q] = from_fn(|q| a_slab[step * quads + row_quad(q)]);
                let b = from_fn(|q| [b_slab[step * quads + column_quad(q)]]);
                accumulate(&mut tile, |i| [a[i / 4][i % 4]], b);
            }
        }
        barrier();
    }

    // Each row crosses a slab once more, so that neighbours store adjacent columns.
    let (line, lane) = (local_id().y * quads, local_id().x);
    let deal = |slab: &mut [Vec4<f32>; SLAB], own: [Vec4<f32>; Q]| {
        #[unroll]
        for (q, quad) in own.into_iter().enumerate() {
            slab[line + column_quad(q)] = quad;
        }
        barrier();
        from_fn(|j| slab[line + j * SIDE / 4 + lane / 4][lane % 4])
    };
    let sums = from_fn(|i| if i % 2 == 0 { deal(a_slab, tile[i]) } else { deal(b_slab, tile[i]) });
    let rows = Spread { first: row + 4 * row_quad(0), run: 4, gap: 4 * SIDE };
    Tile { sums, rows, columns: Spread::every(column + lane, SIDE) }
}

/// Writes a block to a slab, or zeros if it lies past the end of K.
#[device]
fn fill(slab: &mut [Vec4<f32>], quads: usize, inside: bool, read: impl Fn() -> [Vec4<f32>; 4]) {
    let block = if inside { read() } else { [Vec4::ZERO; 4] };
    #[unroll]
    for (step, quad) in block.into_iter().enumerate() {
        slab[step * quads] = quad;
    }
}
