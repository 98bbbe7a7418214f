//! The losses that compare each element with a target of its own.

use kernel_runtime::Error;

use crate::call::{Call, operation};
use crate::pointwise::{Binary, Operand, Pointwise};
use crate::reduce::{Statistic, reduce};
use crate::{Real, Reduction, Tensor, sigmoid};

operation! {
    /// The squared error `(x - target)²`, reduced as `reduction` says. As with
    /// [`cross_entropy`](fn@crate::cross_entropy), the loss is `f32`.
    ///
    /// # Errors
    ///
    /// If the shapes differ.
    mse_loss, mse_loss_into(x, target; reduction: Reduction) -> y: f32 =
        |call| loss(call, Binary::SquaredDifference, x, target, reduction, y)
}

operation! {
    /// The backward pass of [`mse_loss`](fn@mse_loss), which returns the gradient of `x`.
    ///
    /// # Errors
    ///
    /// If the shapes of `x` and `target` differ, or `grad` does not have the shape of the loss.
    fn mse_loss_backward, mse_loss_backward_into<T: Real>(grad: &Tensor, x: &Tensor<T>, target: &Tensor<T>, reduction: Reduction) -> y: T =
        |call| gradient(call, (grad, 2.0), x, target, reduction, y)
}

operation! {
    /// The binary cross-entropy between `sigmoid(logits)` and the probabilities in `target`, reduced as
    /// `reduction` says. It does not overflow for any logit. The loss is `f32`.
    ///
    /// # Errors
    ///
    /// If the shapes differ.
    binary_cross_entropy_with_logits, binary_cross_entropy_with_logits_into(logits, target; reduction: Reduction) -> y: f32 =
        |call| loss(call, Binary::LogLoss, logits, target, reduction, y)
}

operation! {
    /// The backward pass of [`binary_cross_entropy_with_logits`](fn@binary_cross_entropy_with_logits), which
    /// returns the gradient of `logits`.
    ///
    /// # Errors
    ///
    /// If the shapes of `logits` and `target` differ, or `grad` does not have the shape of the loss.
    fn binary_cross_entropy_with_logits_backward, binary_cross_entropy_with_logits_backward_into<T: Real>(
        grad: &Tensor, logits: &Tensor<T>, target: &Tensor<T>, reduction: Reduction,
    ) -> y: T = |call| gradient(call, (grad, 1.0), &sigmoid(&logits.to_dtype::<f32>()?)?, target, reduction, y)
}

fn loss<T: Real>(
    call: Call,
    term: Binary,
    x: &Tensor<T>,
    target: &Tensor<T>,
    reduction: Reduction,
    y: &mut Tensor,
) -> Result<(), Error> {
    call.check_shape("the target", target, x.shape())?;
    let inputs = [x.__input(call)?, target.__input(call)?];
    let statistic = match reduction {
        Reduction::None => return term.write(call, inputs, y),
        Reduction::Sum => Statistic::Sum,
        Reduction::Mean => Statistic::Mean,
    };
    let y = call.output(y, &[])?;
    reduce::<f32, f32>(call, statistic, &term.of(call, inputs)?, None.into())?.convert_to(y)
}

/// `grad · scale · (prediction - target)`, over the count for a mean.
fn gradient<P: Real, T: Real>(
    call: Call,
    (grad, scale): (&Tensor, f32),
    prediction: &Tensor<P>,
    target: &Tensor<T>,
    reduction: Reduction,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    call.check_shape("the target", target, prediction.shape())?;
    call.check_shape(
        "the gradient",
        grad,
        if reduction == Reduction::None { target.shape() } else { &[] },
    )?;
    let count = if reduction == Reduction::Mean { target.len() as f32 } else { 1.0 };
    let error: Tensor = Binary::Sub.of(call, [prediction.__input(call)?, target.__input(call)?])?;
    Binary::Mul.write(call, [error.__input(call)?, (grad * (scale / count))?.__input(call)?], y)
}
