//! Padding, stacking, flipping and masking by position.

use std::borrow::Borrow;

use kernel_runtime::{Error, Storable};

use crate::call::{Call, operation};
use crate::pointwise::{Input, Operand, Output, Pointwise, Ternary};
use crate::{Axes, Scalar, Tensor, concat, ge, le};

/// How [`pad`] fills the border. These are the modes of `torch.nn.functional.pad`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Padding<T> {
    /// Fills the border with this value.
    Constant(T),
    /// Mirrors the tensor without repeating the edge element. The padding must be shorter than the axis.
    Reflect,
    /// Repeats the element at the edge.
    Replicate,
    /// Wraps around to the other end of the axis. The padding must not be longer than the axis.
    Circular,
}

/// Pads the last axes of `x`, like `torch.nn.functional.pad`.
///
/// `sizes` holds the padding before and after the last axis, then before and after the previous axis, and so
/// on.
///
/// # Errors
///
/// If `sizes` has an odd length or more pairs than `x` has axes, or an axis is too short for the [`Padding`].
pub fn pad<T: Scalar>(
    x: &Tensor<T>,
    sizes: &[usize],
    padding: Padding<T>,
) -> Result<Tensor<T>, Error> {
    let (call, (pairs, rest)) = (Call::new("pad", x), sizes.as_chunks::<2>());
    call.require(rest.is_empty() && pairs.len() <= x.shape().len(), || {
        format!(
            "the padding is {sizes:?}, but must be (before, after) pairs, at most one for \
             each axis of {:?}",
            x.shape()
        )
    })?;
    let (axes, mut shape) = ((0..x.shape().len()).rev().zip(pairs), x.shape().to_vec());
    for (axis, &[before, after]) in axes.clone() {
        let (len, most) = (shape[axis], before.max(after));
        let (fits, name) = match padding {
            Padding::Constant(_) => (true, "Constant"),
            Padding::Reflect => (most < len, "Reflect"),
            Padding::Replicate => (len > 0, "Replicate"),
            Padding::Circular => (most <= len, "Circular"),
        };
        call.require(fits || most == 0, || {
            format!(
                "axis {axis} of {:?} is too short for `{name}` to add {most} elements of padding",
                x.shape()
            )
        })?;
        shape[axis] = len.saturating_add(before).saturating_add(after);
    }
    call.check_device(x).and(call.check_copy::<T>("the result", &shape))?;
    let _operation = call
        .profile(|| ([0], [x.bytes(), (shape.iter().product::<usize>() * size_of::<T>()) as u64]));
    if let Padding::Constant(value) = padding {
        let mut y = Tensor::full(call.device, &shape, value)?;
        let mut inside = y.reshape_mut(&shape)?;
        for (axis, &[before, _]) in axes {
            inside = inside.narrow(axis as isize, before, x.shape()[axis])?;
        }
        inside.copy_from(x)?;
        return Ok(y);
    }
    let mut axes = axes.filter(|(_, pair)| **pair != [0; 2]);
    axes.try_fold(x.clone(), |x, (index, &[before, after])| {
        let (axis, len) = (index as isize, x.shape()[index]);
        let repeated = |start, count| {
            let mut shape = x.shape().to_vec();
            shape[index] = count;
            x.narrow(axis, start, 1)?.expand(&shape)
        };
        let [first, last] = match padding {
            Padding::Reflect => [
                flip(&x.narrow(axis, 1, before)?, axis)?,
                flip(&x.narrow(axis, len - 1 - after, after)?, axis)?,
            ],
            Padding::Circular => [x.narrow(axis, len - before, before)?, x.narrow(axis, 0, after)?],
            _ => [repeated(0, before)?, repeated(len - 1, after)?],
        };
        concat(&[first, x, last], axis)
    })?
    .contiguous()
}

/// Stacks tensors of the same shape along a new axis at position `axis`, like `torch.stack`.
///
/// # Errors
///
/// If the list is empty, the tensors differ in shape, or `axis` is out of range for the result.
pub fn stack<T: Storable>(
    tensors: &[impl Borrow<Tensor<T>>],
    axis: isize,
) -> Result<Tensor<T>, Error> {
    let first = tensors
        .first()
        .ok_or_else(|| Error::invalid_argument("stack", "the list of tensors is empty"))?
        .borrow();
    let call = Call::new("stack", first);
    let slices = tensors.iter().map(|x| {
        call.check_shape("a tensor", x.borrow(), first.shape())
            .and_then(|()| x.borrow().unsqueeze(axis))
    });
    concat(&slices.collect::<Result<Vec<_>, _>>()?, axis)
}

operation! {
    /// Reverses `x` along the given [`Axes`].
    ///
    /// # Errors
    ///
    /// If an axis does not exist or is named twice.
    fn flip, flip_into<T: Scalar>(x: &Tensor<T>, axes: impl Into<Axes>) -> y: T = |call: Call| {
        let (axes, y, raw) = (axes.into().of(call, x)?.bits, call.output(y, x.shape())?, T::DTYPE.raw());
        Input::tensor(x, raw)?.flipped(axes).copy_to(call, *y.layout(), Output::new(y.open()?, raw)?)
    }
}

operation! {
    /// The lower triangle of each matrix in `x`, with zeros above `diagonal`.
    ///
    /// `diagonal` is 0 for the main diagonal, positive above it and negative below it.
    ///
    /// # Errors
    ///
    /// If `x` has fewer than two axes.
    fn tril, tril_into<T: Scalar>(x: &Tensor<T>, diagonal: isize) -> y: T = |call| triangle(call, x, diagonal, true, y)
}

operation! {
    /// The upper triangle of each matrix in `x`, with zeros below `diagonal`, which is numbered as in
    /// [`tril`](fn@tril).
    ///
    /// # Errors
    ///
    /// If `x` has fewer than two axes.
    fn triu, triu_into<T: Scalar>(x: &Tensor<T>, diagonal: isize) -> y: T = |call| triangle(call, x, diagonal, false, y)
}

fn triangle<T: Scalar>(
    call: Call,
    x: &Tensor<T>,
    diagonal: isize,
    is_lower: bool,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let &[.., rows, columns] = x.shape() else {
        return Err(
            call.refuse(format!("the tensor is {:?}, but must have at least two axes", x.shape()))
        );
    };
    if x.is_empty() {
        return call.output(y, x.shape())?.open().map(drop);
    }
    call.check_device(x).and(call.check_copy::<T>("the result", x.shape()))?;
    call.require(rows.max(columns) < 1 << 31, || {
        format!("the matrices of {:?} must have fewer than 2³¹ rows and columns", x.shape())
    })?;
    let _operation = call.profile(|| ([0], [x.bytes(); 2]));
    // One flag for each diagonal. Row `i` of the mask is the window that starts `i` before the last.
    let offsets = Tensor::<i32>::arange(call.device, 1 - rows as i32, columns as i32, 1)?;
    let diagonal = diagonal.clamp(i32::MIN as isize, i32::MAX as isize) as i32;
    let flags = if is_lower { le(&offsets, diagonal) } else { ge(&offsets, diagonal) }?
        .to_dtype::<u32>()?;
    let mask = flags.unfold(0, columns, 1)?;
    let mask = mask.__input(call)?.flipped(1 << (x.shape().len() - 2));
    Ternary::Where.write(call, [mask, x.__input(call)?, Input::constant(0u32)], y)
}
