//! What can be the right factor of a product.

use std::any::Any;

use kernel_runtime::{Error, bf16, f16};

use super::plan::Factors;
use super::shape::Dimensions;
use super::variant::Dense;
use crate::call::Call;
use crate::{Quantized, Real, Tensor};

/// The `[N, K]` weight of a linear layer: a [`Tensor`] of any [`Real`] type, or a [`Quantized`].
pub trait Weight: Sealed {}

impl<W: Sealed> Weight for W {}

pub trait Sealed {
    fn view_as_weight(&self) -> &dyn AnyWeight;
}

impl<T: Real> Sealed for Tensor<T> {
    fn view_as_weight(&self) -> &dyn AnyWeight {
        T::as_weight(self)
    }
}

impl Sealed for Quantized {
    fn view_as_weight(&self) -> &dyn AnyWeight {
        self
    }
}

impl<W: Sealed> Sealed for &W {
    fn view_as_weight(&self) -> &dyn AnyWeight {
        W::view_as_weight(self)
    }
}

/// A factor of any type. No implementation is generic, so each type's products are compiled once, at
/// this crate's optimisation level. A program links only those of the types that it uses.
pub trait AnyWeight: Any {
    fn shape(&self) -> &[usize];
    fn dimensions(&self) -> Dimensions;
    fn bytes(&self) -> u64;
    fn check_device(&self, call: Call) -> Result<(), Error>;
    fn to_f32(&self) -> Result<Tensor, Error>;

    /// The factors of `left·self`.
    fn after<'a>(&'a self, left: &'a Tensor) -> Result<Box<dyn Factors + 'a>, Error>;
}

impl dyn AnyWeight {
    pub fn as_tensor<T: Real>(&self) -> Option<&Tensor<T>> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn is_quantized(&self) -> bool {
        (self as &dyn Any).is::<Quantized>()
    }
}

macro_rules! dense_weights {
    ($($ty:ty),*) => {$(
        impl AnyWeight for Tensor<$ty> {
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

            #[inline(never)]
            fn after<'a>(&'a self, left: &'a Tensor) -> Result<Box<dyn Factors + 'a>, Error> {
                Ok(Box::new(Dense::new(left, self)?))
            }
        }
    )*};
}

dense_weights!(f32, f16, bf16);

impl AnyWeight for Quantized {
    fn shape(&self) -> &[usize] {
        self.shape()
    }

    fn dimensions(&self) -> Dimensions {
        self.dimensions()
    }

    fn bytes(&self) -> u64 {
        self.bytes()
    }

    fn check_device(&self, call: Call) -> Result<(), Error> {
        self.check_device(call)
    }

    fn to_f32(&self) -> Result<Tensor, Error> {
        self.dequantize()
    }

    #[inline(never)]
    fn after<'a>(&'a self, left: &'a Tensor) -> Result<Box<dyn Factors + 'a>, Error> {
        Ok(Box::new(self.times(left)?))
    }
}
