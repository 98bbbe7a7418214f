//! Elementwise arithmetic, comparisons and selection. Operands broadcast.

use super::prelude::*;
use crate::promote::{check_exact, constant};

/// As in PyTorch, a half that was made from a number is equal to that number.
macro_rules! compare {
    ($function:path, $a:ident, $b:ident) => {{
        let $b = match $b {
            Operand::Number(number) if $a.dtype().is_float() => {
                constant($a.device(), "b", number, $a.dtype())?.into()
            }
            _ => $b,
        };
        promoted!([$a, $b] as F32 | I32 | U32 | Bool => $function(&$a, &$b))
    }};
}

operations! {
    /// `a + b`, with broadcasting.
    pub fn add(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::add(&a, &b));
    /// `a - b`, with broadcasting.
    pub fn sub(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::sub(&a, &b));
    /// `a * b`, with broadcasting.
    pub fn mul(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::mul(&a, &b));
    /// `a / b`, with broadcasting. Integers round towards zero, and give 0 if `b` is 0.
    pub fn div(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::div(&a, &b));
    /// `a / b`, rounded down.
    pub fn floorDivide(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::floor_divide(&a, &b));
    /// The remainder of `floorDivide`, which has the sign of `b`.
    pub fn remainder(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::remainder(&a, &b));
    /// JavaScript's `a % b`, which has the sign of `a`.
    pub fn fmod(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::fmod(&a, &b));
    /// The greater of each pair, or NaN if either is.
    pub fn maximum(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::maximum(&a, &b));
    /// The lesser of each pair, or NaN if either is.
    pub fn minimum(a: Operand, b: Operand) -> AnyTensor =
        numeric!([a, b] => kernels::minimum(&a, &b));

    /// `a` to the power of `b`.
    pub fn pow(a: Operand, b: Operand) -> AnyTensor = match (a, b) {
        // The library has exact short cuts for common powers.
        (Operand::Tensor(a), Operand::Number(b)) if a.dtype().is_float() =>
            kernels::pow(&a.to::<f32>()?, b as f32).map(AnyTensor::from),
        (a, b) => numeric!([a, b] => kernels::pow(&a, &b)),
    };
    /// Limits each element to a range.
    pub fn clamp(x: AnyTensor, min: Operand, max: Operand) -> AnyTensor =
        numeric!([x, min, max] => kernels::clamp(&x, &min, &max));
    /// The angle of the point whose y is `a` and whose x is `b`.
    pub fn atan2(a: Operand, b: Operand) -> Float =
        promoted!([a, b] as F32 => kernels::atan2(&a, &b));
    /// The length of the vector `(a, b)`.
    pub fn hypot(a: Operand, b: Operand) -> Float =
        promoted!([a, b] as F32 => kernels::hypot(&a, &b));

    /// The absolute value.
    pub fn abs(x: AnyTensor) -> AnyTensor = numeric!([x] => kernels::abs(&x));
    /// `-x`.
    pub fn neg(x: AnyTensor) -> AnyTensor = numeric!([x] => kernels::neg(&x));
    /// -1, 0 or 1.
    pub fn sign(x: AnyTensor) -> AnyTensor = numeric!([x] => kernels::sign(&x));
    /// `x * x`.
    pub fn square(x: AnyTensor) -> AnyTensor = numeric!([x] => kernels::square(&x));

    /// The square root.
    pub fn sqrt(x: Float) -> Float = kernels::sqrt(&x);
    /// One over the square root.
    pub fn rsqrt(x: Float) -> Float = kernels::rsqrt(&x);
    /// `1 / x`.
    pub fn reciprocal(x: Float) -> Float = kernels::reciprocal(&x);
    /// Rounds down.
    pub fn floor(x: Float) -> Float = kernels::floor(&x);
    /// Rounds up.
    pub fn ceil(x: Float) -> Float = kernels::ceil(&x);
    /// Rounds to the nearest integer, and a tie to the even one.
    pub fn round(x: Float) -> Float = kernels::round(&x);
    /// Rounds towards zero.
    pub fn trunc(x: Float) -> Float = kernels::trunc(&x);
    /// e to the power of `x`.
    pub fn exp(x: Float) -> Float = kernels::exp(&x);
    /// 2 to the power of `x`.
    pub fn exp2(x: Float) -> Float = kernels::exp2(&x);
    /// `exp(x) - 1`, accurate near 0.
    pub fn expm1(x: Float) -> Float = kernels::expm1(&x);
    /// The natural logarithm.
    pub fn log(x: Float) -> Float = kernels::log(&x);
    /// The logarithm to base 2.
    pub fn log2(x: Float) -> Float = kernels::log2(&x);
    /// The logarithm to base 10.
    pub fn log10(x: Float) -> Float = kernels::log10(&x);
    /// `log(1 + x)`, accurate near 0.
    pub fn log1p(x: Float) -> Float = kernels::log1p(&x);
    /// The sine.
    pub fn sin(x: Float) -> Float = kernels::sin(&x);
    /// The cosine.
    pub fn cos(x: Float) -> Float = kernels::cos(&x);
    /// The tangent.
    pub fn tan(x: Float) -> Float = kernels::tan(&x);
    /// The inverse sine.
    pub fn asin(x: Float) -> Float = kernels::asin(&x);
    /// The inverse cosine.
    pub fn acos(x: Float) -> Float = kernels::acos(&x);
    /// The inverse tangent.
    pub fn atan(x: Float) -> Float = kernels::atan(&x);
    /// The hyperbolic sine.
    pub fn sinh(x: Float) -> Float = kernels::sinh(&x);
    /// The hyperbolic cosine.
    pub fn cosh(x: Float) -> Float = kernels::cosh(&x);
    /// The inverse hyperbolic sine.
    pub fn asinh(x: Float) -> Float = kernels::asinh(&x);
    /// The inverse hyperbolic cosine.
    pub fn acosh(x: Float) -> Float = kernels::acosh(&x);
    /// The inverse hyperbolic tangent.
    pub fn atanh(x: Float) -> Float = kernels::atanh(&x);
    /// The error function.
    pub fn erf(x: Float) -> Float = kernels::erf(&x);
    /// `1 - erf(x)`, accurate for a large `x`.
    pub fn erfc(x: Float) -> Float = kernels::erfc(&x);

    /// Whether each element is NaN.
    pub fn isnan(x: Float) -> Mask = kernels::isnan(&x);
    /// Whether each element is infinite.
    pub fn isinf(x: Float) -> Mask = kernels::isinf(&x);
    /// Whether each element is neither infinite nor NaN.
    pub fn isfinite(x: Float) -> Mask = kernels::isfinite(&x);

    /// `a === b` for each element, as bool.
    pub fn eq(a: AnyTensor, b: Operand) -> Mask = compare!(kernels::eq, a, b);
    /// `a !== b` for each element, as bool.
    pub fn ne(a: AnyTensor, b: Operand) -> Mask = compare!(kernels::ne, a, b);
    /// `a < b` for each element, as bool.
    pub fn lt(a: AnyTensor, b: Operand) -> Mask = compare!(kernels::lt, a, b);
    /// `a <= b` for each element, as bool.
    pub fn le(a: AnyTensor, b: Operand) -> Mask = compare!(kernels::le, a, b);
    /// `a > b` for each element, as bool.
    pub fn gt(a: AnyTensor, b: Operand) -> Mask = compare!(kernels::gt, a, b);
    /// `a >= b` for each element, as bool.
    pub fn ge(a: AnyTensor, b: Operand) -> Mask = compare!(kernels::ge, a, b);

    /// `a & b`, for integers and bool.
    pub fn bitwiseAnd(a: AnyTensor, b: Operand) -> AnyTensor =
        promoted!([a, b] as I32 | U32 | Bool => kernels::bitwise_and(&a, &b).map(AnyTensor::from));
    /// `a | b`, for integers and bool.
    pub fn bitwiseOr(a: AnyTensor, b: Operand) -> AnyTensor =
        promoted!([a, b] as I32 | U32 | Bool => kernels::bitwise_or(&a, &b).map(AnyTensor::from));
    /// `a ^ b`, for integers and bool.
    pub fn bitwiseXor(a: AnyTensor, b: Operand) -> AnyTensor =
        promoted!([a, b] as I32 | U32 | Bool => kernels::bitwise_xor(&a, &b).map(AnyTensor::from));
    /// `~x` for integers, and `!x` for bool.
    pub fn bitwiseNot(x: AnyTensor) -> AnyTensor =
        promoted!([x] as I32 | U32 | Bool => kernels::bitwise_not(&x).map(AnyTensor::from));

    /// `a` where `condition` is true, and `b` elsewhere.
    pub fn r#where(condition: Mask, a: Operand, b: Operand) -> AnyTensor =
        scalar!([a, b] => kernels::where_cond(&condition, &a, &b));
    /// `x`, with `value` where `mask` is true.
    pub fn maskedFill(x: AnyTensor, mask: Mask, value: Operand) -> AnyTensor =
        scalar!([x, value] => kernels::masked_fill(&x, &mask, &value));

    /// The numbers from `start` up to, but without, `end`.
    pub fn arange(device: Device, start: f64, end: f64, step: f64 = 1.0, dtype: DType = DType::F32) -> AnyTensor =
        evenly_spaced(&device, [start, end, step], dtype);
}

fn evenly_spaced(device: &Device, numbers: [f64; 3], dtype: DType) -> Result<AnyTensor> {
    let [start, end, step] = numbers;
    if dtype.is_float() {
        // The count comes from the numbers before they are rounded to `f32`, as in PyTorch.
        let len = ((end - start) / step).ceil();
        if !(0.0..f64::from(u32::MAX)).contains(&len)
            || (end - start) * step < 0.0
            || step.is_infinite()
        {
            refuse!("steps of {step} do not lead from {start} to {end} in under 2³² elements");
        }
        let counts = Tensor::arange(device, 0, len as u32, 1)?.to_dtype::<f32>()?;
        return AnyTensor::F32(((counts * step as f32)? + start as f32)?).cast(dtype);
    }
    if !matches!(dtype, DType::I32 | DType::U32) {
        refuse!("`dtype` is {dtype}, but must be a float type, int32 or uint32");
    }
    for (name, number) in ["start", "end", "step"].into_iter().zip(numbers) {
        check_exact(name, number, dtype)?;
    }
    Ok(match dtype {
        DType::I32 => Tensor::arange(device, start as i32, end as i32, step as i32)?.into(),
        _ => Tensor::arange(device, start as u32, end as u32, step as u32)?.into(),
    })
}
