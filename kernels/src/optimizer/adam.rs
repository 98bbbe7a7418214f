//! Adam and AdamW.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::has_quads;
use crate::call::{BELOW_ONE, Call, Claim, NOT_NEGATIVE};
use crate::{Real, Tensor, Writable};

/// The options of [`adam_step`].
#[derive(Clone, Copy, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Adam {
    learning_rate: f32,
    betas: [f32; 2],
    eps: f32,
    weight_decay: f32,
    is_decoupled: bool,
}

impl Adam {
    /// Adam with PyTorch's defaults: betas of 0.9 and 0.999, an `eps` of 10⁻⁸, and no weight decay.
    pub fn new(learning_rate: f32) -> Self {
        Self {
            learning_rate,
            betas: [0.9, 0.999],
            eps: 1e-8,
            weight_decay: 0.0,
            is_decoupled: false,
        }
    }

    /// Sets the decay rates of the running means of the gradient and of its square.
    pub fn betas(self, beta1: f32, beta2: f32) -> Self {
        Self { betas: [beta1, beta2], ..self }
    }

    /// Sets the term that is added to the denominator.
    pub fn eps(self, eps: f32) -> Self {
        Self { eps, ..self }
    }

    /// Adds `weight_decay · param` to the gradient, as `torch.optim.Adam` does.
    pub fn weight_decay(self, weight_decay: f32) -> Self {
        Self { weight_decay, is_decoupled: false, ..self }
    }

    /// Selects AdamW, in which each step first scales the parameter by `1 - learning_rate · weight_decay`.
    pub fn decoupled_weight_decay(self, weight_decay: f32) -> Self {
        Self { weight_decay, is_decoupled: true, ..self }
    }

    /// With no `step`, the kernel removes the means' biases.
    fn at_step(self, call: Call, step: Option<usize>) -> Result<Step, Error> {
        let Self { learning_rate, betas, eps, weight_decay, is_decoupled } = self;
        call.check_setting("the learning rate", learning_rate, NOT_NEGATIVE)?;
        call.check_setting("beta1", betas[0], BELOW_ONE)?;
        call.check_setting("beta2", betas[1], BELOW_ONE)?;
        call.check_setting("eps", eps, NOT_NEGATIVE)?;
        call.check_setting("the weight decay", weight_decay, NOT_NEGATIVE)?;
        call.require(step != Some(0), || "`step` is 0, but it counts from 1".into())?;
        let [first, second] =
            betas.map(|beta| step.map_or(1.0, |step| 1.0 - f64::from(beta).powf(step as f64)));
        Ok(Step {
            betas,
            // A finite number stands for the logarithm of 0.
            log_betas: betas.map(|beta| f64::from(beta).ln().max(-100.0) as f32),
            eps,
            size: (f64::from(learning_rate) / first) as f32,
            correction: second.sqrt().recip() as f32,
            penalty: if is_decoupled { 0.0 } else { weight_decay },
            kept: if is_decoupled { 1.0 - learning_rate * weight_decay } else { 1.0 },
        })
    }
}

#[device]
#[derive(Clone, Copy)]
pub(crate) struct Step {
    betas: [f32; 2],
    log_betas: [f32; 2],
    eps: f32,
    /// The learning rate, over the first moment's bias.
    size: f32,
    /// Removes the bias of the second moment's root.
    correction: f32,
    penalty: f32,
    kept: f32,
}

#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16], W = [1, 4]))]
pub(crate) fn adam<T: Float, const W: usize>(
    step: Step,
    #[specialize] taken: Option<&[u32]>,
    grad: &[[T; W]],
    param: &mut [[T; W]],
    m: &mut [[f32; W]],
    v: &mut [[f32; W]],
) {
    let (i, [beta1, beta2]) = (global_id().x, step.betas);
    let (mut size, mut correction) = (step.size, step.correction);
    if let Some(taken) = taken {
        let [first, second] = step.log_betas.map(|log| -((taken[0] as f32 + 1.0) * log).exp_m1());
        (size, correction) = (size / first, second.sqrt().recip());
    }
    if i < param.len() {
        let (old, grad) = (param[i].map(T::to_f32), grad[i].map(T::to_f32));
        let (mut mean, mut square) = (m[i], v[i]);
        param[i] = from_fn(|j| {
            let grad = if step.penalty == 0.0 { grad[j] } else { grad[j] + step.penalty * old[j] };
            mean[j] = beta1 * mean[j] + (1.0 - beta1) * grad;
            square[j] = beta2 * square[j] + (1.0 - beta2) * grad * grad;
            let spread = square[j].sqrt() * correction + step.eps;
            T::from_f32(step.kept * old[j] - size * mean[j] / spread)
        });
        (m[i], v[i]) = (mean, square);
    }
}

