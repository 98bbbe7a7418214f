//! Softmax and its logarithm, forward and backward.

use kernel_runtime::prelude::*;

use crate::call::{Call, operation};
use crate::rows::{Input, Pass, RUN, Row, Rows, Writes, launch_team, row_kernel};
use crate::{Real, Tensor};

row_kernel!(
    pub(crate) fn softmax_rows<
        T: Float,
        const SIZE: usize,
        const SUBGROUPS: bool,
        const W: usize,
    >(
        pass: Pass,
        #[specialize] is_log: bool,
        x: Input<T, W>,
        y: &mut [[T; W]],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let x = row.line(x);
        let max = row.max(|i| x.at(i));
        let term = |i| native::exp(x.at(i) - max);
        // On the CPU, reading a term again costs less than computing it.
        let keeps =
            W == RUN && T::MANTISSA_DIGITS == f32::MANTISSA_DIGITS && !is_log && row.is_whole();
        let sum = if keeps { row.write_and_sum(y, term) } else { row.sum(term) };
        // Not every driver makes a NaN of ∞ - ∞.
        let sum = if max.is_finite() { sum } else { f32::NAN };
        if is_log {
            let log_sum = sum.ln();
            row.write(y, |i| x.at(i) - max - log_sum);
        } else if keeps {
            row.scale(y, sum.recip());
        } else {
            let scale = sum.recip();
            row.write(y, |i| term(i) * scale);
        }
    }
);

row_kernel!(
    pub(crate) fn softmax_backward_rows<
        T: Float,
        const SIZE: usize,
        const SUBGROUPS: bool,
        const W: usize,
    >(
        pass: Pass,
        #[specialize] is_log: bool,
        grad: Input<T, W>,
        y: Input<T, W>,
        grad_x: &mut [[T; W]],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let (grad, y) = (row.line(grad), row.line(y));
        let sum = row.sum(|i| if is_log { grad.at(i) } else { grad.at(i) * y.at(i) });
        row.write(grad_x, |i| {
            let (grad, y) = (grad.at(i), y.at(i));
            if is_log { grad - y.exp() * sum } else { y * (grad - sum) }
        });
    }
);

operation! {
    /// The softmax along `axis`, `exp(x) / Σ exp(x)`.
    ///
    /// As in PyTorch, `-∞` gives 0, and a row that holds NaN, `+∞` or nothing but `-∞` gives NaN.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    softmax, softmax_into(x; axis: isize) -> y: T = |call| forward(call, false, x, axis, y)
}

operation! {
    /// The logarithm of [`softmax`] along `axis`. It stays accurate even where the softmax would round to 0.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    log_softmax, log_softmax_into(x; axis: isize) -> y: T = |call| forward(call, true, x, axis, y)
}

operation! {
    /// The backward pass of [`softmax`], which takes the forward pass's `output` and returns the gradient of
    /// its input.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the shapes differ.
    softmax_backward, softmax_backward_into(grad, output; axis: isize) -> grad_x: T =
        |call| backward(call, false, [grad, output], axis, grad_x)
}

operation! {
    /// The backward pass of [`log_softmax`], which takes the forward pass's `output` and returns the gradient
    /// of its input.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the shapes differ.
    log_softmax_backward, log_softmax_backward_into(grad, output; axis: isize) -> grad_x: T =
        |call| backward(call, true, [grad, output], axis, grad_x)
}

fn forward<T: Real>(
    call: Call,
    is_log: bool,
    x: &Tensor<T>,
    axis: isize,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let mut rows = Rows::along(call, x.shape(), x.layout().axis(call.name, axis)?);
    let y = call.output(y, x.shape())?;
    let _operation = call.profile(|| ([5, x.len()], [x.bytes(), y.bytes()]));
    let (x, mut y) = (rows.input(x)?, y.open()?);
    rows.run(2, Writes::elements([&y]), |step| {
        launch_team!(step, softmax_rows::<T>(is_log, x.view()?, y.reborrow().cast()?))
    })
}

fn backward<T: Real>(
    call: Call,
    is_log: bool,
    [grad, y]: [&Tensor<T>; 2],
    axis: isize,
    grad_x: &mut Tensor<T>,
) -> Result<(), Error> {
    let mut rows = Rows::along(call, y.shape(), y.layout().axis(call.name, axis)?);
    call.check_device(y)?;
    call.check_shape("the gradient", grad, y.shape())?;
    let grad_x = call.output(grad_x, y.shape())?;
    let _operation = call.profile(|| ([4, y.len()], [grad.bytes(), y.bytes(), grad_x.bytes()]));
    let (grad, y, mut grad_x) = (rows.input(grad)?, rows.input(y)?, grad_x.open()?);
    rows.run(1, Writes::elements([&grad_x]), |step| {
        let grad_x = grad_x.reborrow();
        launch_team!(
            step,
            softmax_backward_rows::<T>(is_log, grad.view()?, y.view()?, grad_x.cast()?)
        )
    })
}
