//! Clipping gradients by their joint norm.

use kernel_runtime::prelude::*;

use crate::call::Call;
use crate::reduce::{Reducer, Statistic};
use crate::{Real, Tensor, sum};

const NAME: &str = "clip_grad_norm";

#[kernel(workgroup_size = 1)]
pub(crate) fn square_root(x: &mut [f32]) {
    x[0] = x[0].sqrt();
}

#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16]))]
pub(crate) fn shrink<T: Float>(max_norm: f32, norm: &[f32], grad: &mut [T]) {
    let (i, factor) = (global_id().x, max_norm / (norm[0] + 1e-6));
    if i < grad.len() && (factor < 1.0 || factor.is_nan()) {
        grad[i] = T::from_f32(grad[i].to_f32() * factor);
    }
}

/// Scales all gradients by one factor, so that together they have an L2 norm of at most `max_norm`.
///
/// It returns the norm that they had, as a scalar on the device, and does not wait for it. As in
/// PyTorch, a norm of NaN makes every gradient NaN.
///
/// # Errors
///
/// If there are no gradients, or `max_norm` is negative or NaN.
pub fn clip_grad_norm<'a, T: Real>(
    grads: impl IntoIterator<Item = &'a mut Tensor<T>>,
    max_norm: f32,
) -> Result<Tensor<f32>, Error> {
    let grads = Vec::from_iter(grads);
    let Some(device) = grads.first().map(|first| first.device().clone()) else {
        return Err(Error::invalid_argument(NAME, "the list of gradients is empty"));
    };
    let absent = Tensor::<f32>::placeholder(&device)?;
    let call = Call::new(NAME, &absent);
    call.require(max_norm >= 0.0, || format!("max_norm is {max_norm}, but must be at least 0"))?;
    grads.iter().try_for_each(|grad| call.check_device(grad))?;
    let _operation = call.profile(|| {
        let (len, bytes) =
            (grads.iter().map(|grad| grad.len()), grads.iter().map(|grad| grad.bytes()));
        ([3, len.sum()], [bytes.sum(); 3])
    });

    let mut squares = Tensor::<f32>::empty(&device, &[grads.len()])?;
    for (index, grad) in grads.iter().enumerate() {
        let reducer = Reducer::new(call, Statistic::SumOfSquares, grad, None)?;
        reducer.run(squares.view_mut()?.slice_mut(index..=index)?.cast()?)?;
    }
    let mut norm = sum(&squares, None)?;
    square_root::launch(&device, Grid::groups(1), norm.view_mut()?)?;
    for grad in grads {
        let grid = Grid::threads(grad.len());
        shrink::launch::<T>(&device, grid, max_norm, norm.view()?, grad.view_mut()?)?;
    }
    Ok(norm)
}
