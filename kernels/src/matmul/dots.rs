//! The product of few rows for the CPU, where reading B is all the work: a subgroup divides K.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::factor::{Factor, Layout};
use super::product::Product;
use super::tile::{Output, accumulate, place};

#[device]
const GROUP: usize = 16;

/// A subgroup computes `R` rows by four columns.
#[kernel(workgroup_size = GROUP, instances(T = [f32, f16, bf16], R = [1, 4]))]
fn dots<T: Float, const R: usize>(
    layouts: [Layout; 2],
    output: Output,
    a: &[[f32; 4]],
    b: &[[T; 4]],
    c: &mut [f32],
) {
    let a = Factor::<f32, 4, false>::new(a, layouts[0]);
    let b = Factor::<T, 4, false>::new(b, layouts[1]);
    // Far apart, the columns are four long streams of memory, which a prefetcher can follow.
    let (row, quarter) = (group_id().x * R, output.columns.div_ceil(4));
    let first = group_id().y * subgroup::count() + subgroup::id();
    let column = |j: usize| first + j * quarter;

    let mut tile = [[Vec4::ZERO]; R];
    for index in (subgroup::lane()..layouts[0].depth / 4).step_by(subgroup::size()) {
        let quads: [[f32; 4]; 4] = from_fn(|j| b.quad(column(j), index));
        let steps = from_fn(|step| quads.map(|quad| quad[step]).into());
        accumulate(&mut tile, |i| a.quad(row + i, index), [steps]);
    }
    let tile = tile.map(|[quad]| quad.map(subgroup::sum).to_array());
    #[unroll]
    for (i, sums) in tile.into_iter().enumerate() {
        #[unroll]
        for (j, sum) in sums.into_iter().enumerate() {
            let exists = first < quarter && row + i < output.rows && column(j) < output.columns;
            if exists && subgroup::lane() == 0 {
                c[place(output, row + i, column(j))] = sum;
            }
        }
    }
}

pub fn launch<T: Float>(
    product: &Product,
    layouts: [Layout; 2],
    a: View<[f32; 4]>,
    b: View<[T; 4]>,
    c: ViewMut<f32>,
) -> Result<(), Error> {
    let (device, output) = (a.device(), product.output());
    let lanes = device.info().subgroup_size.as_ref().map_or(GROUP, |size| *size.end() as usize);
    let columns = 4 * GROUP.div_ceil(lanes);
    let grid = |rows| {
        Grid::groups([
            output.rows.div_ceil(rows),
            output.columns.div_ceil(columns),
            product.batch.len,
        ])
    };
    match output.rows {
        1 => dots::launch::<T, 1>(device, grid(1), layouts, output, a, b, c),
        _ => dots::launch::<T, 4>(device, grid(4), layouts, output, a, b, c),
    }
}
