//! The cross-entropy of logits and target classes, with no tensor of probabilities between.

use kernel_runtime::prelude::*;

use crate::call::{Call, Destination, pooled, write};
use crate::rows::{ByRows, Column, Input, Pass, Row, Rows, Writes, launch_team, row_kernel};
use crate::{Real, Tensor, Writable, div, div_into, mean, sum, sum_into};

/// How a loss function combines the losses of individual targets, like PyTorch's `reduction`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// The mean over the targets that are not ignored. It is NaN if there are no such targets.
    Mean,
    /// The sum of the losses.
    Sum,
    /// No reduction: the result has a loss for each target, which is 0 for an ignored target.
    None,
}

/// The options of [`cross_entropy`].
#[derive(Clone, Copy, Debug)]
#[must_use]
#[non_exhaustive]
pub struct CrossEntropy {
    ignore_index: u32,
    reduction: Reduction,
}

impl Default for CrossEntropy {
    fn default() -> Self {
        Self { ignore_index: Self::IGNORE_INDEX, reduction: Reduction::Mean }
    }
}

impl CrossEntropy {
    /// The target that is ignored by default: PyTorch's -100, cast to `u32`.
    pub const IGNORE_INDEX: u32 = (-100i32).cast_unsigned();

    /// The default options: the mean loss over all targets that are not [`Self::IGNORE_INDEX`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the target value to ignore. Such targets add nothing to the loss or the gradient.
    pub fn ignore_index(self, ignore_index: u32) -> Self {
        Self { ignore_index, ..self }
    }

    /// Sets how the losses are combined.
    pub fn reduction(self, reduction: Reduction) -> Self {
        Self { reduction, ..self }
    }

    fn loss_shape(self, targets: &Tensor<u32>) -> &[usize] {
        if self.reduction == Reduction::None { targets.shape() } else { &[] }
    }
}

/// The greatest logit, and the sum of `exp(logit - greatest)`. That is NaN if there is no `target`.
#[device]
fn normaliser<const SIZE: usize, const SUBGROUPS: bool, const W: usize>(
    row: &mut Row<SIZE, SUBGROUPS, W>,
    target: usize,
    logit: impl Fn(Column) -> f32,
) -> (f32, f32) {
    let max = row.max(&logit);
    let sum = row.sum(|i| (logit(i) - max).exp());
    (max, if target < row.len() && max.is_finite() { sum } else { f32::NAN })
}

row_kernel!(
    pub(crate) fn cross_entropy_rows<
        T: Float,
        const SIZE: usize,
        const SUBGROUPS: bool,
        const W: usize,
    >(
        pass: Pass,
        ignore_index: u32,
        x: Input<T, W>,
        targets: &[u32],
        losses: &mut [f32],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let (x, target) = (row.line(x), targets[row.index()] as usize);
        let (max, sum) = normaliser(&mut row, target, |i| x.at(i));
        let logit = if target < row.len() { x.at_index(target) } else { 0.0 };
        let is_ignored = target == ignore_index as usize;
        row.give(losses, if is_ignored { 0.0 } else { max - logit + sum.ln() });
    }
);

row_kernel!(
    /// `grad` has the gradient of each row's loss, or one for all.
    pub(crate) fn cross_entropy_backward_rows<
        T: Float,
        const SIZE: usize,
        const SUBGROUPS: bool,
        const W: usize,
    >(
        pass: Pass,
        ignore_index: u32,
        x: Input<T, W>,
        targets: &[u32],
        grad: &[f32],
        grad_x: &mut [[T; W]],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let (x, target) = (row.line(x), targets[row.index()] as usize);
        let (max, sum) = normaliser(&mut row, target, |i| x.at(i));
        let (grad, scale) = (grad[row.index().min(grad.len() - 1)], sum.recip());
        row.write(grad_x, |i| {
            let error = (x.at(i) - max).exp() * scale - if i.index == target { 1.0 } else { 0.0 };
            if target == ignore_index as usize { 0.0 } else { grad * error }
        });
    }
);

#[kernel(workgroup_size = 64)]
pub(crate) fn mark_counted(ignore_index: u32, targets: &[u32], counted: &mut [f32]) {
    let i = global_id().x;
    if i < targets.len() {
        counted[i] = if targets[i] == ignore_index { 0.0 } else { 1.0 };
    }
}

/// The cross-entropy loss `-log_softmax(logits)[target]` as `f32`, like `torch.nn.functional.cross_entropy`.
///
/// `logits` is `[N, classes]` and `targets` is `[N]`. As in PyTorch, both may have more trailing axes, and
/// logits of `[classes]` take a scalar target. An out-of-range target gives NaN. It is not an error, because
/// the targets are on the device and the call does not wait to check them.
///
/// # Errors
///
/// If the shapes are incompatible.
pub fn cross_entropy<T: Real>(
    logits: &Tensor<T>,
    targets: &Tensor<u32>,
    options: CrossEntropy,
) -> Result<Tensor<f32>, Error> {
    pooled(logits.device(), |loss| cross_entropy_into(logits, targets, options, loss))
}

