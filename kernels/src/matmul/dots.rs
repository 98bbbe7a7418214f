//! The product of few rows for the CPU, where reading B is all the work: a subgroup divides K.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::epilogue::{Epilogue, Target, launch_to};
use super::product::Product;
use super::{Factor, FactorLayout, Output, Spread, Tile, accumulate};
use crate::group::{lanes_in, subgroups_in};

#[device]
const GROUP: usize = 16;

/// A subgroup computes `R` rows by four columns.
#[kernel(workgroup_size = GROUP, instances(T = [f32, f16, bf16], R = [1, 4]))]
pub fn dots<T: Float, const R: usize>(
    layouts: [FactorLayout; 2],
    a: &[[f32; 4]],
    b: &[[T; 4]],
    output: Output,
    epilogue: Epilogue,
    addend: &[f32],
    bias: &[f32],
    left: &[f32],
    right: &[f32],
    c: &mut [f32],
) {
    let a = Factor::<f32, 4, false>::new(a, layouts[0], group_id().z);
    let b = Factor::<T, 4, false>::new(b, layouts[1], group_id().z);
    // Far apart, the columns are four long streams of memory, which a prefetcher can follow.
    let (row, quarter) = (group_id().x * R, output.columns.div_ceil(4));
    let first = group_id().y * subgroup::count() + subgroup::id();
    let columns = Spread::every(first, quarter);

    let mut tile = [[Vec4::ZERO]; R];
    for index in (subgroup::lane()..a.depth() / 4).step_by(lanes_in(GROUP)) {
        let quads: [[f32; 4]; 4] = from_fn(|j| b.quad(columns.at(j), index));
        let steps = from_fn(|step| quads.map(|quad| quad[step]).into());
        accumulate(&mut tile, |i| a.quad(row + i, index), [steps]);
    }
    let sums = tile.map(|[quad]| quad.map(subgroup::sum).to_array());
    if first < quarter && subgroup::lane() == 0 {
        let tile = Tile { sums, rows: Spread::every(row, 1), columns };
        epilogue.store(tile, output, [addend, bias, left, right], c);
    }
}

pub fn launch<T: Float>(
    product: &Product,
    layouts: [FactorLayout; 2],
    a: View<[f32; 4]>,
    b: View<[T; 4]>,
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
    match output.rows {
        1 => launch_to!(target, dots::<T, 1>(grid(1), layouts, a, b)),
        _ => launch_to!(target, dots::<T, 4>(grid(4), layouts, a, b)),
    }
}
