//! Where an operation's result goes.

use std::sync::Arc;

use kernel_runtime::{Device, Element, Error, ViewMut};

use super::{Layout, Tensor};
use crate::Real;
use crate::forced::forced;
use crate::real::is_f32;

/// A tensor that has been checked against a result's shape, and not yet touched.
pub struct Destination<'a, T: Element> {
    tensor: &'a mut Tensor<T>,
    layout: Layout,
}

impl<'a, T: Element> Destination<'a, T> {
    pub fn new(tensor: &'a mut Tensor<T>, layout: Layout) -> Self {
        Self { tensor, layout }
    }

    pub fn device(&self) -> &Device {
        self.tensor.device()
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn len(&self) -> usize {
        self.layout.len()
    }

    pub fn bytes(&self) -> u64 {
        self.len() as u64 * size_of::<T>() as u64
    }

    /// The elements in row-major order, from a multiple of 4. Each must be written.
    pub fn open(self) -> Result<ViewMut<'a, T>, Error> {
        let Self { tensor, layout } = self;
        let is_reusable = tensor.shape() == layout.shape()
            && tensor.is_contiguous()
            && tensor.layout.span().start.is_multiple_of(4)
            && Arc::get_mut(&mut tensor.buffer).is_some();
        if !is_reusable {
            *tensor = Tensor::new(tensor.device().empty(layout.len())?, layout);
        }
        let mut view = tensor.view_mut()?;
        if forced(|forced| forced.poison) {
            // NaN in every float type.
            view.reborrow().cast::<u8>()?.fill(0xff)?;
        }
        Ok(view)
    }
}

impl<T: Real> Destination<'_, T> {
    /// Lets `write` give the elements as `f32`.
    pub fn write_as_f32(
        self,
        write: impl FnOnce(ViewMut<f32>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if is_f32::<T>() {
            return write(self.open()?.cast()?);
        }
        let mut wide = Tensor::placeholder(self.tensor.device())?;
        write(Destination::new(&mut wide, self.layout).open()?)?;
        wide.convert_to(self)
    }
}
