//! The product of few rows for the CPU, where reading B is all the work: a subgroup divides K.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::epilogue::{Epilogue, Target, launch_to};
use super::product::Product;
use super::{Factor, FactorLayout, Output, Spread, Tile, accumulate};
use crate::group::{lanes_in, subgroups_in};

#[device]
const GROUP: usize = 16;

/// A subgroup computes `R` rows by four columns. A lane reads `W` values at a time, which saves
/// bounds checks but takes shuffles.
#[kernel(workgroup_size = GROUP, instances(T = [f32, f16, bf16], (R, W) = [(1, 4), (4, 1)]))]
pub fn dots<T: Float, const R: usize, const W: usize>(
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
    let b = Factor::<T, W, false>::new(b, layouts[1], group_id().z);
    // Far apart, the columns are four long streams of memory, which a prefetcher can follow.
    let (row, quarter) = (group_id().x * R, output.columns.div_ceil(4));
    let first = group_id().y * subgroup::count() + subgroup::id();
    let columns = Spread::every(first, quarter);

    let mut tile = [[Vec4::ZERO]; R];
    let mut add = |index: usize| {
        let values: [[f32; W]; 4] = from_fn(|j| b.element(columns.at(j), index));
        let steps = from_fn(|step| values.map(|values| values[step]).into());
        accumulate(&mut tile, |i| a.element(row + i, index), [steps]);
    };
    // The rounds that all lanes take need no masks.
    let (lanes, len) = (lanes_in(GROUP), a.depth() / W);
    for round in 0..len / lanes {
        add(round * lanes + subgroup::lane());
    }
    if subgroup::lane() < len % lanes {
        add(len - len % lanes + subgroup::lane());
    }
    let sums = tile.map(|[quad]| quad.map(subgroup::sum).to_array());
    if first < quarter && subgroup::lane() == 0 {
        let tile = Tile { sums, rows: Spread::every(row, 1), columns };
        epilogue.store(tile, output, [addend, bias, left, right], c);
    }
}

/// Whether both factors lie along K.
pub fn can_read(product: &Product) -> bool {
    product.layouts().iter().all(|layout| layout.depth_stride == 1)
}

pub fn launch<T: Float>(
    product: &Product,
    a: View<f32>,
    b: View<T>,
    target: Target,
) -> Result<(), Error> {
    let (device, output) = (a.device(), target.output);
    let columns = 4 * subgroups_in(GROUP, device);
    let grid = |rows| {
        Grid::groups([
            output.rows.div_ceil(rows),
            output.columns.div_ceil(columns),
            product.batch.len,
        ])
    };
    let layouts = product.layouts();
    match (output.rows, layouts.map(FactorLayout::along_lines), a.cast(), b.cast()) {
        (1, [Some(left), Some(right)], Ok(a), Ok(b)) => {
            launch_to!(target, dots::<T, 1, 4>(grid(1), [left, right], a, b))
        }
        _ => launch_to!(target, dots::<T, 4, 1>(grid(4), layouts, a.cast()?, b.cast()?)),
    }
}
