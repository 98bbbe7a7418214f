//! What can be the right factor of a product.

use std::any::Any;

use kernel_runtime::Error;

use super::plan::Factors;
use super::shape::Dimensions;
use super::variant::Dense;
use crate::call::Call;
use crate::{Real, Tensor};

/// The `[N, K]` weight of a linear layer: a [`Tensor`] of any [`Real`] type, or a
/// [`Quantized`](crate::Quantized).
pub trait Weight: Sealed {}

impl<W: Sealed> Weight for W {}

pub trait Sealed {
    fn view_as_weight(&self) -> &dyn AnyWeight;
}

impl<T: Real> Sealed for Tensor<T> {
    fn view_as_weight(&self) -> &dyn AnyWeight {
        self.as_weight()
    }
}

impl<W: Sealed> Sealed for &W {
    fn view_as_weight(&self) -> &dyn AnyWeight {
        W::view_as_weight(self)
    }
}

/// A factor of any type. Each implementation is generic or inline, so that a program compiles only the
/// products of the types that it uses.
pub trait AnyWeight: Any {
    fn shape(&self) -> &[usize];
    fn dimensions(&self) -> Dimensions;
    fn bytes(&self) -> u64;
    fn check_device(&self, call: Call) -> Result<(), Error>;
    fn to_f32(&self) -> Result<Tensor, Error>;

    /// If it is quantised, the steps of K in a block. A left factor's rows must be whole blocks.
    fn block(&self) -> Option<usize> {
        None
    }

    /// The factors of `left·self`.
    fn after<'a>(&'a self, left: &'a Tensor) -> Box<dyn Factors + 'a>;
}

impl dyn AnyWeight {
    pub fn as_tensor<T: Real>(&self) -> Option<&Tensor<T>> {
        (self as &dyn Any).downcast_ref()
    }
}

impl<T: Real> Tensor<T> {
    pub(crate) fn as_weight(&self) -> &dyn AnyWeight {
        self
    }
}

impl<T: Real> AnyWeight for Tensor<T> {
    fn shape(&self) -> &[usize] {
        self.shape()
    }

    fn dimensions(&self) -> Dimensions {
        self.shape().iter().copied().zip(self.strides().iter().copied()).collect()
    }

    fn bytes(&self) -> u64 {
        self.bytes()
    }

    fn check_device(&self, call: Call) -> Result<(), Error> {
        call.check_device(self)
    }

    fn to_f32(&self) -> Result<Tensor, Error> {
        self.to_dtype()
    }

    fn after<'a>(&'a self, left: &'a Tensor) -> Box<dyn Factors + 'a> {
        Box::new(Dense::new(left, self))
    }
}
