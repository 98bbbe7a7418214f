//! The product of one row for the CPU and software drivers, where the rows of B lie along its columns.
//!
//! Reading B is all the work. A subgroup sweeps along a few of its rows at a time, which are long
//! streams of memory, and keeps its sums in the first-level cache.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::epilogue::{Epilogue, Target, launch_to};
use super::plan::Route;
use super::product::{B, Product};
use super::{Factor, FactorLayout, Output, Spread, Tile};
use crate::group::lanes_in;

#[device]
const LANES: usize = 16;

/// For each lane.
#[device]
const MOST_COLUMNS: usize = 256;

/// The rows of B that are read together, in fours.
#[device]
const RUNS: usize = 4;

#[kernel(workgroup_size = LANES, instances(T = [f32, f16, bf16]))]
pub fn sweep<T: Float>(
    layouts: [FactorLayout; 2],
    count: usize,
    a: &[[f32; 1]],
    b: &[[T; 1]],
    output: Output,
    epilogue: Epilogue,
    addend: &[f32],
    bias: &[f32],
    left: &[f32],
    right: &[f32],
    c: &mut [f32],
) {
    let a = Factor::<f32, 1, false>::new(a, layouts[0], group_id().z);
    let b = Factor::<T, 1, false>::new(b, layouts[1], group_id().z);
    let (row, team) = (group_id().x, group_id().y * subgroup::count() + subgroup::id());
    let column = |j: usize| (team * count + j) * lanes_in(LANES) + subgroup::lane();

    let mut sums = [0.0f32; MOST_COLUMNS];
    for depth in (0..a.depth()).step_by(4 * RUNS) {
        let factors: [[f32; 4]; RUNS] = from_fn(|run| a.run(row, depth + 4 * run));
        for j in 0..count {
            sums[j] = (0..RUNS).fold(sums[j], |sum, run| {
                let values = b.run(column(j), depth + 4 * run);
                (0..4).fold(sum, |sum, step| factors[run][step].mul_add(values[step], sum))
            });
        }
    }
    for j in 0..count {
        let (rows, columns) = (Spread::every(row, 1), Spread::every(column(j), 1));
        epilogue.store(
            Tile { sums: [[sums[j]]], rows, columns },
            output,
            [addend, bias, left, right],
            c,
        );
    }
}

/// Whether a product's rows are few enough to read B for each, and B lies the right way.
pub fn suits(product: &Product) -> bool {
    product.rows.len <= 2 && product.columns.strides[B] == 1
}

pub fn route(product: &Product) -> Route {
    Route { splits: Route::splits(product, groups(product)[0], [16, 128]), ..Route::DIRECT }
}

/// The workgroups along the columns, and the columns of each lane.
fn groups(product: &Product) -> [usize; 2] {
    let vectors = product.columns.len.div_ceil(LANES);
    let groups = vectors.div_ceil(MOST_COLUMNS);
    [groups, vectors.div_ceil(groups)]
}

pub fn launch<T: Float>(
    product: &Product,
    a: View<f32>,
    b: View<T>,
    target: Target,
) -> Result<(), Error> {
    let [groups, count] = groups(product);
    let grid = Grid::groups([product.rows.len, groups, product.matrices()]);
    launch_to!(target, sweep::<T>(grid, product.layouts(), count, a.cast()?, b.cast()?))
}
