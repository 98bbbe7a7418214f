//! The types that an operation can return. `tools/generate.js` has the TypeScript for each.

use kernels::{Quantized, Tensor};

use crate::error::Result;
use crate::tensor::{AnyTensor, DType};
use crate::value::{Generator, Held, KvCache, Value};

pub trait Results {
    /// A result in `f32` is converted to `float`.
    fn into_values(self, float: DType) -> Result<Vec<Value>>;
}

/// A tensor whose type the caller chose.
pub struct Converted(pub AnyTensor);

impl Results for AnyTensor {
    fn into_values(self, float: DType) -> Result<Vec<Value>> {
        Converted(if self.dtype() == DType::F32 { self.cast(float)? } else { self })
            .into_values(float)
    }
}

impl<T: kernels::Scalar> Results for Tensor<T>
where
    AnyTensor: From<Self>,
{
    fn into_values(self, float: DType) -> Result<Vec<Value>> {
        AnyTensor::from(self).into_values(float)
    }
}

impl<A: Results, B: Results> Results for (A, B) {
    fn into_values(self, float: DType) -> Result<Vec<Value>> {
        Ok([self.0.into_values(float)?, self.1.into_values(float)?].into_iter().flatten().collect())
    }
}

macro_rules! unchanged {
    ($($ty:ty = $held:expr;)*) => {$(
        impl Results for $ty {
            fn into_values(self, _: DType) -> Result<Vec<Value>> {
                Ok(vec![Value($held(self))])
            }
        }
    )*};
}

unchanged! {
    Converted = |x: Self| Held::Tensor(x.0);
    Quantized = Held::Quantized;
    KvCache = Held::KvCache;
    Generator = Held::Generator;
}
