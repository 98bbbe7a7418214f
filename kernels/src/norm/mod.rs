//! Layer norm and RMSNorm, along the last axis.

pub(crate) mod backward;
pub(crate) mod channels;
mod moments;

use kernel_runtime::prelude::*;

use crate::call::{Call, Destination, NOT_NEGATIVE, operation, pooled_all, write_fused};
use crate::rows::{ByRows, Input, Pass, Row, Rows, Writes, launch_team, row_kernel};
use crate::{Real, Tensor, Writable};
pub use backward::{
    layer_norm_backward, layer_norm_backward_into, rms_norm_backward, rms_norm_backward_into,
};
use moments::Norm;

row_kernel!(
    /// With a `residual`, it normalises the sum of that and `x`, and stores that in `sum`.
    pub(crate) fn norm_rows<T: Float, const SIZE: usize, const SUBGROUPS: bool, const W: usize>(
        pass: Pass,
        norm: Norm,
        x: Input<T, W>,
        residual: Option<Input<T, W>>,
        weight: Input<T, W>,
        bias: Option<Input<T, W>>,
        sum: Option<&mut [[T; W]]>,
        y: &mut [[T; W]],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let (x, residual) = (row.line(x), residual.map(|residual| row.line(residual)));
        let (weight, bias) = (row.common(weight), bias.map(|bias| row.common(bias)));
        // Rounded, so that it is the stored sum that is normalised.
        let add = |a: f32, b: Option<f32>| b.map_or(a, |b| T::from_f32(a + b).to_f32());
        let input = |i| add(x.at(i), residual.map(|residual| residual.at(i)));
        let first = add(x.at_index(0), residual.map(|residual| residual.at_index(0)));

        let moments = norm.moments(&mut row, first, input);
        if let Some(sum) = sum {
            row.write(sum, input);
        }
        row.write(y, |i| {
            let scaled = moments.normalise(input(i)) * weight.at(i);
            bias.map_or(scaled, |bias| scaled + bias.at(i))
        });
    }
);

operation! {
    /// Layer norm along the last axis: `(x - mean) / sqrt(variance + eps) · weight + bias`.
    ///
    /// # Errors
    ///
    /// If `weight` or `bias` is not a vector as long as the last axis, or `eps` is negative or not finite.
    layer_norm, layer_norm_into(x, weight, bias; eps: f32) -> y: T =
        |call| forward(call, x, None, weight, Some(bias), eps, y)
}

operation! {
    /// RMS norm along the last axis: `x / sqrt(mean(x²) + eps) · weight`.
    ///
    /// # Errors
    ///
    /// If `weight` is not a vector as long as the last axis, or `eps` is negative or not finite.
    rms_norm, rms_norm_into(x, weight; eps: f32) -> y: T =
        |call| forward(call, x, None, weight, None, eps, y)
}

/// A fused residual add and [`layer_norm`], which returns the normalised `x + residual` and then the sum
/// itself.
///
/// # Errors
///
/// If `x` and `residual` differ in shape, or as for [`layer_norm`].
pub fn add_layer_norm<T: Real>(
    x: &Tensor<T>,
    residual: &Tensor<T>,
    weight: &Tensor<T>,
    bias: &Tensor<T>,
    eps: f32,
) -> Result<[Tensor<T>; 2], Error> {
    pooled_all(x.device(), |results| add_layer_norm_into(x, residual, weight, bias, eps, results))
}

/// Like [`add_layer_norm`], but writes to the [outputs](crate#outputs) that you pass.
pub fn add_layer_norm_into<T: Real>(
    x: &Tensor<T>,
    residual: &Tensor<T>,
    weight: &Tensor<T>,
    bias: &Tensor<T>,
    eps: f32,
    outputs: [&mut impl Writable<T>; 2],
) -> Result<(), Error> {
    let call = Call::new("add_layer_norm", x);
    write_fused(call.name, outputs, |[y, sum]| {
        forward(call, x, Some((residual, sum)), weight, Some(bias), eps, y)
    })
}