/// Like [`cross_entropy`], but writes to the [output](crate#outputs) that you pass.
pub fn cross_entropy_into<T: Real>(
    logits: &Tensor<T>,
    targets: &Tensor<u32>,
    options: CrossEntropy,
    loss: &mut impl Writable<f32>,
) -> Result<(), Error> {
    let problem = Problem::new("cross_entropy", logits, targets, options)?;
    let call = problem.call;
    write(call.name, loss, |loss| {
        call.output(loss, options.loss_shape(targets))?;
        let _operation = call.profile(|| ([4, logits.len()], [logits.bytes(), targets.bytes()]));
        let each = |losses: &mut Tensor| problem.forward(call.output(losses, targets.shape())?);
        match options.reduction {
            Reduction::None => each(loss),
            Reduction::Sum => sum_into(&pooled(call.device, each)?, None, loss),
            Reduction::Mean => {
                // The losses' sum could overflow.
                let of_all = mean(&pooled(call.device, each)?, None)?;
                div_into(&of_all, &mean(&problem.counted()?, None)?, loss)
            }
        }
    })
}

/// The backward pass of [`cross_entropy`], which returns the gradient of the logits.
///
/// `grad` is the gradient of the loss. To start backpropagation from a scalar loss, pass
/// `Tensor::full(&device, &[], 1.0)`.
///
/// # Errors
///
/// If the shapes are incompatible.
pub fn cross_entropy_backward<T: Real>(
    grad: &Tensor<f32>,
    logits: &Tensor<T>,
    targets: &Tensor<u32>,
    options: CrossEntropy,
) -> Result<Tensor<T>, Error> {
    pooled(logits.device(), |y| cross_entropy_backward_into(grad, logits, targets, options, y))
}

/// Like [`cross_entropy_backward`], but writes to the [output](crate#outputs) that you pass.
pub fn cross_entropy_backward_into<T: Real>(
    grad: &Tensor<f32>,
    logits: &Tensor<T>,
    targets: &Tensor<u32>,
    options: CrossEntropy,
    grad_logits: &mut impl Writable<T>,
) -> Result<(), Error> {
    let problem = Problem::new("cross_entropy_backward", logits, targets, options)?;
    let call = problem.call;
    call.check_shape("the gradient", grad, options.loss_shape(targets))?;
    write(call.name, grad_logits, |grad_logits| {
        let grad_x = call.output(grad_logits, logits.shape())?;
        let _operation = call.profile(|| ([7, logits.len()], [logits.bytes(), grad_x.bytes()]));
        let grad = match options.reduction {
            Reduction::Mean => div(grad, &sum(&problem.counted()?, None)?)?,
            _ => grad.contiguous()?,
        };
        problem.backward(grad.view()?, grad_x)
    })
}

struct Problem<'a, T: Real> {
    call: Call<'a>,
    logits: &'a Tensor<T>,
    /// That of the classes.
    axis: usize,
    targets: Tensor<u32>,
    ignore_index: u32,
}

impl<'a, T: Real> Problem<'a, T> {
    fn new(
        name: &'static str,
        logits: &'a Tensor<T>,
        targets: &Tensor<u32>,
        CrossEntropy { ignore_index, .. }: CrossEntropy,
    ) -> Result<Self, Error> {
        let (call, rank) = (Call::new(name, logits), logits.shape().len());
        let axis = usize::from(rank > 1);
        call.check_device(targets)?;
        call.require(rank > 0 && targets.shape() == logits.layout().shape_without(axis), || {
            let (logits, targets) = (logits.shape(), targets.shape());
            format!(
                "the logits are {logits:?} and the targets {targets:?}, but must be \
                 [N, classes, ..] and [N, ..]: the classes are axis 1"
            )
        })?;
        Ok(Self { call, logits, axis, targets: targets.contiguous()?, ignore_index })
    }

    /// 1 for each target, or 0 if it is ignored.
    fn counted(&self) -> Result<Tensor, Error> {
        let (device, targets) = (self.call.device, self.targets.view()?);
        let mut counted = Tensor::empty(device, &[targets.len()])?;
        let grid = Grid::threads(targets.len());
        mark_counted::launch(device, grid, self.ignore_index, targets, counted.view_mut()?)?;
        Ok(counted)
    }

    fn forward(&self, losses: Destination<f32>) -> Result<(), Error> {
        let ((rows, x), targets, mut losses) = (self.rows()?, self.targets.view()?, losses.open()?);
        rows.run(2, Writes::EachRow, |step| {
            launch_team!(
                step,
                cross_entropy_rows::<T>(self.ignore_index, x.view()?, targets, &mut losses)
            )
        })
    }

    fn backward(&self, grad: View<f32>, grad_x: Destination<T>) -> Result<(), Error> {
        let ((rows, x), targets, mut grad_x) = (self.rows()?, self.targets.view()?, grad_x.open()?);
        rows.run(2, Writes::elements([&grad_x]), |step| {
            let (ignored, y) = (self.ignore_index, grad_x.reborrow());
            launch_team!(
                step,
                cross_entropy_backward_rows::<T>(ignored, x.view()?, targets, grad, y.cast()?)
            )
        })
    }

    fn rows(&self) -> Result<(Rows<'a>, ByRows<T>), Error> {
        let mut rows = Rows::along(self.call, self.logits.shape(), self.axis);
        rows.input(self.logits).map(|x| (rows, x))
    }
}
