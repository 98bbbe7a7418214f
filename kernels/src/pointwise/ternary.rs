//! The functions of three numbers.

use kernel_runtime::{Device, Error};

use super::access::Reading;
use super::{Input, Operand, Output, Pointwise, Ternary};
use crate::call::{Call, operation, pooled};
use crate::dtype::DType;
use crate::{Numeric, Scalar, Tensor};

operation! {
    /// Selects `a` where `condition` is true, and `b` elsewhere. This is `torch.where`, renamed because `where`
    /// is a Rust keyword.
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn where_cond, where_cond_into<T: Scalar>(condition: &Tensor<bool>, a: impl Operand<T>, b: impl Operand<T>) -> y: T =
        |call: Call| Ternary::Where.write(call, [condition.__input(call)?, a.__input(call)?, b.__input(call)?], y)
}

operation! {
    /// A copy of `x` with `value` wherever `mask` is true.
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn masked_fill, masked_fill_into<T: Scalar>(x: &Tensor<T>, mask: &Tensor<bool>, value: impl Operand<T>) -> y: T =
        |call: Call| Ternary::Where.write(call, [mask.__input(call)?, value.__input(call)?, x.__input(call)?], y)
}

operation! {
    /// Limits each element to the range from `min` to `max`, as `minimum(maximum(x, min), max)`.
    ///
    /// To apply only one bound, use [`maximum`](crate::maximum) or [`minimum`](crate::minimum).
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn clamp, clamp_into<T: Numeric>(x: &Tensor<T>, min: impl Operand<T>, max: impl Operand<T>) -> y: T =
        |call: Call| Ternary::Clamp.write(call, [x.__input(call)?, min.__input(call)?, max.__input(call)?], y)
}

impl<T: Numeric> Tensor<T> {
    /// A vector of `start`, `start + step` and so on, up to but not including `end`.
    ///
    /// ```
    /// # use kernels::{Device, Tensor};
    /// assert_eq!(Tensor::<i32>::arange(&Device::new()?, 5, 0, -2)?.to_vec()?, [5, 3, 1]);
    /// # Ok::<(), kernels::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a number is not finite, or `step` is 0 or leads away from `end`.
    pub fn arange(device: &Device, start: T, end: T, step: T) -> Result<Self, Error> {
        let (call, dtype) = (Call::on("arange", device), T::DTYPE);
        let [first, last, stride] = [start, end, step].map(|value| match dtype.wide() {
            // By its shortest decimal, so that the count is what Python gets for the same literals.
            DType::F32 => f32::from_bits(value.to_word()).to_string().parse().unwrap_or(f64::NAN),
            DType::I32 => value.to_word().cast_signed().into(),
            _ => f64::from(value.to_word()),
        });
        let len = ((last - first) / stride).ceil();
        call.require(
            len.is_finite() && stride.is_finite() && (last - first) * stride >= 0.0,
            || {
                format!(
                    "cannot go from {first} to {last} in steps of {stride}: all three must be \
                     finite, and the step must be nonzero and point towards the end"
                )
            },
        )?;
        // A decimal may be a little under the step, and so count an element that is `end` itself.
        let [from, to, by] = [start, end, step].map(|value| f32::from_bits(value.to_word()));
        let len = len
            - f64::from(
                dtype.is_float() && len > 1.0 && ((len - 1.0) as f32).mul_add(by, from) == to,
            );
        let inputs =
            [Input::made(Reading::Position, dtype), Input::constant(step), Input::constant(start)];
        pooled(device, |y| {
            let y = call.output(y, &[len as usize])?;
            Ternary::MulAdd.run(call, &inputs, *y.layout(), Output::new(y.open()?, dtype)?)
        })
    }
}