/// Updates `param` with one step of Adam or AdamW, in one launch.
///
/// `m` and `v` are the running means of the gradient and of its square. They start as zeros, and
/// are `f32` whatever the parameter's type. `step` counts from 1.
///
/// # Errors
///
/// If the shapes differ, `step` is 0, or an option is out of range. It also fails in a
/// [recording](Device::record), because a replay could not advance `step`. Use [`adam_step_recordable`] there.
pub fn adam_step<T: Real>(
    param: &mut impl Writable<T>,
    grad: &Tensor<T>,
    m: &mut impl Writable<f32>,
    v: &mut impl Writable<f32>,
    options: Adam,
    step: usize,
) -> Result<(), Error> {
    let call = Call::new("adam_step", grad);
    call.refuse_in_recording("`step`", "use `adam_step_recordable`")?;
    claim(call, (options.at_step(call, Some(step))?, None), param, grad, (m, v))
}

/// A form of [`adam_step`] that can be [recorded](Device::record), because its step count is on the device.
///
/// `steps_taken` is a one-element tensor that starts at 0. Call [`increment`](crate::increment) on it after you
/// have updated the last parameter.
///
/// # Errors
///
/// If the shapes differ, or an option is out of range.
pub fn adam_step_recordable<T: Real>(
    param: &mut impl Writable<T>,
    grad: &Tensor<T>,
    m: &mut impl Writable<f32>,
    v: &mut impl Writable<f32>,
    options: Adam,
    steps_taken: &Tensor<u32>,
) -> Result<(), Error> {
    let call = Call::new("adam_step_recordable", grad);
    call.check_device(steps_taken)?;
    call.require(steps_taken.len() == 1, || {
        format!("`steps_taken` is {:?}, but must have exactly one element", steps_taken.shape())
    })?;
    claim(call, (options.at_step(call, None)?, Some(steps_taken.storage())), param, grad, (m, v))
}

fn claim<T: Real>(
    call: Call,
    step: (Step, Option<View<u32>>),
    param: &mut impl Writable<T>,
    grad: &Tensor<T>,
    (m, v): (&mut impl Writable<f32>, &mut impl Writable<f32>),
) -> Result<(), Error> {
    let mut param = Claim::update(call.name, param)?;
    let (mut m, mut v) = (Claim::update(call.name, m)?, Claim::update(call.name, v)?);
    update(call, step, param.tensor(), grad, [m.tensor(), v.tensor()])?;
    param.commit().and_then(|()| m.commit()).and_then(|()| v.commit())
}

fn update<T: Real>(
    call: Call,
    (step, taken): (Step, Option<View<u32>>),
    param: &mut Tensor<T>,
    grad: &Tensor<T>,
    [m, v]: [&mut Tensor<f32>; 2],
) -> Result<(), Error> {
    let device = call.device;
    call.check_device(param)?;
    call.check_shape("the gradient", grad, param.shape())?;
    call.check_shape("m", m, param.shape())?;
    call.check_shape("v", v, param.shape())?;
    let _operation = call.profile(|| ([14, grad.len()], [3 * grad.bytes(), 4 * m.bytes()]));

    let grad = grad.contiguous()?;
    let (grad, param, m, v) = (grad.view()?, param.view_mut()?, m.view_mut()?, v.view_mut()?);
    let in_quads = [grad, param.view()].into_iter().all(has_quads)
        && [m.view(), v.view()].into_iter().all(has_quads);
    let grid = Grid::threads(grad.len() / if in_quads { 4 } else { 1 });
    if in_quads {
        adam::launch::<T, 4>(
            device,
            grid,
            step,
            taken,
            grad.cast()?,
            param.cast()?,
            m.cast()?,
            v.cast()?,
        )
    } else {
        adam::launch::<T, 1>(
            device,
            grid,
            step,
            taken,
            grad.cast()?,
            param.cast()?,
            m.cast()?,
            v.cast()?,
        )
    }
}
