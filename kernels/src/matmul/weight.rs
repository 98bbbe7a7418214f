//! What can be an operand of a matmul.

use kernel_runtime::Error;

use super::launch::Stored;
use super::shape::Dimensions;
use crate::call::Call;
use crate::erased::Erased;
use crate::{Quantized, Real, Tensor};

/// The `[N, K]` weight of a linear layer: a [`Tensor`] of any [`Real`] type, or a [`Quantized`].
pub trait Weight: Sealed {}

impl<W: Sealed> Weight for W {}

pub trait Sealed {
    /// The type without its references.
    type Stored: Stored;

    fn operand(&self, call: Call) -> Result<Operand<'_>, Error>;

    /// The weight as a tensor, if it is not one.
    fn unpacked(&self) -> Result<Option<Tensor>, Error> {
        Ok(None)
    }
}

/// An operand that is known to be on the call's device.
pub struct Operand<'a> {
    pub shape: &'a [usize],
    pub dimensions: Dimensions,
    pub bytes: u64,
    pub elements: Erased<'a>,
}

impl<T: Real> Sealed for Tensor<T> {
    type Stored = Self;

    fn operand(&self, call: Call) -> Result<Operand<'_>, Error> {
        call.cutting().check_device(self)?;
        let dimensions = self.shape().iter().copied().zip(self.strides().iter().copied()).collect();
        Ok(Operand {
            shape: self.shape(),
            dimensions,
            bytes: self.bytes(),
            elements: self.erased()?,
        })
    }
}

impl Sealed for Quantized {
    type Stored = Self;

    fn operand(&self, call: Call) -> Result<Operand<'_>, Error> {
        call.require(self.device() == call.device, || {
            format!("{self:?} and the other tensors are on different devices")
        })?;
        let (shape, elements) = (self.shape(), Erased::new(self.words(), self.format())?);
        let dimensions = shape.iter().copied().zip(self.strides()).collect();
        Ok(Operand { shape, dimensions, bytes: self.bytes(), elements })
    }

    #[inline]
    fn unpacked(&self) -> Result<Option<Tensor>, Error> {
        self.dequantize().map(Some)
    }
}

impl<W: Sealed> Sealed for &W {
    type Stored = W::Stored;

    fn operand(&self, call: Call) -> Result<Operand<'_>, Error> {
        W::operand(self, call)
    }

    fn unpacked(&self) -> Result<Option<Tensor>, Error> {
        W::unpacked(self)
    }
}
