//! A tensor whose element type is a value.

use kernels::{Device, Scalar, Tensor, bf16, f16};

use crate::declare::{Choice, choices};
use crate::error::Result;

macro_rules! element_types {
    ($($variant:ident: $ty:ty = $text:literal,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum DType {
            $($variant),*
        }

        choices! {
            /// The type of a tensor's elements.
            DType { $($text => $variant),* }
        }

        #[derive(Clone)]
        pub enum AnyTensor {
            $($variant(Tensor<$ty>)),*
        }

        impl AnyTensor {
            pub fn dtype(&self) -> DType {
                match self {
                    $(Self::$variant(_) => DType::$variant),*
                }
            }

            pub fn empty(device: &Device, shape: &[usize], dtype: DType) -> Result<Self> {
                Ok(match dtype {
                    $(DType::$variant => Self::$variant(Tensor::empty(device, shape)?)),*
                })
            }
        }

        fn convert<T: Scalar>(x: &Tensor<T>, dtype: DType) -> Result<AnyTensor> {
            Ok(match dtype {
                $(DType::$variant => AnyTensor::$variant(x.to_dtype()?)),*
            })
        }

        $(
            impl From<Tensor<$ty>> for AnyTensor {
                fn from(x: Tensor<$ty>) -> Self {
                    Self::$variant(x)
                }
            }

            impl Typed for $ty {
                const TYPE: DType = DType::$variant;

                fn of(x: AnyTensor) -> Option<Tensor<Self>> {
                    if let AnyTensor::$variant(x) = x { Some(x) } else { None }
                }
            }
        )*
    };
}

element_types! {
    F32: f32 = "float32",
    F16: f16 = "float16",
    Bf16: bf16 = "bfloat16",
    I32: i32 = "int32",
    I16: i16 = "int16",
    I8: i8 = "int8",
    U32: u32 = "uint32",
    U16: u16 = "uint16",
    U8: u8 = "uint8",
    Bool: bool = "bool",
}

pub trait Typed: Scalar {
    const TYPE: DType;

    fn of(x: AnyTensor) -> Option<Tensor<Self>>;
}

/// Evaluates `$body` with `$x` as the typed tensor that `$tensor` holds.
macro_rules! typed {
    ($tensor:expr, $x:pat => $body:expr) => {
        $crate::tensor::typed!(@ [F32 F16 Bf16 I32 I16 I8 U32 U16 U8 Bool] $tensor, $x => $body)
    };
    (@ [$($variant:ident)*] $tensor:expr, $x:pat => $body:expr) => {
        match $tensor {
            $($crate::tensor::AnyTensor::$variant($x) => $body),*
        }
    };
}

/// As `typed`, for an operation that gives a tensor.
macro_rules! any_type {
    ($x:ident => $body:expr) => {
        $crate::tensor::typed!(&$x, $x => $body.map($crate::tensor::AnyTensor::from))
    };
}
pub(crate) use {any_type, typed};

impl DType {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16 | Self::Bf16)
    }
}

impl std::fmt::Display for DType {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl AnyTensor {
    pub fn shape(&self) -> &[usize] {
        typed!(self, x => x.shape())
    }

    pub fn device(&self) -> &Device {
        typed!(self, x => x.device())
    }

    /// A narrow type goes through its 32-bit form, which is exact, and needs far less code than a
    /// conversion for each pair of types.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        match self {
            _ if self.dtype() == dtype => Ok(self.clone()),
            Self::F32(x) => convert(x, dtype),
            Self::F16(x) => convert(&x.to_dtype::<f32>()?, dtype),
            Self::Bf16(x) => convert(&x.to_dtype::<f32>()?, dtype),
            Self::I32(x) => convert(x, dtype),
            Self::I16(x) => convert(&x.to_dtype::<i32>()?, dtype),
            Self::I8(x) => convert(&x.to_dtype::<i32>()?, dtype),
            Self::U32(x) => convert(x, dtype),
            Self::U16(x) => convert(&x.to_dtype::<u32>()?, dtype),
            Self::U8(x) => convert(&x.to_dtype::<u32>()?, dtype),
            Self::Bool(x) => convert(&x.to_dtype::<u32>()?, dtype),
        }
    }

    pub fn to<T: Typed>(&self) -> Result<Tensor<T>> {
        Ok(T::of(self.cast(T::TYPE)?).expect("it has just been converted"))
    }
}