/// A fused residual add and [`rms_norm`], which returns the normalised `x + residual` and then the sum itself.
///
/// # Errors
///
/// If `x` and `residual` differ in shape, or as for [`rms_norm`].
pub fn add_rms_norm<T: Real>(
    x: &Tensor<T>,
    residual: &Tensor<T>,
    weight: &Tensor<T>,
    eps: f32,
) -> Result<[Tensor<T>; 2], Error> {
    pooled_all(x.device(), |results| add_rms_norm_into(x, residual, weight, eps, results))
}

/// Like [`add_rms_norm`], but writes to the [outputs](crate#outputs) that you pass.
pub fn add_rms_norm_into<T: Real>(
    x: &Tensor<T>,
    residual: &Tensor<T>,
    weight: &Tensor<T>,
    eps: f32,
    outputs: [&mut impl Writable<T>; 2],
) -> Result<(), Error> {
    let call = Call::new("add_rms_norm", x);
    write_fused(call.name, outputs, |[y, sum]| {
        forward(call, x, Some((residual, sum)), weight, None, eps, y)
    })
}

/// Checks what both directions take, and gives the last axis.
fn check<'a, T: Real>(
    call: Call,
    x: &Tensor<T>,
    mut vectors: impl Iterator<Item = (&'a str, &'a Tensor<T>)>,
    eps: f32,
) -> Result<usize, Error> {
    let axis = x.layout().axis(call.name, -1)?;
    call.check_setting("eps", eps, NOT_NEGATIVE)?;
    vectors.try_for_each(|(what, vector)| {
        call.check_device(vector)?;
        call.require(vector.shape() == &x.shape()[axis..], || {
            format!(
                "the {what} is {:?}, but must be a vector as long as the last axis of {:?}",
                vector.shape(),
                x.shape()
            )
        })
    })?;
    Ok(axis)
}

/// With a bias, it is a layer norm.
fn forward<T: Real>(
    call: Call,
    x: &Tensor<T>,
    fused: Option<(&Tensor<T>, &mut Tensor<T>)>,
    weight: &Tensor<T>,
    bias: Option<&Tensor<T>>,
    eps: f32,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let vectors = [("weight", weight)].into_iter().chain(bias.map(|bias| ("bias", bias)));
    let (shape, axis) = (x.shape(), check(call, x, vectors, eps)?);
    let (residual, sum) = fused.unzip();
    residual.map_or(Ok(()), |residual| call.check_shape("the residual", residual, shape))?;
    let sum = sum.map(|sum| call.output(sum, shape)).transpose()?;
    let (y, norm) = (call.output(y, shape)?, Norm { centres: bias.is_some(), eps });
    let _operation = call.profile(|| {
        let fused = sum.as_ref().map_or(0, |sum| 2 * sum.bytes());
        ([4 * norm.stages(), x.len()], [x.bytes(), weight.bytes(), fused, y.bytes()])
    });

    let mut rows = Rows::along(call, shape, axis);
    let mut input = |x: &Tensor<T>| rows.input(&x.expand(shape)?);
    let (x, residual) = (input(x)?, residual.map(&mut input).transpose()?);
    let (weight, bias) = (input(weight)?, bias.map(input).transpose()?);
    let (mut sum, mut y) = (sum.map(Destination::open).transpose()?, y.open()?);
    if y.is_empty() {
        return Ok(());
    }
    rows.run(norm.stages(), Writes::elements(sum.iter().chain([&y])), |step| {
        launch_team!(
            step,
            norm_rows::<T>(
                norm,
                x.view()?,
                residual.as_ref().map(ByRows::view).transpose()?,
                weight.view()?,
                bias.as_ref().map(ByRows::view).transpose()?,
                sum.as_mut().map(|sum| sum.reborrow().cast()).transpose()?,
                y.reborrow().cast()?
            )
        )
    })
}
