//! Brings the operands of an elementwise operation or a reduction to one type.
//!
//! Only four types are computed with, which keeps the download small. Halves are widened to `f32`.

use kernels::{Device, Tensor};

use crate::error::{Result, refuse};
use crate::parameters::Operand;
use crate::tensor::{AnyTensor, DType, Typed};

/// Evaluates `$body` with each operand as a tensor of their common type, which must be one of those
/// listed.
macro_rules! promoted {
    ($operands:tt as $($variant:ident)|+ => $body:expr) => {{
        let (names, operands) = $crate::promote::named!($operands);
        let (device, dtype) = $crate::promote::common_type(&names, &operands, &[$(DType::$variant),+])?;
        match dtype {
            $(DType::$variant => {
                let $operands = $crate::promote::all::<$crate::promote::element!($variant), _>(&device, &names, &operands)?;
                $body
            })+
            _ => unreachable!("`common_type` refuses the rest"),
        }
    }};
}

macro_rules! named {
    ([$($operand:ident),+]) => {
        ([$(stringify!($operand)),+], [$($crate::parameters::Operand::from($operand)),+])
    };
}

#[rustfmt::skip]
macro_rules! element {
    (F32) => { f32 };
    (I32) => { i32 };
    (U32) => { u32 };
    (Bool) => { bool };
}

/// As `promoted`, for an operation on numbers that gives one tensor.
macro_rules! numeric {
    ($operands:tt => $body:expr) => {
        $crate::promote::promoted!($operands as F32 | I32 | U32 => $body.map(AnyTensor::from))
    };
}

/// As `numeric`, with `bool` too.
macro_rules! scalar {
    ($operands:tt => $body:expr) => {
        $crate::promote::promoted!($operands as F32 | I32 | U32 | Bool => $body.map(AnyTensor::from))
    };
}

pub(crate) use {element, named, numeric, promoted, scalar};

pub fn common_type(
    names: &[&str],
    operands: &[Operand],
    allowed: &[DType],
) -> Result<(Device, DType)> {
    let widened = |x: &AnyTensor| if x.dtype().is_float() { DType::F32 } else { x.dtype() };
    let mut tensors = names.iter().zip(operands).filter_map(|(name, operand)| match operand {
        Operand::Tensor(x) => Some((name, x)),
        Operand::Number(_) => None,
    });
    let Some((name, first)) = tensors.next() else {
        refuse!(
            "`{}` or another operand must be a tensor, which gives the result's type",
            names[0]
        );
    };
    let dtype = first.dtype();
    if let Some((other, x)) = tensors.find(|(_, x)| widened(x) != widened(first)) {
        refuse!("`{name}` is {dtype} and `{other}` is {}: convert one with `cast`", x.dtype());
    }
    if !allowed.contains(&widened(first)) {
        let allowed = Vec::from_iter(allowed.iter().map(DType::to_string)).join(", ");
        refuse!("`{name}` is {dtype}: convert it with `cast` to one of {allowed}");
    }
    Ok((first.device().clone(), widened(first)))
}

pub fn all<T: Typed, const N: usize>(
    device: &Device,
    names: &[&str; N],
    operands: &[Operand; N],
) -> Result<[Tensor<T>; N]> {
    let tensors = names.iter().zip(operands).map(|(name, operand)| match operand {
        Operand::Tensor(x) => x.to(),
        Operand::Number(number) => constant(device, name, *number, T::TYPE)?.to(),
    });
    let tensors = tensors.collect::<Result<Vec<_>>>()?;
    Ok(tensors.try_into().expect("there is one for each operand"))
}

/// A tensor with no axes.
pub fn constant(device: &Device, name: &str, number: f64, dtype: DType) -> Result<AnyTensor> {
    check_exact(name, number, dtype)?;
    let x: AnyTensor = match dtype {
        _ if dtype.is_float() => Tensor::from_slice(device, &[number as f32], &[])?.into(),
        DType::U32 => Tensor::from_slice(device, &[number as u32], &[])?.into(),
        _ => Tensor::from_slice(device, &[number as i32], &[])?.into(),
    };
    x.cast(dtype)
}

/// A type that is not a float must hold the number exactly.
pub fn check_exact(name: &str, number: f64, dtype: DType) -> Result<()> {
    let (min, max): (f64, f64) = match dtype {
        DType::F32 | DType::F16 | DType::Bf16 => return Ok(()),
        DType::I32 => (i32::MIN.into(), i32::MAX.into()),
        DType::I16 => (i16::MIN.into(), i16::MAX.into()),
        DType::I8 => (i8::MIN.into(), i8::MAX.into()),
        DType::U32 => (0.0, u32::MAX.into()),
        DType::U16 => (0.0, u16::MAX.into()),
        DType::U8 => (0.0, u8::MAX.into()),
        DType::Bool => (0.0, 1.0),
    };
    if number.fract() != 0.0 || !(min..=max).contains(&number) {
        refuse!("`{name}` is {number}, but {dtype} holds only the integers from {min} to {max}");
    }
    Ok(())
}
