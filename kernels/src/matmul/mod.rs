//! Matrix products.
//!
//! On the host, `shape` matches two tensors' axes, `plan` cuts the `product` into launches, and
//! `variant` picks a kernel for each. The kernels are `staged` and `gemv` for GPUs, `direct` for
//! software drivers, and `panels` and `dots` for the CPU. They read through `factor`, and share the
//! arithmetic and the stores of `tile`.

mod cpu;
mod direct;
mod dots;
mod factor;
mod gemv;
mod panels;
mod plan;
mod product;
mod shape;
mod staged;
#[cfg(test)]
mod tests;
mod tile;
mod variant;

use kernel_runtime::{Element, Error, Float};

use crate::Tensor;
use crate::work::work;
use plan::Plan;
use product::Budget;
use shape::{Dimensions, Shapes};

/// The matrix product `a·b`, by the rules of `torch.matmul`.
///
/// | `a` | `b` | result |
/// | --- | --- | --- |
/// | `[.., M, K]` | `[.., K, N]` | `[.., M, N]`, with the leading axes broadcast |
/// | `[K]` | `[.., K, N]` | `[.., N]` |
/// | `[.., M, K]` | `[K]` | `[.., M]` |
/// | `[K]` | `[K]` | `[]` |
///
/// Any size may be zero. Views, such as transposed ones, are read where they lie. Only the
/// CPU device repacks `b`, a few megabytes at a time.
///
/// # Errors
///
/// If a tensor has no dimensions, the sizes of K differ, the leading axes do not broadcast, the
/// tensors are on different devices, or the device cannot hold the result.
pub fn matmul(a: &Tensor<f32>, b: &Tensor<f32>) -> Result<Tensor<f32>, Error> {
    multiply("matmul", a, b, dimensions(b))
}

/// `x·weightᵀ`, as `torch.nn.functional.linear` with no bias: `[.., K]` and `[N, K]` give `[.., N]`.
///
/// The weight may be `f32`, `f16` or `bf16`, on any device. It is widened as it is read, and the
/// sums are in `f32`. Reading is fastest when K is a multiple of 4 and the rows are contiguous.
///
/// # Errors
///
/// If the weight is not a matrix, or as for [`matmul`].
pub fn linear<W: Float>(x: &Tensor<f32>, weight: &Tensor<W>) -> Result<Tensor<f32>, Error> {
    let [outputs, inputs] = dimensions(weight)[..] else {
        let message = format!("the weight must be [N, K], but its shape is {:?}", weight.shape());
        return Err(Error::invalid_argument("linear", message));
    };
    multiply("linear", x, weight, vec![inputs, outputs])
}

/// The product of `a` and of `b` seen as `b_axes`.
fn multiply<T: Float>(
    operation: &'static str,
    a: &Tensor<f32>,
    b: &Tensor<T>,
    b_axes: Dimensions,
) -> Result<Tensor<f32>, Error> {
    a.same_device(operation, b)?;
    let shapes = Shapes::new(dimensions(a), b_axes).map_err(|reason| {
        let message = format!("cannot multiply {:?} and {:?}: {reason}", a.shape(), b.shape());
        Error::invalid_argument(operation, message)
    })?;
    let device = a.device();
    if a.is_empty() || b.is_empty() {
        return Tensor::zeros(device, &shapes.output);
    }

    let mut result = Tensor::empty(device, &shapes.output)?;
    let _operation = device.operation(operation, || {
        let depth = a.shape()[a.shape().len() - 1];
        work(&[2, result.len(), depth], [a.bytes(), b.bytes(), result.bytes()])
    });
    let (a, b, mut c) = (a.storage()?, b.storage()?, result.view_mut()?);
    let budget = Budget::new::<T>(device.info().limits.max_binding_bytes);
    for product in shapes.products() {
        // The kernels suit few rows better than few columns.
        let is_narrow = product.columns.len <= NARROW && product.columns.len < product.rows.len;
        if is_narrow && size_of::<T>() == 4 {
            Plan::<f32> { a: b.cast()?, b: a, budget }.run(product.transposed(), &mut c)?;
        } else {
            Plan { a, b, budget }.run(product, &mut c)?;
        }
    }
    Ok(result)
}

/// The most columns for which a product is computed as its transpose.
const NARROW: usize = 16;

fn dimensions<T: Element>(tensor: &Tensor<T>) -> Dimensions {
    tensor.shape().iter().copied().zip(tensor.strides().iter().copied()).collect()
}
