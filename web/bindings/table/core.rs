//! Views, copies and conversions, which every page gets.

use kernels::INFER;

use super::prelude::*;
use crate::promote::constant;
use crate::tensor::{Typed, typed};

operations! {
    /// The same values in another shape, as a view where that is possible. One size may be -1, which
    /// stands for what is left.
    pub fn reshape(x: AnyTensor, shape: OpenShape) -> AnyTensor = {
        let shape = sizes(&shape, x.shape())?;
        any_type!(x => x.reshape(&shape))
    };
    /// A view with two axes swapped. Here and elsewhere, -1 is the last axis.
    pub fn transpose(x: AnyTensor, first: Axis, second: Axis) -> AnyTensor =
        any_type!(x => x.transpose(first, second));
    /// A view with the axes in another order.
    pub fn permute(x: AnyTensor, axes: Axes) -> AnyTensor = any_type!(x => x.permute(&axes));
    /// A view of the `length` slices from `start` along an axis.
    pub fn narrow(x: AnyTensor, axis: Axis, start: usize, length: usize) -> AnyTensor =
        any_type!(x => x.narrow(axis, start, length));
    /// A view of one slice along an axis, without that axis.
    pub fn select(x: AnyTensor, axis: Axis, index: usize) -> AnyTensor =
        any_type!(x => x.select(axis, index));
    /// A view that repeats the axes of size 1 to fill a shape.
    pub fn expand(x: AnyTensor, shape: Shape) -> AnyTensor = any_type!(x => x.expand(&shape));
    /// A view without an axis of size 1.
    pub fn squeeze(x: AnyTensor, axis: Axis) -> AnyTensor = any_type!(x => x.squeeze(axis));
    /// A view with a new axis of size 1.
    pub fn unsqueeze(x: AnyTensor, axis: Axis) -> AnyTensor = any_type!(x => x.unsqueeze(axis));
    /// A view of the windows of `size` elements that start every `step` along an axis.
    pub fn unfold(x: AnyTensor, axis: Axis, size: usize, step: usize) -> AnyTensor =
        any_type!(x => x.unfold(axis, size, step));

    /// A contiguous copy. Unlike a view, it does not keep the memory of `x` in use.
    pub fn copy(x: AnyTensor) -> AnyTensor = any_type!(x => x.copy());
    /// Converts the elements. A float is rounded towards zero and clamped to become an integer, an
    /// integer wraps to become a narrower one, and any nonzero value becomes `true`.
    pub fn cast(x: AnyTensor, dtype: DType) -> Converted = x.cast(dtype).map(Converted);
    /// Joins tensors of one type along an axis.
    pub fn concat(parts: Tensors, axis: Axis) -> AnyTensor = typed!(&parts[0], first =>
        kernels::concat(&alike(first, &parts)?, axis).map(AnyTensor::from));
    /// Joins tensors of one type and shape along a new axis.
    pub fn stack(parts: Tensors, axis: Axis = 0) -> AnyTensor = typed!(&parts[0], first =>
        kernels::stack(&alike(first, &parts)?, axis).map(AnyTensor::from));

    /// A tensor of zeros.
    pub fn zeros(device: Device, shape: Shape, dtype: DType = DType::F32) -> AnyTensor =
        filled(&device, &shape, 0.0, dtype);
    /// A tensor with one value throughout.
    pub fn full(device: Device, shape: Shape, value: f64, dtype: DType = DType::F32) -> AnyTensor =
        filled(&device, &shape, value, dtype);
}

fn sizes(wanted: &[f64], given: &[usize]) -> Result<Vec<usize>> {
    let len = given.iter().map(|&size| size as f64).product::<f64>();
    if wanted.contains(&-1.0) && (len / wanted.iter().product::<f64>()).fract() != 0.0 {
        refuse!(
            "{len} values do not fill {:?}",
            Vec::from_iter(wanted.iter().map(|&size| size as i64))
        );
    }
    // `INFER` is a size too, in 32 bits.
    if wanted.contains(&(INFER as f64)) {
        refuse!("a size must be under {INFER}");
    }
    Ok(wanted.iter().map(|&size| if size < 0.0 { INFER } else { size as usize }).collect())
}

fn alike<T: Typed>(_first: &Tensor<T>, parts: &[AnyTensor]) -> Result<Vec<Tensor<T>>> {
    let typed = |(index, part): (usize, &AnyTensor)| match T::of(part.clone()) {
        Some(part) => Ok(part),
        None => refuse!("`parts[0]` is {} and `parts[{index}]` is {}", T::TYPE, part.dtype()),
    };
    parts.iter().enumerate().map(typed).collect()
}

fn filled(device: &Device, shape: &[usize], value: f64, dtype: DType) -> Result<AnyTensor> {
    let x = constant(device, "value", value, dtype)?;
    Ok(any_type!(x => x.expand(shape)?.copy())?)
}
