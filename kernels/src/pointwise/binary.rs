//! The functions of two numbers.

use kernel_runtime::Error;

use super::{Binary, Input, Operand, Pointwise, Unary};
use crate::call::{Call, operation};
use crate::{Bitwise, Numeric, Real, Scalar, Tensor, Writable};

impl Binary {
    pub(crate) fn write_for<T: Scalar, U: Scalar>(
        self,
        call: Call,
        (a, b): (impl Operand<T>, impl Operand<T>),
        y: &mut impl Writable<U>,
    ) -> Result<(), Error> {
        let (a, b) = (a.__input(call)?, b.__input(call)?);
        // As in PyTorch, a half that was made from a number is equal to that number.
        self.write(call, [a, if self.is_comparison() { b.rounded_to(T::DTYPE) } else { b }], y)
    }
}

macro_rules! functions {
    ($bound:ident, $second:ty => $result:ty: $($name:ident, $into:ident = $function:ident, $doc:literal;)*) => {$(
        operation! {
            #[doc = $doc]
            ///
            /// # Errors
            ///
            /// If the shapes do not broadcast.
            fn $name, $into<T: $bound>(a: &Tensor<T>, b: $second) -> y: $result =
                |call| Binary::$function.write_for(call, (a, b), y)
        }
    )*};
}

functions! { Numeric, &Tensor<T> => T:
    add, add_into = Add, "`a + b`, with broadcasting. To add a scalar, use the `+` operator.";
    sub, sub_into = Sub, "`a - b`, with broadcasting. To subtract a scalar, use the `-` operator.";
    mul, mul_into = Mul, "`a * b` for each element, with broadcasting. For a scalar, use the `*` operator.";
    div, div_into = Div, "`a / b`, with broadcasting. Integer division rounds towards zero, and gives 0 if `b` is 0.";
}

functions! { Numeric, impl Operand<T> => T:
    floor_divide, floor_divide_into = FloorDivide, "`a / b`, rounded down. Integers give 0 if `b` is 0.";
    remainder, remainder_into = Remainder, "The remainder of [`floor_divide`], with the sign of `b`, like PyTorch's `%`.";
    fmod, fmod_into = Fmod, "The remainder with the sign of `a`, like Rust's `%`. Integers give 0 if `b` is 0.";
    maximum, maximum_into = Maximum, "The elementwise maximum of `a` and `b`. It is NaN if either is NaN.";
    minimum, minimum_into = Minimum, "The elementwise minimum of `a` and `b`. It is NaN if either is NaN.";
}

functions! { Real, impl Operand<T> => T:
    atan2, atan2_into = Atan2, "The four-quadrant arctangent of `a / b`, in radians.";
    hypot, hypot_into = Hypot, "`√(a² + b²)`, computed without intermediate overflow.";
}

functions! { Scalar, impl Operand<T> => bool:
    eq, eq_into = Eq, "`a == b` for each element.";
    ne, ne_into = Ne, "`a != b` for each element.";
    lt, lt_into = Lt, "`a < b` for each element.";
    le, le_into = Le, "`a <= b` for each element.";
    gt, gt_into = Gt, "`a > b` for each element.";
    ge, ge_into = Ge, "`a >= b` for each element.";
}

functions! { Bitwise, impl Operand<T> => T:
    bitwise_and, bitwise_and_into = And, "`a & b` for each element. For `bool`s, it is logical AND.";
    bitwise_or, bitwise_or_into = Or, "`a | b` for each element. For `bool`s, it is logical OR.";
    bitwise_xor, bitwise_xor_into = Xor, "`a ^ b` for each element.";
}

operation! {
    /// `!x` for each element. For `bool`s, it is logical NOT.
    fn bitwise_not, bitwise_not_into<T: Bitwise>(x: &Tensor<T>) -> y: T = |call: Call| {
        let ones = if T::DTYPE == crate::dtype::DType::Bool { 1 } else { u32::MAX };
        Binary::Xor.write(call, [x.__input(call)?, Input::constant(ones)], y)
    }
}

operation! {
    /// Raises `a` to the power of `b`, elementwise. For integers, a fractional result is rounded towards zero.
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn pow, pow_into<T: Numeric>(a: &Tensor<T>, b: impl Operand<T>) -> y: T = |call: Call| {
        use Unary::*;
        // PyTorch has these short cuts too.
        let (powers, number) = ([(2.0, Square), (3.0, Cube), (0.5, Sqrt), (-0.5, Rsqrt), (-1.0, Reciprocal)], b.__input(call)?.number());
        match powers.into_iter().find(|(power, _)| number == Some(*power)) {
            Some((_, function)) => function.write(call, [a.__input(call)?], y),
            None => Binary::Pow.write_for(call, (a, b), y),
        }
    }
}
