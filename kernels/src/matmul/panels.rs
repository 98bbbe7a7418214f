//! The product for the CPU: B is first packed into *panels*, each a few vectors wide and K deep.
//!
//! A panel is read from start to end, and stays in a core's cache while the rows of A pass by.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::custom::{Custom, Launch, Stage};
use super::epilogue::{Epilogue, Target, launch_to};
use super::product::{A, B, Product};
use super::{Factor, FactorLayout, Output, Spread, Tile};

/// A workgroup packs this many columns, which divides a panel's width.
#[device]
const PACKED_COLUMNS: usize = 16;

/// And this many steps of K: a cache line of a narrow type.
#[device]
const PACKED_STEPS: usize = 32;

#[device]
const ROWS: usize = 6;

/// The most values that are packed at a time, unless one panel has more.
const MOST_PACKED: usize = 1 << 20;

/// Widens B to `f32`, and pads its depth with zeros to a multiple of 4.
#[kernel(workgroup_size = PACKED_COLUMNS, instances(T = [f32, f16, bf16], W = [1, 4]))]
pub fn pack<T: Float, const W: usize>(
    layout: FactorLayout,
    width: usize,
    b: &[[T; W]],
    panels: &mut [f32],
) {
    let b = Factor::<T, W, false>::new(b, layout, group_id().z);
    let first = (group_id().z * group_count().x + group_id().x) * PACKED_COLUMNS;
    let panel = &mut panels[first / width * width * layout.depth.next_multiple_of(4)..];
    let (column, start) = (first % width + local_id().x, group_id().y * PACKED_STEPS);
    for depth in (start..layout.depth.min(start + PACKED_STEPS)).step_by(4) {
        #[unroll]
        for (step, value) in b.run(global_id().x, depth).into_iter().enumerate() {
            panel[(depth + step) * width + column] = value;
        }
    }
}

#[kernel(workgroup_size = LANES, instances(W = [1, 4], (LANES, V) = [(16, 4), (8, 2)]))]
pub fn multiply_panels<const W: usize, const LANES: usize, const V: usize>(
    layout: FactorLayout,
    a: &[[f32; W]],
    panels: &[[[[f32; LANES]; V]; 4]],
    output: Output,
    epilogue: Epilogue,
    addend: &[f32],
    bias: &[f32],
    left: &[f32],
    right: &[f32],
    c: &mut [f32],
) {
    epilogue.store(panels_tile(layout, a, panels), output, [addend, bias, left, right], c);
}

/// A workgroup computes six rows by `V` vectors of columns, which fills the registers.
#[device]
pub fn panels_tile<const W: usize, const LANES: usize, const V: usize>(
    layout: FactorLayout,
    a: &[[f32; W]],
    panels: &[[[[f32; LANES]; V]; 4]],
) -> Tile<ROWS, V> {
    let a = Factor::<f32, W, false>::new(a, layout, group_id().z);
    let rounds = layout.depth.div_ceil(4);
    let panel = &panels[(group_id().z * group_count().y + group_id().y) * rounds..][..rounds];
    let (row, lane) = (group_id().x * ROWS, local_id().x);

    let mut tile = [[0.0f32; V]; ROWS];
    for (round, steps) in panel.iter().enumerate() {
        // Not unrolled, which keeps the optimiser from loading for later steps and spilling the tile.
        for (step, vectors) in steps.iter().enumerate().take(layout.depth - 4 * round) {
            let b: [f32; V] = from_fn(|v| vectors[v][lane]);
            tile = from_fn(|i| {
                let a = a.step(row + i, 4 * round, step);
                from_fn(|v| a.mul_add(b[v], tile[i][v]))
            });
        }
    }
    let columns = Spread::every(group_id().y * V * LANES + lane, LANES);
    Tile { sums: tile, rows: Spread::every(row, 1), columns }
}

/// Each view is its factor's span. With `custom`, A must lie in quads.
pub fn launch<T: Float>(
    product: &Product,
    a: View<f32>,
    b: View<T>,
    target: Target,
    custom: Option<Custom>,
) -> Result<(), Error> {
    // The level with 16 lanes has 32 registers, and the one with 8 has 16.
    match a.device().info().subgroup_size == Some(16..=16) {
        true => in_parts::<T, 16, 4>(product, a, b, target, custom),
        false => in_parts::<T, 8, 2>(product, a, b, target, custom),
    }
}

fn in_parts<T: Float, const LANES: usize, const V: usize>(
    product: &Product,
    a: View<f32>,
    b: View<T>,
    mut target: Target,
    custom: Option<Custom>,
) -> Result<(), Error> {
    let (device, width, depth) = (a.device(), LANES * V, product.depth.len.next_multiple_of(4));
    let most_panels = (MOST_PACKED / (width * depth)).max(1);
    let most_matrices = (most_panels / product.columns.len.div_ceil(width)).max(1);
    for part in product.parts(most_matrices, most_panels * width) {
        let (a, b) = (a.slice(part.span(A))?, b.slice(part.span(B))?);
        let ([left, right], output, batch) = (part.layouts(), part.output(), part.batch.len);
        let panel_count = output.columns.div_ceil(width);

        let mut panels = device.empty(batch * panel_count * width * depth)?;
        let grid = Grid::threads([panel_count * width, depth.div_ceil(PACKED_STEPS), batch]);
        match (right.along_lines(), b.cast()) {
            (Some(right), Ok(b)) => {
                pack::launch::<T, 4>(device, grid, right, width, b, &mut panels)?
            }
            _ => pack::launch::<T, 1>(device, grid, right, width, b.cast()?, &mut panels)?,
        }

        let (panels, target) = (panels.view(), target.part(&part)?);
        let grid = Grid::groups([output.rows.div_ceil(ROWS), panel_count, batch]);
        match (left.along_lines(), a.cast(), custom) {
            (Some(layout), Ok(a), Some(custom)) => custom(Launch::new(
                Stage::Panels { lanes: LANES, layout, a, panels },
                grid,
                target,
            )?),
            (Some(left), Ok(a), None) => {
                launch_to!(target, multiply_panels::<4, LANES, V>(grid, left, a, panels.cast()?))
            }
            _ => launch_to!(
                target,
                multiply_panels::<1, LANES, V>(grid, left, a.cast()?, panels.cast()?)
            ),
        }?;
    }
    Ok(())
}
