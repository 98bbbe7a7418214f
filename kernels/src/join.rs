//! Joining tensors along an axis.

use std::borrow::Borrow;

use kernel_runtime::{DeviceKind, Error, Storable};

use crate::Writable;
use crate::call::{Call, pooled, write};
use crate::tensor::Tensor;

const NAME: &str = "concat";

/// Concatenates tensors along `axis`, like `torch.cat`. The slice may hold tensors or references to them.
///
/// # Errors
///
/// If the list is empty, or the tensors differ in size on any other axis.
pub fn concat<T: Storable>(
    tensors: &[impl Borrow<Tensor<T>>],
    axis: isize,
) -> Result<Tensor<T>, Error> {
    pooled(first_of(tensors)?.device(), |y| concat_into(tensors, axis, y))
}

/// Like [`concat`](fn@concat), but writes to the [output](crate#outputs) that you pass.
pub fn concat_into<T: Storable>(
    tensors: &[impl Borrow<Tensor<T>>],
    axis: isize,
    y: &mut impl Writable<T>,
) -> Result<(), Error> {
    let (first, tensors) = (first_of(tensors)?, tensors.iter().map(Borrow::borrow));
    let (call, axis) = (Call::new(NAME, first), first.layout().axis(NAME, axis)?);
    Tensor::<T>::copier()?;
    let mut shape = first.shape().to_vec();
    let mut total = 0usize;
    for tensor in tensors.clone() {
        call.check_device(tensor)?;
        shape[axis] = tensor.shape().get(axis).copied().unwrap_or(0);
        call.require(tensor.shape() == shape, || {
            format!(
                "shape {:?} must match the first tensor's {:?} on every axis except {axis}",
                tensor.shape(),
                first.shape()
            )
        })?;
        total = total.saturating_add(shape[axis]);
    }
    shape[axis] = total;

    write(NAME, y, |y| {
        let y = call.output(y, &shape)?;
        let _operation = call.profile(|| ([0], [y.bytes(); 2]));
        let (whole, mut y, mut start) = (*y.layout(), y.open()?, 0);
        for tensor in tensors {
            let part = whole.narrow(NAME, axis, start, tensor.shape()[axis])?;
            let mut target = y.slice_mut(part.span())?;
            // On a GPU a plain copy would end the compute pass.
            match call.device.info().kind == DeviceKind::Cpu && part.is_contiguous() {
                true if tensor.is_contiguous() => target.copy_from(tensor.view()?)?,
                _ => tensor.copy_to(part.walk(), target)?,
            }
            start += tensor.shape()[axis];
        }
        Ok(())
    })
}

fn first_of<T: Storable>(tensors: &[impl Borrow<Tensor<T>>]) -> Result<&Tensor<T>, Error> {
    let first = tensors.first().map(Borrow::borrow);
    first.ok_or_else(|| Error::invalid_argument(NAME, "the list of tensors is empty"))
}

impl<T: Storable> Tensor<T> {
    /// A contiguous copy, with zeros after each line of the last axis to make it `len` long.
    pub(crate) fn padded(&self, len: usize) -> Result<Self, Error> {
        let outer = &self.shape()[..self.shape().len() - 1];
        let mut padded = Self::zeros(self.device(), &[outer, &[len]].concat())?;
        padded.write_at(-1, 0, self)?;
        Ok(padded)
    }
}
