//! The norms' gradients: that of the input row by row, and then the parameters' column by column.

use kernel_runtime::prelude::*;

use super::check;
use super::moments::{Moments, Norm};
use crate::call::{Call, Destination, pooled_all, write_all};
use crate::rows::{Input, Pass, Row, Rows, Team, Writes, launch_team, row_kernel};
use crate::{Real, Tensor, Writable};

row_kernel!(
    pub(crate) fn norm_backward_rows<
        T: Float,
        const SIZE: usize,
        const SUBGROUPS: bool,
        const W: usize,
    >(
        pass: Pass,
        norm: Norm,
        grad: Input<T, W>,
        x: Input<T, W>,
        weight: Input<T, W>,
        all_moments: &mut [Moments],
        grad_x: &mut [[T; W]],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let (grad, x, weight) = (row.line(grad), row.line(x), row.common(weight));
        let moments = norm.moments(&mut row, x.at_index(0), |i| x.at(i));
        let (normal, grad) = (|i| moments.normalise(x.at(i)), |i| grad.at(i) * weight.at(i));

        let along_ones = if norm.centres { row.sum(grad) / row.len() as f32 } else { 0.0 };
        let along_normal = row.sum(|i| grad(i) * normal(i)) / row.len() as f32;
        row.write(grad_x, |i| moments.slope() * (grad(i) - along_ones - normal(i) * along_normal));
        row.give(all_moments, moments);
    }
);

/// Here a row is a column of `x`.
#[kernel(workgroup_size = 64, instances(T = [f32, f16, bf16]))]
pub(crate) fn norm_backward_columns<T: Float>(
    pass: Pass,
    grad: Input<T, 1>,
    x: Input<T, 1>,
    moments: &[Moments],
    grad_weight: &mut [T],
    grad_bias: Option<&mut [T]>,
) {
    let mut column = Row::<1, false, 1>::new(pass);
    let (grad, x) = (column.line(grad), column.line(x));
    let weighted = column.sum(|i| grad.at(i) * moments[i.index].normalise(x.at(i)));
    if let Some(grad_bias) = grad_bias {
        let plain = column.sum(|i| grad.at(i));
        column.give(grad_bias, T::from_f32(plain));
    }
    column.give(grad_weight, T::from_f32(weighted));
}

/// The backward pass of [`layer_norm`](crate::layer_norm), which returns the gradients of `x`, the weight and
/// the bias.
///
/// After [`add_layer_norm`](crate::add_layer_norm), `x` is the sum that it returned.
///
/// # Errors
///
/// If `grad` and `x` differ in shape, or as for the forward pass.
pub fn layer_norm_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &Tensor<T>,
    eps: f32,
) -> Result<[Tensor<T>; 3], Error> {
    pooled_all(x.device(), |grads| layer_norm_backward_into(grad, x, weight, eps, grads))
}

/// Like [`layer_norm_backward`], but writes to the [outputs](crate#outputs) that you pass.
pub fn layer_norm_backward_into<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &Tensor<T>,
    eps: f32,
    grads: [&mut impl Writable<T>; 3],
) -> Result<(), Error> {
    let call = Call::new("layer_norm_backward", x);
    write_all(call.name, grads, |[grad_x, grad_weight, grad_bias]| {
        backward(call, [grad, x, weight], eps, [grad_x, grad_weight], Some(grad_bias))
    })
}

/// The backward pass of [`rms_norm`](crate::rms_norm), which returns the gradients of `x` and the weight.
///
/// After [`add_rms_norm`](crate::add_rms_norm), `x` is the sum that it returned.
///
/// # Errors
///
/// If `grad` and `x` differ in shape, or as for the forward pass.
pub fn rms_norm_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &Tensor<T>,
    eps: f32,
) -> Result<[Tensor<T>; 2], Error> {
    pooled_all(x.device(), |grads| rms_norm_backward_into(grad, x, weight, eps, grads))
}

/// Like [`rms_norm_backward`], but writes to the [outputs](crate#outputs) that you pass.
pub fn rms_norm_backward_into<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &Tensor<T>,
    eps: f32,
    outputs: [&mut impl Writable<T>; 2],
) -> Result<(), Error> {
    let call = Call::new("rms_norm_backward", x);
    write_all(call.name, outputs, |grads| backward(call, [grad, x, weight], eps, grads, None))
}

/// With a bias, it is a layer norm.
fn backward<T: Real>(
    call: Call,
    [grad, x, weight]: [&Tensor<T>; 3],
    eps: f32,
    [grad_x, grad_weight]: [&mut Tensor<T>; 2],
    grad_bias: Option<&mut Tensor<T>>,
) -> Result<(), Error> {
    let norm = Norm { centres: grad_bias.is_some(), eps };
    let (shape, axis) = (x.shape(), check(call, x, [("weight", weight)].into_iter(), norm.eps)?);
    call.check_shape("the gradient", grad, shape)?;
    let (grad_x, grad_weight) =
        (call.output(grad_x, shape)?, call.output(grad_weight, weight.shape())?);
    let grad_bias = grad_bias.map(|grad| call.output(grad, weight.shape())).transpose()?;
    let _operation = call.profile(|| ([16, x.len()], [grad.bytes(), x.bytes(), grad_x.bytes()]));

    let mut rows = Rows::along(call, shape, axis);
    let mut columns = Rows::along(call, &[rows.count(), weight.len()], 0);
    let inputs = [rows.input(grad)?, rows.input(x)?, rows.input(&weight.expand(shape)?)?];
    let (mut grad_x, mut grad_weight) = (grad_x.open()?, grad_weight.open()?);
    let mut grad_bias = grad_bias.map(Destination::open).transpose()?;
    if weight.is_empty() {
        return Ok(());
    }
    let mut moments = call.device.empty(rows.count())?;
    rows.run(2 * norm.stages(), Writes::elements([&grad_x]), |step| {
        let [grad, x, weight] = &inputs;
        launch_team!(
            step,
            norm_backward_rows::<T>(
                norm,
                grad.view()?,
                x.view()?,
                weight.view()?,
                &mut moments,
                grad_x.reborrow().cast()?
            )
        )
    })?;

    let (grad, x) = (columns.input(grad)?, columns.input(x)?);
    columns.run_with(Team::Alone, norm.stages(), Writes::EachRow, &mut |step| {
        norm_backward_columns::launch::<T>(
            call.device,
            step.grid,
            step.pass,
            grad.view()?,
            x.view()?,
            &moments,
            &mut grad_weight,
            grad_bias.as_mut().map(ViewMut::reborrow),
        )
    })
}
