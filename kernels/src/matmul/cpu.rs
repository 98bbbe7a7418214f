//! Which kernel suits a product on the CPU.

use kernel_runtime::prelude::*;

use super::custom::Custom;
use super::epilogue::Target;
use super::product::{A, Product};
use super::{FactorLayout, dots, panels};

/// With up to this many rows, reading B for every four of them costs less than packing it.
const FEW_ROWS: usize = 16;

/// Whether `panels` takes the product, and reads A in quads.
pub fn takes_custom(product: &Product, a: View<f32>) -> bool {
    let is_aligned = a.slice(product.span(A)).is_ok_and(|a| a.cast::<[f32; 4]>().is_ok());
    product.rows.len > FEW_ROWS && product.layouts()[0].along_lines().is_some() && is_aligned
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
        ([Some(left), Some(right)], Ok(a), Ok(b)) if product.rows.len <= FEW_ROWS => {
            dots::launch::<T>(product, [left, right], a, b, target)
        }
        _ => panels::launch(product, a, b, target, custom),
    }
}
