//! Stochastic gradient descent.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::has_quads;
use crate::call::{Call, Claim, NOT_NEGATIVE};
use crate::{Real, Tensor, TensorMut, Writable};

/// The options of [`sgd_step`].
#[device]
#[derive(Clone, Copy, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Sgd {
    learning_rate: f32,
    momentum: f32,
    weight_decay: f32,
    #[specialize]
    nesterov: bool,
}

impl Sgd {
    /// Plain SGD, with no momentum and no weight decay.
    pub fn new(learning_rate: f32) -> Self {
        Self { learning_rate, momentum: 0.0, weight_decay: 0.0, nesterov: false }
    }

    /// Sets the momentum. Each step updates the velocity to `momentum · velocity + grad`, and uses that in
    /// place of the gradient.
    pub fn momentum(self, momentum: f32) -> Self {
        Self { momentum, ..self }
    }

    /// Adds `weight_decay · param` to the gradient.
    pub fn weight_decay(self, weight_decay: f32) -> Self {
        Self { weight_decay, ..self }
    }

    /// Selects Nesterov momentum, in which each step uses `grad + momentum · velocity` with the updated
    /// velocity.
    pub fn nesterov(self) -> Self {
        Self { nesterov: true, ..self }
    }
}

#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16], W = [1, 4]))]
pub(crate) fn sgd<T: Float, const W: usize>(
    options: Sgd,
    grad: &[[T; W]],
    param: &mut [[T; W]],
    velocity: Option<&mut [[f32; W]]>,
) {
    let (i, Sgd { learning_rate, momentum, weight_decay, nesterov }) = (global_id().x, options);
    if i < param.len() {
        let (old, grad) = (param[i].map(T::to_f32), grad[i].map(T::to_f32));
        let mut direction: [f32; W] =
            if weight_decay == 0.0 { grad } else { from_fn(|j| grad[j] + weight_decay * old[j]) };
        if let Some(velocity) = velocity {
            let before = velocity[i];
            let after: [f32; W] = from_fn(|j| momentum * before[j] + direction[j]);
            velocity[i] = after;
            direction =
                if nesterov { from_fn(|j| direction[j] + momentum * after[j]) } else { after };
        }
        param[i] = from_fn(|j| T::from_f32(old[j] - learning_rate * direction[j]));
    }
}

/// A mutable reference to a tensor or to a [`TensorMut`], or an `Option` of one to a tensor.
pub trait Velocity<'a> {
    fn target(self) -> Option<TensorMut<'a>>;
}

impl<'a, W: Writable<f32>> Velocity<'a> for &'a mut W {
    fn target(self) -> Option<TensorMut<'a>> {
        Some(self.__target())
    }
}

impl<'a> Velocity<'a> for Option<&'a mut Tensor<f32>> {
    fn target(self) -> Option<TensorMut<'a>> {
        self.map(Writable::__target)
    }
}

/// Updates `param` with one step of stochastic gradient descent, like `torch.optim.SGD`, in one launch.
///
/// `velocity` is the momentum buffer. It starts as zeros, and is `f32` whatever the parameter's type. With no
/// momentum, it may be `None`.
///
/// # Errors
///
/// If the shapes differ, an option is negative or not finite, or there is momentum but no `velocity`.
pub fn sgd_step<'a, T: Real>(
    param: &mut impl Writable<T>,
    grad: &Tensor<T>,
    velocity: impl Velocity<'a>,
    options: Sgd,
) -> Result<(), Error> {
    let (call, mut velocity) = (Call::new("sgd_step", grad), velocity.target());
    let mut param = Claim::update(call.name, param)?;
    let mut velocity = velocity.as_mut().map(|own| Claim::update(call.name, own)).transpose()?;
    update(call, param.tensor(), grad, velocity.as_mut().map(Claim::tensor), options)?;
    param.commit().and_then(|()| velocity.map_or(Ok(()), Claim::commit))
}

fn update<T: Real>(
    call: Call,
    param: &mut Tensor<T>,
    grad: &Tensor<T>,
    velocity: Option<&mut Tensor<f32>>,
    options: Sgd,
) -> Result<(), Error> {
    call.check_device(param)?;
    call.check_shape("the gradient", grad, param.shape())?;
    call.check_setting("the learning rate", options.learning_rate, NOT_NEGATIVE)?;
    call.check_setting("the momentum", options.momentum, NOT_NEGATIVE)?;
    call.check_setting("the weight decay", options.weight_decay, NOT_NEGATIVE)?;
    match &velocity {
        Some(velocity) => call.check_shape("the velocity", velocity, param.shape())?,
        None => call.require(options.momentum == 0.0, || {
            format!(
                "the momentum is {}, so `velocity` must be a tensor, not `None`",
                options.momentum
            )
        })?,
    }
    let state = velocity.as_ref().map_or(0, |velocity| 2 * velocity.bytes());
    let _operation = call.profile(|| ([6, grad.len()], [3 * grad.bytes(), state]));

    let grad = grad.contiguous()?;
    let (grad, param) = (grad.view()?, param.view_mut()?);
    let velocity = velocity.map(Tensor::view_mut).transpose()?;
    let in_quads = [grad, param.view()].into_iter().all(has_quads)
        && velocity.as_ref().map(ViewMut::view).is_none_or(has_quads);
    let launch = if in_quads { launch::<T, 4> } else { launch::<T, 1> };
    launch(options, grad, param, velocity)
}

fn launch<T: Real, const W: usize>(
    options: Sgd,
    grad: View<T>,
    param: ViewMut<T>,
    velocity: Option<ViewMut<f32>>,
) -> Result<(), Error> {
    let (grid, velocity) =
        (Grid::threads(grad.len() / W), velocity.map(ViewMut::cast).transpose()?);
    sgd::launch::<T, W>(grad.device(), grid, options, grad.cast()?, param.cast()?, velocity)
}
