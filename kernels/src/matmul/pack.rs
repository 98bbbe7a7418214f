//! Copying the factors into the forms in which `panels` reads them.

use kernel_runtime::prelude::*;

use super::{Factor, FactorLayout};

/// The steps of K in an element of a packed factor. It is also the lanes that pack one.
#[device]
pub const STEPS: usize = 16;

/// The steps that a workgroup takes of lines that lie along K. Of others, it takes [`STEPS`].
const LONG_RUN: usize = 1024;

/// Widens `run` steps of 16 columns of B to `f32`.
#[kernel(workgroup_size = STEPS, instances(T = [f32, f16, bf16], W = [1, 4]))]
pub fn to_panels<T: Float, const W: usize>(
    layout: FactorLayout,
    width: usize,
    run: usize,
    b: &[[T; W]],
    panels: &mut [f32],
) {
    let b = Factor::<T, W, false>::new(b, layout, group_id().z);
    let first = (group_id().z * group_count().x + group_id().x) * STEPS;
    let panel = &mut panels[first / width * width * layout.depth.next_multiple_of(STEPS)..];
    let (column, start) = (first % width + local_id().x, group_id().y * run);
    for depth in (start..layout.depth.min(start + run)).step_by(4) {
        #[unroll]
        for (step, value) in b.run(global_id().x, depth).into_iter().enumerate() {
            panel[(depth + step) * width + column] = value;
        }
    }
}

/// A workgroup copies one element of a few rows of A.
#[kernel(workgroup_size = STEPS)]
pub fn to_rows(layout: FactorLayout, a: &[f32], rows: &mut [f32]) {
    let (step, len) = (global_id().x, group_count().x * STEPS);
    let first =
        group_id().z * layout.batch_stride + step.min(layout.depth - 1) * layout.depth_stride;
    for row in group_id().y * STEPS..layout.lines.min((group_id().y + 1) * STEPS) {
        rows[(group_id().z * layout.lines + row) * len + step] =
            a[first + row * layout.line_stride];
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
    let run = if layout.depth_stride == 1 { LONG_RUN } else { STEPS };
    let grid = Grid::threads([columns, layout.depth.div_ceil(run), matrices]);
    match (layout.along_lines(), b.cast()) {
        (Some(layout), Ok(b)) => {
            to_panels::launch::<T, 4>(device, grid, layout, width, run, b, &mut panels)
        }
        _ => to_panels::launch::<T, 1>(device, grid, layout, width, run, b.cast()?, &mut panels),
    }?;
    Ok(panels)
}

/// The matrices with their rows in whole elements, and the layout of that.
pub fn pack_rows(
    layout: FactorLayout,
    matrices: usize,
    a: View<f32>,
) -> Result<(FactorLayout, Buffer<[f32; STEPS]>), Error> {
    let (line_stride, is_shared) = (layout.depth.div_ceil(STEPS), layout.batch_stride == 0);
    let (matrices, batch_stride) =
        if is_shared { (1, 0) } else { (matrices, layout.lines * line_stride) };
    let mut rows = a.device().empty(matrices * layout.lines * line_stride)?;
    let grid = Grid::groups([line_stride, layout.lines.div_ceil(STEPS), matrices]);
    to_rows::launch(a.device(), grid, layout, a, rows.view_mut().cast()?)?;
    Ok((FactorLayout { batch_stride, line_stride, ..layout }, rows))
}
