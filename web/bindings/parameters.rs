//! The types that an operation's parameters can have. `src/parameters.ts` has the check for each.

use kernels::{Device, PerAxis, Quantized, Tensor, bf16, f16};

use crate::call::{Argument, Call, Parameter};
use crate::declare::Choice;
use crate::error::{Result, refuse};
use crate::tensor::{AnyTensor, DType, Typed};
use crate::value::{Generator, Held, KvCache};

pub type Axis = isize;
pub type Axes = Vec<isize>;
pub type Shape = Vec<usize>;
pub type Sizes = Vec<usize>;
/// A shape in which one size may be -1.
pub type OpenShape = Vec<f64>;
pub type Numbers = Vec<f64>;
pub type Bytes = Vec<u8>;
pub type Tensors = Vec<AnyTensor>;
/// A tensor of any float type, as `f32`.
pub type Float = Tensor<f32>;
/// A tensor of any integer type. A negative index becomes one that is out of range.
pub type Indices = Tensor<u32>;
pub type Mask = Tensor<bool>;

/// A tensor of floats as it is stored, or a quantised one.
pub enum Weight {
    F32(Tensor<f32>),
    F16(Tensor<f16>),
    Bf16(Tensor<bf16>),
    Quantized(Quantized),
}

/// Evaluates `$body` with `$weight` as the library's type, or `$otherwise` if it is quantised.
macro_rules! stored {
    ($weight:ident => $body:expr) => {
        $crate::parameters::stored!($weight => $body, $body)
    };
    ($weight:ident => $body:expr, $otherwise:expr) => {
        match &$weight {
            $crate::parameters::Weight::F32($weight) => $body,
            $crate::parameters::Weight::F16($weight) => $body,
            $crate::parameters::Weight::Bf16($weight) => $body,
            $crate::parameters::Weight::Quantized($weight) => $otherwise,
        }
    };
}
pub(crate) use stored;

/// A tensor or a number.
pub enum Operand {
    Tensor(AnyTensor),
    Number(f64),
}

macro_rules! plain {
    ($($ty:ty: $pattern:pat => $value:expr;)*) => {$(
        impl Parameter for $ty {
            fn from_argument(argument: Argument, _: &str, _: &mut Call) -> Result<Self> {
                let $pattern = argument else { unreachable!("the TypeScript checks the kind") };
                Ok($value)
            }
        }
    )*};
}

plain! {
    f64: Argument::Number(number) => number;
    f32: Argument::Number(number) => number as f32;
    u64: Argument::Number(number) => number as u64;
    usize: Argument::Number(number) => number as usize;
    isize: Argument::Number(number) => number as isize;
    bool: Argument::Number(number) => number != 0.0;
    String: Argument::Text(text) => text;
    Bytes: Argument::Bytes(bytes) => bytes;
    Numbers: Argument::Numbers(numbers) => numbers;
    Shape: Argument::Numbers(numbers) => numbers.iter().map(|&size| size as usize).collect();
    Axes: Argument::Numbers(numbers) => numbers.iter().map(|&axis| axis as isize).collect();
    PerAxis: Argument::Numbers(sizes) => match sizes[..] {
        [height, width] => [height as usize, width as usize].into(),
        _ => (sizes[0] as usize).into(),
    };
    KvCache: Argument::Held(Held::KvCache(cache)) => cache;
    Generator: Argument::Held(Held::Generator(generator)) => generator;
}

impl<T: Choice> Parameter for T {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self> {
        Ok(Self::named(&String::from_argument(argument, name, call)?))
    }
}

impl<T: Parameter> Parameter for Option<T> {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self> {
        match argument {
            Argument::Absent => Ok(None),
            _ => T::from_argument(argument, name, call).map(Some),
        }
    }
}

impl Parameter for Device {
    fn from_argument(_: Argument, _: &str, call: &mut Call) -> Result<Self> {
        Ok(call.device.clone())
    }
}

impl Parameter for AnyTensor {
    fn from_argument(argument: Argument, name: &str, _: &mut Call) -> Result<Self> {
        match argument {
            Argument::Held(Held::Tensor(x)) => Ok(x),
            _ => refuse!("`{name}` is quantised: convert it with `dequantize`"),
        }
    }
}

/// The list's length comes first.
impl Parameter for Tensors {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self> {
        let len = usize::from_argument(argument, name, call)?;
        (0..len).map(|index| call.take(&format!("{name}[{index}]"), None)).collect()
    }
}

fn converted<T: Typed>(x: &AnyTensor, name: &str, wanted: &str, fits: bool) -> Result<Tensor<T>> {
    if !fits {
        refuse!("`{name}` is {}, but must hold {wanted}: convert it with `cast`", x.dtype());
    }
    x.to()
}

impl Parameter for Float {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self> {
        let x = AnyTensor::from_argument(argument, name, call)?;
        converted(&x, name, "floats", x.dtype().is_float())
    }
}

impl Parameter for Indices {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self> {
        let x = AnyTensor::from_argument(argument, name, call)?;
        converted(&x, name, "integers", !x.dtype().is_float() && x.dtype() != DType::Bool)
    }
}

impl Parameter for Mask {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self> {
        let x = AnyTensor::from_argument(argument, name, call)?;
        converted(&x, name, "bool", x.dtype() == DType::Bool)
    }
}

impl Parameter for Weight {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self> {
        Ok(match argument {
            Argument::Held(Held::Quantized(weight)) => Self::Quantized(weight),
            Argument::Held(Held::Tensor(AnyTensor::F16(weight))) => Self::F16(weight),
            Argument::Held(Held::Tensor(AnyTensor::Bf16(weight))) => Self::Bf16(weight),
            _ => Self::F32(Float::from_argument(argument, name, call)?),
        })
    }
}

impl Parameter for Operand {
    fn from_argument(argument: Argument, name: &str, call: &mut Call) -> Result<Self> {
        match argument {
            Argument::Number(number) => Ok(Self::Number(number)),
            _ => AnyTensor::from_argument(argument, name, call).map(Self::Tensor),
        }
    }
}

impl From<AnyTensor> for Operand {
    fn from(x: AnyTensor) -> Self {
        Self::Tensor(x)
    }
}
