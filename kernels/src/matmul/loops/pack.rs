//! Copying the operands into the forms in which `panels` reads them.

use std::array::from_fn;
use std::ops::Range;

use kernel_runtime::prelude::*;

use super::factor::{Factor, FactorLayout};
use crate::erased::Erased;
use crate::format::Format;
use crate::group::{lanes_in, transpose_squares};

/// The steps of K in an element of a packed operand. It is also the lanes that pack one.
#[device]
pub const STEPS: usize = 16;

/// The steps that a workgroup takes of columns that lie along K.
#[device]
const LONG_RUN: usize = 1024;

/// The place of the first step of this workgroup's first column. It has 16 columns.
#[device]
fn first_place(layout: FactorLayout, width: usize) -> usize {
    let column = (group_id().z * group_count().x + group_id().x) * STEPS;
    column / width * width * layout.depth.next_multiple_of(STEPS) + column % width
}

/// Widens 16 steps of 16 columns of B to `f32`.
#[kernel(workgroup_size = STEPS, instances(T = [f32, f16, bf16]))]
pub fn to_panels<T: Float>(layout: FactorLayout, width: usize, b: &[[T; 1]], panels: &mut [f32]) {
    let b = Factor::<T, 1, false>::new(b, layout, group_id().z);
    let (first, start) = (first_place(layout, width) + local_id().x, group_id().y * STEPS);
    for depth in (start..layout.depth.min(start + STEPS)).step_by(4) {
        #[unroll]
        for (step, value) in b.run(global_id().x, depth).into_iter().enumerate() {
            b.prefetch((group_id().x + 8) * STEPS, (depth + step) * layout.depth_stride);
            panels[first + (depth + step) * width] = value;
        }
    }
}

/// The same for a long run of columns that lie along K. They are loaded that way, and then turned.
#[kernel(workgroup_size = STEPS, instances(T = [f32, f16, bf16]))]
pub fn turn_to_panels<T: Float>(
    layout: FactorLayout,
    width: usize,
    b: &[[T; 1]],
    panels: &mut [f32],
) {
    let b = Factor::<T, 1, false>::new(b, layout, group_id().z);
    let (lanes, lane, start) = (lanes_in(STEPS), subgroup::lane(), group_id().y * LONG_RUN);
    let first = first_place(layout, width) + lane;
    for depth in (start..layout.depth.min(start + LONG_RUN)).step_by(STEPS) {
        let depth = depth + subgroup::id() * lanes;
        let step = (depth + lane).min(layout.depth - 1);
        let columns = from_fn(|j| {
            // Each column is too short a run for a processor to foresee.
            b.prefetch((group_id().x + 1) * STEPS + j, depth);
            b.element(group_id().x * STEPS + j, step)[0]
        });
        #[unroll]
        for (i, value) in transpose_squares(columns).into_iter().enumerate() {
            panels[first + (depth + i % lanes) * width + i / lanes * lanes] = value;
        }
    }
}

/// A workgroup copies a few elements of A: along a row if that is how A lies, and else of a few rows.
#[kernel(workgroup_size = STEPS, instances(T = [f32, f16, bf16]))]
pub fn to_rows<T: Float>(
    layout: FactorLayout,
    down: usize,
    along: usize,
    a: &[T],
    rows: &mut [f32],
) {
    let (elements, first) = (layout.depth.div_ceil(STEPS), group_id().z * layout.batch_stride);
    for row in group_id().y * down..layout.lines.min((group_id().y + 1) * down) {
        for element in group_id().x * along..elements.min((group_id().x + 1) * along) {
            let step = element * STEPS + local_id().x;
            rows[(group_id().z * layout.lines + row) * elements * STEPS + step] = a[first
                + row * layout.line_stride
                + step.min(layout.depth - 1) * layout.depth_stride]
                .to_f32();
        }
    }
}

/// Each of the matrices, as panels of `width` columns.
pub fn pack_panels<T: Float>(
    layout: FactorLayout,
    matrices: usize,
    width: usize,
    b: View<T>,
) -> Result<Buffer<f32>, Error> {
    let (device, columns) = (b.device(), layout.lines.next_multiple_of(width));
    let mut panels = device.empty(matrices * columns * layout.depth.next_multiple_of(STEPS))?;
    let grid = |run| Grid::threads([columns, layout.depth.div_ceil(run), matrices]);
    match layout.depth_stride {
        1 => turn_to_panels::launch::<T>(
            device,
            grid(LONG_RUN),
            layout,
            width,
            b.cast()?,
            &mut panels,
        ),
        _ => to_panels::launch::<T>(device, grid(STEPS), layout, width, b.cast()?, &mut panels),
    }?;
    Ok(panels)
}

/// The matrices with their rows in whole elements, and the layout of that.
#[inline]
pub fn pack_rows(
    layout: FactorLayout,
    matrices: usize,
    (a, span): (&Erased, Range<usize>),
) -> Result<(FactorLayout, Buffer<[f32; STEPS]>), Error> {
    let (line_stride, is_shared) = (layout.depth.div_ceil(STEPS), layout.batch_stride == 0);
    let (matrices, batch_stride) =
        if is_shared { (1, 0) } else { (matrices, layout.lines * line_stride) };
    let (format, a) = (a.format, a.typed::<u16>(span)?);
    let mut rows = a.device().empty(matrices * layout.lines * line_stride)?;
    let (down, along) = if layout.depth_stride == 1 { (4, 256) } else { (STEPS, 1) };
    let grid = Grid::groups([line_stride.div_ceil(along), layout.lines.div_ceil(down), matrices]);
    let (device, packed) = (a.device(), rows.view_mut().cast()?);
    match format {
        Format::F32 => to_rows::launch::<f32>(device, grid, layout, down, along, a.cast()?, packed),
        Format::F16 => to_rows::launch::<f16>(device, grid, layout, down, along, a.cast()?, packed),
        _ => to_rows::launch::<bf16>(device, grid, layout, down, along, a.cast()?, packed),
    }?;
    Ok((FactorLayout { batch_stride, line_stride, ..layout }, rows))
}
