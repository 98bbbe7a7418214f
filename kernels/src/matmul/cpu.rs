//! Which kernel suits a product on the CPU.

use kernel_runtime::prelude::*;

use super::custom::Custom;
use super::epilogue::Target;
use super::plan::Route;
use super::product::{B, Product};
use super::{FactorLayout, dots, panels, sweep};

/// With up to this many rows, reading B for every four of them costs less than packing it.
const FEW_ROWS: usize = 16;

/// The same for `sweep`, which reads B for each row.
const FEWEST_ROWS: usize = 2;

fn sweeps(product: &Product) -> bool {
    product.rows.len <= FEWEST_ROWS && product.columns.strides[B] == 1
}

pub fn route(product: &Product) -> Route {
    let groups = sweep::groups(product)[0];
    let splits = if sweeps(product) { Route::splits(product, groups, [16, 128]) } else { 1 };
    Route { splits, takes_custom: product.rows.len > FEW_ROWS, ..Route::DIRECT }
}

/// Each view is its factor's span.
pub fn launch<T: Float>(
    product: &Product,
    a: View<f32>,
    b: View<T>,
    target: Target,
    custom: Option<Custom>,
) -> Result<(), Error> {
    match (product.layouts().map(FactorLayout::along_lines), a.cast(), b.cast()) {
        _ if sweeps(product) => sweep::launch(product, a, b, target),
        ([Some(left), Some(right)], Ok(a), Ok(b)) if product.rows.len <= FEW_ROWS => {
            dots::launch::<T>(product, [left, right], a, b, target)
        }
        _ => panels::launch(product, a, b, target, custom),
    }
}
