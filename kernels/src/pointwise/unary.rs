//! The functions of one number.

use super::{Operand, Pointwise, Unary};
use crate::call::{Call, operation};
use crate::{Numeric, Real, Tensor};

macro_rules! functions {
    ($bound:ident -> $result:ty: $($name:ident, $into:ident = $function:ident, $doc:literal;)*) => {$(
        operation! {
            #[doc = $doc]
            fn $name, $into<T: $bound>(x: &Tensor<T>) -> y: $result =
                |call: Call| Unary::$function.write(call, [x.__input(call)?], y)
        }
    )*};
}

functions! { Numeric -> T:
    abs, abs_into = Abs, "The absolute value of each element.";
    neg, neg_into = Neg, "Negates each element.";
    sign, sign_into = Sign, "The sign of each element: -1, 0 or 1. As in PyTorch, NaN gives 0.";
    square, square_into = Square, "The square of each element.";
}

functions! { Real -> T:
    sqrt, sqrt_into = Sqrt, "The square root of each element.";
    rsqrt, rsqrt_into = Rsqrt, "The reciprocal square root, `1 / √x`.";
    reciprocal, reciprocal_into = Reciprocal, "The reciprocal, `1 / x`.";
    floor, floor_into = Floor, "Rounds each element down to a whole number.";
    ceil, ceil_into = Ceil, "Rounds each element up to a whole number.";
    round, round_into = Round, "Rounds each element to the nearest whole number, with ties to even.";
    trunc, trunc_into = Trunc, "Rounds each element towards zero.";
    exp, exp_into = Exp, "The exponential, `eˣ`.";
    exp2, exp2_into = Exp2, "The base-2 exponential, `2ˣ`.";
    expm1, expm1_into = Expm1, "`eˣ - 1`, which stays accurate near 0.";
    log, log_into = Log, "The natural logarithm.";
    log2, log2_into = Log2, "The logarithm to base 2.";
    log10, log10_into = Log10, "The logarithm to base 10.";
    log1p, log1p_into = Log1p, "`log(1 + x)`, which stays accurate near 0.";
    sin, sin_into = Sin, "The sine of an angle in radians.";
    cos, cos_into = Cos, "The cosine of an angle in radians.";
    tan, tan_into = Tan, "The tangent of an angle in radians.";
    asin, asin_into = Asin, "The inverse sine.";
    acos, acos_into = Acos, "The inverse cosine.";
    atan, atan_into = Atan, "The inverse tangent.";
    sinh, sinh_into = Sinh, "The hyperbolic sine.";
    cosh, cosh_into = Cosh, "The hyperbolic cosine.";
    asinh, asinh_into = Asinh, "The inverse hyperbolic sine.";
    acosh, acosh_into = Acosh, "The inverse hyperbolic cosine.";
    atanh, atanh_into = Atanh, "The inverse hyperbolic tangent.";
    erf, erf_into = Erf, "The error function.";
    erfc, erfc_into = Erfc, "`1 - erf(x)`, which stays accurate for a large `x`.";
}

functions! { Real -> bool:
    isnan, isnan_into = IsNan, "Whether each element is NaN.";
    isinf, isinf_into = IsInf, "Whether each element is infinite.";
    isfinite, isfinite_into = IsFinite, "Whether each element is neither infinite nor NaN.";
}
