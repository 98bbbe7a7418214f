//! What the backward passes that `elementwise!` makes do around their kernels.

use kernel_runtime::Error;

use crate::call::Call;
use crate::{Real, Tensor, keepdim, sum};

/// Checks that `grad` has the shape of the operation's result.
pub fn check_gradient<T: Real>(
    call: Call,
    grad: &Tensor<T>,
    inputs: &[&Tensor<T>],
) -> Result<(), Error> {
    let shapes = Vec::from_iter(inputs.iter().map(|x| x.shape()));
    call.check_shape("the gradient", grad, &call.broadcast(&shapes)?)
}

/// Sums over the axes along which a tensor of this shape was broadcast.
pub fn sum_to<T: Real>(gradient: Tensor<T>, shape: &[usize]) -> Result<Tensor<T>, Error> {
    let sizes = gradient.shape().iter().rev().zip(shape.iter().rev().chain(std::iter::repeat(&1)));
    let differ = (1..).zip(sizes).filter(|(_, (all, own))| all != own);
    let axes = Vec::from_iter(differ.map(|(from_last, _): (isize, _)| -from_last));
    let summed = if axes.is_empty() { gradient } else { sum(&gradient, keepdim(&axes[..]))? };
    summed.reshape(shape)
}
