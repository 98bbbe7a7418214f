//! The gradients of a convolution.

use kernel_runtime::prelude::*;

use super::forward::Convolution;
use super::options::Conv;
use super::stencil::{Channels, LINES, sum_lines};
use super::window::dimensions;
use crate::call::{Call, filled};
use crate::matmul::patches::PatchMatmul;
use crate::reduce::{Statistic, reduce};
use crate::{Real, Tensor};

/// The backward pass of [`conv2d`](fn@crate::conv2d), which returns the gradients of `x`, `weight` and a bias.
///
/// # Errors
///
/// As for the forward pass, or if `grad` does not have the shape of its result.
pub fn conv2d_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &Tensor<T>,
    options: Conv,
) -> Result<[Tensor<T>; 3], Error> {
    Convolution::new(Call::new("conv2d_backward", grad), 2, x, weight, options)?
        .backward(grad, weight.shape())
}

/// The backward pass of [`conv1d`](fn@crate::conv1d), which returns the gradients of `x`, `weight` and a bias.
///
/// # Errors
///
/// As for [`conv2d_backward`].
pub fn conv1d_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &Tensor<T>,
    options: Conv,
) -> Result<[Tensor<T>; 3], Error> {
    Convolution::new(Call::new("conv1d_backward", grad), 1, x, weight, options)?
        .backward(grad, weight.shape())
}

impl<T: Real> Convolution<'_, T> {
    fn backward(&self, grad: &Tensor<T>, weight_shape: &[usize]) -> Result<[Tensor<T>; 3], Error> {
        let (&Self { call, form, .. }, [images, outputs, height, width]) = (self, self.shape());
        call.check_shape("the gradient", grad, &form.shape(self.shape()))?;
        let _operation = call.profile(|| {
            (
                [4, grad.len(), self.taps()],
                [grad.bytes(), 2 * self.x.bytes(), 2 * self.weight.bytes()],
            )
        });
        let (grad, shape) = (form.widen(grad)?, dimensions(&self.x));
        let by_channel = grad.transpose(0, 1)?.reshape(&[outputs, images * height, width])?;
        let of_weight = match grad.is_empty() || self.x.is_empty() {
            true => Tensor::zeros(call.device, weight_shape)?,
            false => self.weight_gradient(&by_channel, weight_shape)?,
        };
        let back = Self { x: grad, weight: self.weight.clone(), ..*self };
        let of_x = filled(call, &form.shape(shape), |y| back.spread(None, shape, y))?;
        Ok([of_x, of_weight, reduce(call, Statistic::Sum, &by_channel, [1, 2].into())?])
    }

    /// `grad` is `[channels, lines, width]`.
    fn weight_gradient(&self, grad: &Tensor<T>, shape: &[usize]) -> Result<Tensor<T>, Error> {
        let Self { call, ref x, options: Conv { groups, precision, .. }, .. } = *self;
        let ([outputs, inputs, ..], [lines, width]) =
            (dimensions(&self.weight), [grad.shape()[1], grad.shape()[2]]);
        let (mut geometry, group_stride) =
            (self.window.patches(x, inputs), inputs * x.strides()[1]);
        if self.is_depthwise() {
            let (runs, image, erased) = (lines.div_ceil(LINES), x.erased()?, grad.erased()?);
            // Few lines leave an invocation time for several columns.
            let slots = width.div_ceil(LINES / lines.min(LINES)).next_multiple_of(32).min(width);
            let sums: Tensor = filled(call, &[outputs * self.taps(), runs * slots], |sums| {
                let (grid, channels) = (
                    Grid::threads([slots, self.taps() * runs, outputs]),
                    Channels { count: outputs, in_group: outputs / groups, group_stride },
                );
                let grad = erased.values(
                    0..grad.layout().span().len(),
                    [0, 1, 2].map(|axis| grad.strides()[axis]),
                )?;
                sum_lines::launch(
                    call.device,
                    grid,
                    geometry.over(&image, [0, 0])?,
                    channels,
                    lines,
                    slots,
                    grad,
                    sums.open()?,
                )
            })?;
            return reduce::<f32, T>(call, Statistic::Sum, &sums, 1.into())?.reshape(shape);
        }
        // It is a convolution too, in which the taps and the places of all the images swap their roles.
        geometry.lattices.reverse();
        geometry.shape = [self.taps(), lines * width];
        let a = &grad.reshape(&[groups, outputs / groups, lines * width])?;
        filled(call, shape, |y| {
            PatchMatmul {
                call,
                a,
                bias: None,
                image: x,
                geometry,
                images: 1,
                strides: [0, group_stride],
                precision,
            }
            .run(y)
        })
    }
}
