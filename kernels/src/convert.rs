//! Casts between the element types.

use std::any::Any;

use kernel_runtime::prelude::*;

use crate::call::{Call, Destination, pooled, write};
use crate::elementwise::map::launch_map;
use crate::real::is_f32;
use crate::tensor::{Flat, Layout, Tensor};
use crate::{Real, Writable};

#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16], U = [f32, f16, bf16], W = [1, 4]))]
pub(crate) fn convert<T: Float, U: Float, const W: usize>(x: Flat<[T; W]>, y: &mut [[U; W]]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = x[i].map(|value| U::from_f32(value.to_f32()));
    }
}

impl<T: Real> Tensor<T> {
    /// The elements as another type, rounded to the nearest. For the same type, this is a clone.
    pub fn to_dtype<U: Real>(&self) -> Result<Tensor<U>, Error> {
        match (self as &dyn Any).downcast_ref::<Tensor<U>>() {
            Some(same) => Ok(same.clone()),
            None => pooled(self.device(), |y| self.to_dtype_into(y)),
        }
    }

    /// [`Tensor::to_dtype`], into your [output](crate#outputs).
    pub fn to_dtype_into<U: Real>(&self, y: &mut impl Writable<U>) -> Result<(), Error> {
        let call = Call::new("to_dtype", self).cutting();
        write(call.name, y, |y| {
            let y = call.output(y, self.shape())?;
            let _operation = call.profile(|| ([0], [self.bytes(), y.bytes()]));
            self.convert_to(y)
        })
    }

    /// `y` must have this tensor's shape.
    pub(crate) fn convert_to<U: Real>(&self, y: Destination<U>) -> Result<(), Error> {
        self.convert_in_pieces(y.open()?)
    }

    /// Halves the work until it fits a binding: a product's factor may not, once it is widened.
    fn convert_in_pieces<U: Real>(&self, mut y: ViewMut<U>) -> Result<(), Error> {
        let bytes = (self.layout().span().len() * size_of::<T>()).max(y.len() * size_of::<U>());
        let outermost = (0..).zip(self.shape()).find(|(_, size)| **size > 1);
        if let Some((axis, &size)) = outermost
            && 2 * bytes as u64 > self.device().info().limits.max_binding_bytes
        {
            let middle = size.next_power_of_two() / 2;
            let (first, second) =
                (self.narrow(axis, 0, middle)?, self.narrow(axis, middle, size - middle)?);
            first.convert_in_pieces(y.slice_mut(..first.len())?)?;
            return second.convert_in_pieces(y.slice_mut(first.len()..)?);
        }
        launch_map(
            [self],
            (Layout::new("to_dtype", self.shape())?, y),
            |grid, [x], y| convert::launch::<T, U, 4>(self.device(), grid, x, y),
            |grid, [x], y| convert::launch::<T, U, 1>(self.device(), grid, x, y),
        )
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
        let mut wide = Tensor::placeholder(self.device())?;
        write(Destination::new(&mut wide, *self.layout()).open()?)?;
        wide.convert_to(self)
    }
}
