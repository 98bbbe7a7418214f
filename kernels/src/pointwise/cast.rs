//! Casts between the element types.

use std::any::Any;

use kernel_runtime::prelude::*;

use super::{Cast, Input, Output, Pointwise};
use crate::call::{Call, Destination, pooled, write};
use crate::dtype::DType;
use crate::tensor::{Layout, Tensor};
use crate::{Real, Scalar, Writable};

impl<T: Scalar> Tensor<T> {
    /// Converts the elements to type `U`. If they already have that type, it returns a clone.
    ///
    /// It converts as Rust's `as` does. Between floats, it rounds to the nearest value. From a float to an
    /// integer, it rounds towards zero and saturates, and NaN gives 0. Between integers, it wraps. Any nonzero
    /// value converts to `true`.
    pub fn to_dtype<U: Scalar>(&self) -> Result<Tensor<U>, Error> {
        match (self as &dyn Any).downcast_ref::<Tensor<U>>() {
            Some(same) => Ok(same.clone()),
            None => pooled(self.device(), |y| self.to_dtype_into(y)),
        }
    }

    /// Like [`Tensor::to_dtype`], but writes to the [output](crate#outputs) that you pass.
    pub fn to_dtype_into<U: Scalar>(&self, y: &mut impl Writable<U>) -> Result<(), Error> {
        let call = Call::new("to_dtype", self).cutting();
        write(call.name, y, |y| self.convert_to(call.output(y, self.shape())?))
    }

    /// `y` must have this tensor's shape.
    pub(crate) fn convert_to<U: Scalar>(&self, y: Destination<U>) -> Result<(), Error> {
        convert(self, y.open()?, [T::DTYPE, U::DTYPE])
    }
}

impl Input<'_> {
    /// Converts it to `y`, which has `layout`.
    #[inline]
    pub(crate) fn copy_to(self, call: Call, layout: Layout, y: Output) -> Result<(), Error> {
        Cast::Convert.run(call, &[self], layout, y)
    }
}

/// Halves the work until it fits a binding: a matmul's operand may not, once it is widened.
fn convert<T: Storable, U: Storable>(
    x: &Tensor<T>,
    mut y: ViewMut<U>,
    types: [DType; 2],
) -> Result<(), Error> {
    let bytes = (x.layout().span().len() * size_of::<T>()).max(y.len() * size_of::<U>());
    let outermost = (0..).zip(x.shape()).find(|(_, size)| **size > 1);
    if let Some((axis, &size)) = outermost
        && 2 * bytes as u64 > x.device().info().limits.max_binding_bytes
    {
        let middle = size.next_power_of_two() / 2;
        let (first, second) = (x.narrow(axis, 0, middle)?, x.narrow(axis, middle, size - middle)?);
        return x.device().all_or_nothing(|| {
            convert(&first, y.slice_mut(..first.len())?, types)?;
            convert(&second, y.slice_mut(first.len()..)?, types)
        });
    }
    let (call, layout) = (Call::new("to_dtype", x), Layout::new("to_dtype", x.shape())?);
    Input::tensor(x, types[0])?.copy_to(call, layout, Output::new(y, types[1])?)
}

impl<T: Scalar> Destination<'_, T> {
    /// Lets `write` give the elements as words.
    pub fn write_as_words(
        self,
        write: impl FnOnce(ViewMut<u32>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if const { size_of::<T>() == 4 } {
            return write(self.open()?.cast()?);
        }
        let mut words = Tensor::<u32>::empty(self.device(), self.layout().shape())?;
        write(words.view_mut()?)?;
        convert(&words, self.open()?, [T::DTYPE.wide(), T::DTYPE])
    }
}

impl<T: Real> Destination<'_, T> {
    /// Lets `write` give the elements as `f32`.
    pub fn write_as_f32(
        self,
        write: impl FnOnce(ViewMut<f32>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.write_as_words(|words| write(words.cast()?))
    }
}

/// A tensor of `T` in row-major order with its elements widened, for the kernels that take only words.
pub(crate) enum Words<T: Scalar> {
    Own(Tensor<T>),
    Widened(Tensor<u32>),
}

impl<T: Scalar> Words<T> {
    pub fn new(call: Call, x: &Tensor<T>) -> Result<Self, Error> {
        call.check_device(x)?;
        call.check_copy::<u32>("an argument, widened to 32 bits,", x.shape())?;
        if const { size_of::<T>() == 4 } {
            return x.contiguous().map(Self::Own);
        }
        let mut words = Tensor::empty(x.device(), x.shape())?;
        convert(x, words.view_mut()?, [T::DTYPE, T::DTYPE.wide()])?;
        Ok(Self::Widened(words))
    }

    pub fn view(&self) -> Result<View<'_, u32>, Error> {
        match self {
            Self::Own(x) => x.view()?.cast(),
            Self::Widened(words) => words.view(),
        }
    }
}
