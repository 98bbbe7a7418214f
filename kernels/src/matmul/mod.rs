//! Matmuls.
//!
//! Each module uses only those after it: `options` and `custom` are the calls, `multiply` checks the
//! operands and `shape` matches their axes, `plan` cuts the `problem` into pieces for a variant from
//! the `table`, and `launch` gives its arguments to one of the `instances` of the kernel in `loops`.
//! Convolutions enter at `patches`, which also makes problems for `plan`.

pub mod custom;
pub(crate) mod instances;
mod launch;
pub(crate) mod loops;
pub(crate) mod multiply;
mod options;
pub(crate) mod patches;
mod plan;
mod problem;
pub(crate) mod results;
mod shape;
mod shifted;
pub(crate) mod table;
pub(crate) mod weight;

use kernel_runtime::Error;

use crate::call::Call;
use crate::{Real, Tensor, Writable};
pub use options::Gemm;
pub use weight::Weight;

/// Multiplies the matrices `a` and `b`, with the shape rules of `torch.matmul`.
///
/// | `a` | `b` | result |
/// | --- | --- | --- |
/// | `[.., M, K]` | `[.., K, N]` | `[.., M, N]`, with the leading axes broadcast |
/// | `[K]` | `[.., K, N]` | `[.., N]` |
/// | `[.., M, K]` | `[K]` | `[.., M]` |
/// | `[K]` | `[K]` | `[]` |
///
/// Any size may be zero. Transposed and other strided views are read in place. Use [`Gemm`] to fuse a scale, an
/// addend, a bias and an activation.
///
/// # Errors
///
/// If a tensor has no dimensions, the sizes of K differ, or the leading axes do not broadcast.
pub fn matmul<T: Real>(a: &Tensor<T>, b: &Tensor<T>) -> Result<Tensor<T>, Error> {
    Gemm::new().matmul(a, b)
}

/// Like [`matmul`](fn@matmul), but writes to the [output](crate#outputs) that you pass.
pub fn matmul_into<T: Real>(
    a: &Tensor<T>,
    b: &Tensor<T>,
    y: &mut impl Writable<T>,
) -> Result<(), Error> {
    Gemm::new().matmul_into(a, b, y)
}

/// Computes `x·weightᵀ`, like `torch.nn.functional.linear` with no bias.
///
/// `x` is `[.., K]`, the weight is `[N, K]`, and the result is `[.., N]`.
///
/// The weight may have a different element type from `x`, or be [`Quantized`](crate::Quantized). Loads are
/// fastest when K is a multiple of 4 and the rows are contiguous.
///
/// # Errors
///
/// If the weight is not a matrix, or as for [`matmul`](fn@matmul).
pub fn linear<T: Real>(x: &Tensor<T>, weight: &impl Weight) -> Result<Tensor<T>, Error> {
    Gemm::new().linear(x, weight)
}

/// The backward pass of [`linear`], which returns the gradients of `x`, `weight` and a bias.
///
/// # Errors
///
/// If `x` is not `[.., K]`, `weight` is not `[N, K]`, or `grad` is not `[.., N]`.
pub fn linear_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &Tensor<T>,
) -> Result<[Tensor<T>; 3], Error> {
    let call = Call::new("linear_backward", grad).cutting();
    let (Some((&k, outer)), &[n, _]) = (x.shape().split_last(), weight.shape()) else {
        return Err(call.refuse(format!(
            "x is {:?} and the weight is {:?}, but they must be [.., K] and [N, K]",
            x.shape(),
            weight.shape()
        )));
    };
    call.check_shape("the weight", weight, &[n, k])?;
    call.check_shape("the gradient", grad, &[outer, &[n]].concat()).and(call.check_device(x))?;
    let rows = outer.iter().product();
    let (flat, x) = (grad.reshape(&[rows, n])?, x.reshape(&[rows, k])?);
    Ok([matmul(grad, weight)?, matmul(&flat.transpose(0, 1)?, &x)?, crate::sum(&flat, 0)?])
}

/// Like [`linear`], but writes to the [output](crate#outputs) that you pass.
pub fn linear_into<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    y: &mut impl Writable<T>,
) -> Result<(), Error> {
    Gemm::new().linear_into(x, weight, y)
}
