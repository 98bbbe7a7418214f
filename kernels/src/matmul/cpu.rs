//! Which kernel suits a product on the CPU.

use kernel_runtime::DeviceValue;
use kernel_runtime::prelude::*;

use super::factor::Layout;
use super::product::Product;
use super::{dots, panels};

/// With up to this many rows, reading B for every four of them costs less than packing it.
const FEW_ROWS: usize = 16;

/// Each view is its operand's span.
pub fn launch<T: Float>(
    product: &Product,
    a: View<f32>,
    b: View<T>,
    c: ViewMut<f32>,
) -> Result<(), Error> {
    match T::DEVICE_ID {
        f16::DEVICE_ID => with_f16(product, a, b.cast()?, c),
        bf16::DEVICE_ID => with_bf16(product, a, b.cast()?, c),
        _ => with_f32(product, a, b.cast()?, c),
    }
}

/// Functions that are not generic, so that the kernels are compiled once, with this crate's
/// optimisation level, and not in each crate that calls.
macro_rules! compiled_here {
    ($($name:ident: $ty:ty),*) => {$(
        #[inline(never)]
        fn $name(product: &Product, a: View<f32>, b: View<$ty>, c: ViewMut<f32>) -> Result<(), Error> {
            choose(product, a, b, c)
        }
    )*};
}

compiled_here!(with_f32: f32, with_f16: f16, with_bf16: bf16);

fn choose<T: Float>(
    product: &Product,
    a: View<f32>,
    b: View<T>,
    c: ViewMut<f32>,
) -> Result<(), Error> {
    match (product.layouts().map(Layout::along_lines), a.cast(), b.cast()) {
        ([Some(left), Some(right)], Ok(a), Ok(b)) if product.rows.len <= FEW_ROWS => {
            dots::launch::<T>(product, [left, right], a, b, c)
        }
        _ => panels::launch(product, a, b, c),
    }
}
