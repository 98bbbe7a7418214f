//! The norms of `[batch, channels, ..]`, which scale and shift each channel.

use kernel_runtime::prelude::*;

use crate::call::{Call, NOT_NEGATIVE, filled, operation};
use crate::pointwise::{Operand, Pointwise, Ternary};
use crate::reduce::Moments;
use crate::{Real, Tensor};

/// A variance is `spread` or, given a `root_len`, the square of `spread` over that. `affine` gets the scale of
/// each channel of each image, and then each shift.
#[kernel(workgroup_size = 64)]
pub(crate) fn fold_moments(
    root_len: Option<f32>,
    eps: f32,
    mean: &[f32],
    spread: &[f32],
    weight: &[f32],
    bias: &[f32],
    affine: &mut [f32],
) {
    let (i, count) = (global_id().x, affine.len() / 2);
    if i < count {
        let (group, channel) = (i / (count / mean.len()), i % weight.len());
        let deviation = root_len
            .map_or((spread[group] + eps).sqrt(), |root| (spread[group] / root).hypot(eps.sqrt()));
        let scale = weight[channel] / deviation;
        (affine[i], affine[count + i]) = (scale, bias[channel] - mean[group] * scale);
    }
}

operation! {
    /// Batch norm with the statistics that you pass: `(x - mean) / √(var + eps) · weight + bias`.
    ///
    /// `x` is `[batch, channels, ..]`, and the other tensors are `[channels]`. For inference, pass the running
    /// statistics. To use the batch's own statistics, compute [`var_mean`](crate::var_mean) along every axis
    /// except axis 1, with a correction of 0.
    ///
    /// # Errors
    ///
    /// If the shapes do not match, or `eps` is negative or not finite.
    batch_norm, batch_norm_into(x, mean, var, weight, bias; eps: f32) -> y: T = |call: Call| {
        let channels = check(call, x, weight, bias, eps)?;
        call.check_shape("the mean", mean, &[channels]).and(call.check_shape("the variance", var, &[channels]))?;
        let _operation = call.profile(|| ([2, x.len()], [x.bytes(); 2]));
        normalize(call, x, ([&widened(mean)?, &widened(var)?], None), (weight, bias, eps), y)
    }
}

operation! {
    /// Group norm of `x`, which is `[batch, channels, ..]`, like `torch.nn.functional.group_norm`.
    ///
    /// It splits each image's channels into `groups` groups, normalises each group, and applies `weight` and
    /// `bias`, which are `[channels]`. With one group for each channel, this is instance norm.
    ///
    /// # Errors
    ///
    /// If the shapes do not match, `groups` does not divide the channels, or `eps` is negative or not finite.
    fn group_norm, group_norm_into<T: Real>(x: &Tensor<T>, groups: usize, weight: &Tensor<T>, bias: &Tensor<T>, eps: f32) -> y: T =
        |call: Call| {
            let channels = check(call, x, weight, bias, eps)?;
            call.require(groups > 0 && channels.is_multiple_of(groups), || format!("{groups} groups do not divide {channels} channels"))?;
            if x.is_empty() {
                return call.output(y, x.shape())?.open().map(drop);
            }
            let _operation = call.profile(|| ([5, x.len()], [x.bytes(); 2]));
            let Moments { spread, mean, len } = Moments::new(call, &x.reshape(&[x.shape()[0], groups, crate::INFER])?, 2.into())?;
            normalize(call, x, ([&mean, &spread], Some((len as f32).sqrt())), (weight, bias, eps), y)
        }
}

/// Gives the number of channels.
fn check<T: Real>(
    call: Call,
    x: &Tensor<T>,
    weight: &Tensor<T>,
    bias: &Tensor<T>,
    eps: f32,
) -> Result<usize, Error> {
    let &[_, channels, ..] = x.shape() else {
        return Err(
            call.refuse(format!("the input is {:?}, but must be [batch, channels, ..]", x.shape()))
        );
    };
    call.check_setting("eps", eps, NOT_NEGATIVE)?;
    call.check_shape("the weight", weight, &[channels])?;
    call.check_shape("the bias", bias, &[channels]).map(|()| channels)
}

fn widened<T: Real>(x: &Tensor<T>) -> Result<Tensor, Error> {
    x.to_dtype::<f32>()?.contiguous()
}

/// The moments are of each image if they have a `root_len`.
fn normalize<T: Real>(
    call: Call,
    x: &Tensor<T>,
    ([mean, spread], root_len): ([&Tensor; 2], Option<f32>),
    (weight, bias, eps): (&Tensor<T>, &Tensor<T>, f32),
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let mut shape = vec![1; x.shape().len()];
    (shape[0], shape[1]) = (root_len.map_or(1, |_| x.shape()[0]), x.shape()[1]);
    let (count, weight, bias) = (shape[0] * shape[1], widened(weight)?, widened(bias)?);
    let affine: Tensor = filled(call, &[2, count], |affine| {
        let [mean, spread, weight, bias] = [mean, spread, &weight, &bias].map(Tensor::storage);
        fold_moments::launch(
            call.device,
            Grid::threads(count),
            root_len,
            eps,
            mean,
            spread,
            weight,
            bias,
            affine.open()?,
        )
    })?;
    let (scale, shift) =
        (affine.select(0, 0)?.reshape(&shape)?, affine.select(0, 1)?.reshape(&shape)?);
    Ternary::MulAdd.write(call, [x.__input(call)?, scale.__input(call)?, shift.__input(call)?], y)
}
