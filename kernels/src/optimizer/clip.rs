//! Clipping gradients by their joint norm.

use kernel_runtime::prelude::*;

use crate::call::{Call, Claim};
use crate::reduce::{Reducer, Statistic};
use crate::rows::scaled;
use crate::{Real, Tensor, Writable};

const NAME: &str = "clip_grad_norm";

#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16]))]
pub(crate) fn shrink<T: Float>(max_norm: f32, norm: &[f32], grad: &mut [T]) {
    let (i, norm) = (global_id().x, norm[0] + 1e-6);
    if i < grad.len() && (norm > max_norm || norm.is_nan()) {
        let (value, factor) = (grad[i].to_f32(), max_norm / norm);
        grad[i] = T::from_f32(match factor.is_normal() {
            true => value * factor,
            // A driver may flush the factor, or the reciprocal by which it divides.
            false => scaled(scaled(value, 0.25) / scaled(norm, 0.25), max_norm),
        });
    }
}

/// Scales all gradients in place so that their total L2 norm is at most `max_norm`, like PyTorch's
/// `clip_grad_norm_`.
///
/// It returns the norm before clipping, as a scalar on the device, and does not wait for it. As in PyTorch, a
/// NaN norm makes every gradient NaN, and an infinite norm makes the finite gradients zero. The norm is
/// infinite only if a gradient is infinite, or if the norm itself exceeds `f32::MAX`.
///
/// # Errors
///
/// If there are no gradients, or `max_norm` is negative or NaN.
pub fn clip_grad_norm<'a, T: Real>(
    grads: impl IntoIterator<Item = &'a mut (impl Writable<T> + 'a)>,
    max_norm: f32,
) -> Result<Tensor<f32>, Error> {
    let claims = grads.into_iter().map(|grad| Claim::update(NAME, grad));
    let mut claims = claims.collect::<Result<Vec<_>, _>>()?;
    let norm = clip(claims.iter_mut().map(Claim::tensor).collect(), max_norm)?;
    claims.into_iter().try_for_each(Claim::commit).map(|()| norm)
}

fn clip<T: Real>(grads: Vec<&mut Tensor<T>>, max_norm: f32) -> Result<Tensor<f32>, Error> {
    let Some(device) = grads.first().map(|first| first.device().clone()) else {
        return Err(Error::invalid_argument(NAME, "the list of gradients is empty"));
    };
    let call = Call::on(NAME, &device);
    call.require(max_norm >= 0.0, || format!("max_norm is {max_norm}, but must be at least 0"))?;
    grads.iter().try_for_each(|grad| call.check_device(grad))?;
    let _operation = call.profile(|| {
        let (len, bytes) =
            (grads.iter().map(|grad| grad.len()), grads.iter().map(|grad| grad.bytes()));
        ([3, len.sum()], [bytes.sum(); 3])
    });

    let mut norms = Tensor::<f32>::empty(&device, &[grads.len()])?;
    for (index, grad) in grads.iter().enumerate() {
        let reducer = Reducer::new(call, Statistic::Norm, grad, None.into())?;
        reducer.run(norms.view_mut()?.slice_mut(index..=index)?.cast()?)?;
    }
    let mut norm = Tensor::<f32>::empty(&device, &[])?;
    Reducer::new(call, Statistic::Norm, &norms, None.into())?.run(norm.view_mut()?.cast()?)?;
    for grad in grads {
        let grid = Grid::threads(grad.len());
        shrink::launch::<T>(&device, grid, max_norm, norm.view()?, grad.view_mut()?)?;
    }
    Ok(norm)
}
