//! Transposed convolutions, which are also the gradient of a convolution's input.
//!
//! The pixels that lie a stride apart meet the same taps. So each such *phase* of the result is a
//! plain convolution with some of the taps, and no zero is ever multiplied.

use kernel_runtime::Error;

use super::forward::Convolution;
use super::options::Conv;
use super::window::{Window, dimensions};
use crate::call::{Call, Destination, all_or_nothing_if, filled, operation};
use crate::{Real, Tensor};

operation! {
    /// A 2D transposed convolution: the transpose of [`conv2d`](fn@crate::conv2d), which spreads each input
    /// pixel over a window of the result.
    ///
    /// `weight` is `[in, out / groups, kernel_height, kernel_width]`.
    ///
    /// # Errors
    ///
    /// If the shapes do not match, an option is out of range, or the padding crops away the whole result.
    conv_transpose2d, conv_transpose2d_into(x, weight; bias: Option<&Tensor<T>>, options: Conv) -> y: T =
        |call| transposed(Convolution::unplaced(call, 2, x, weight, options)?, bias, y)
}

operation! {
    /// A 1D transposed convolution: the transpose of [`conv1d`](fn@crate::conv1d).
    ///
    /// `weight` is `[in, out / groups, kernel_size]`.
    ///
    /// # Errors
    ///
    /// As for [`conv_transpose2d`](fn@conv_transpose2d).
    conv_transpose1d, conv_transpose1d_into(x, weight; bias: Option<&Tensor<T>>, options: Conv) -> y: T =
        |call| transposed(Convolution::unplaced(call, 1, x, weight, options)?, bias, y)
}

fn transposed<T: Real>(
    conv: Convolution<T>,
    bias: Option<&Tensor<T>>,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let (Convolution { call, form, window, options, .. }, [images, inputs, extent @ ..]) =
        (&conv, dimensions(&conv.x));
    let ([taken, in_group, ..], call): (_, Call) = (dimensions(&conv.weight), *call);
    call.require(taken == inputs, || {
        format!("the input has {inputs} channels, but the weight expects {taken}")
    })?;
    let (extra, outputs) = (
        options.output_padding.of(call, "output padding", form.axes, 0)?,
        in_group.saturating_mul(options.groups),
    );
    bias.map_or(Ok(()), |bias| call.check_shape("the bias", bias, &[outputs]))?;
    let mut shape = [images, outputs, 0, 0];
    for axis in 0..2 {
        let (stride, padding, extra) = (window.stride[axis], window.padding[axis], extra[axis]);
        call.require(extra < stride.max(window.dilation[axis] as usize), || {
            format!(
                "the output padding is {extra}, but must be less than the stride or less than \
                 the dilation"
            )
        })?;
        let spread =
            (extent[axis] as i128 - 1) * stride as i128 + window.reach(axis) + extra as i128;
        call.require(extent[axis] > 0 && spread > 2 * padding as i128 && spread < 1 << 31, || {
            format!(
                "an input size of {} gives an output size of {spread} before cropping: the \
                 input must not be empty, and that output size must be under 2³¹ and more than \
                 twice the padding of {padding}",
                extent[axis]
            )
        })?;
        shape[2 + axis] = spread as usize - 2 * padding as usize;
    }
    let y = call.output(y, &form.shape(shape))?;
    let _operation = call.profile(|| {
        ([2, conv.x.len(), conv.taps()], [conv.x.bytes(), conv.weight.bytes(), y.bytes()])
    });
    conv.spread(bias, shape, y)
}

/// Along one axis, the pixels of the result from `pixel` on, and the taps that reach them.
#[derive(Clone, Copy)]
struct Phase {
    pixel: usize,
    pixels: usize,
    tap: usize,
    taps: usize,
    tap_step: usize,
    /// Those of the plain convolution.
    padding: isize,
    dilation: isize,
}

fn phases(window: Window, axis: usize, len: usize) -> impl Iterator<Item = Phase> {
    let (size, stride, dilation) = (window.size[axis], window.stride[axis], window.dilation[axis]);
    let divides = move |offset: i64| offset % stride as i64 == 0;
    let tap_step = (1..size).find(|&step| divides(step as i64 * dilation as i64)).unwrap_or(size);
    (0..stride.min(len)).map(move |pixel| {
        let offset =
            |tap: usize| pixel as i64 + window.padding[axis] as i64 - tap as i64 * dilation as i64;
        let tap = (0..tap_step).find(|&tap| divides(offset(tap))).unwrap_or(size);
        let [padding, dilation] = [-offset(tap), -(tap_step as i64) * dilation as i64]
            .map(|pixels| (pixels / stride as i64) as isize);
        Phase {
            pixel,
            pixels: (len - pixel).div_ceil(stride),
            tap,
            taps: (size - tap).div_ceil(tap_step),
            tap_step,
            padding,
            dilation,
        }
    })
}

impl<T: Real> Convolution<'_, T> {
    /// Writes the transposed convolution, which has `shape`.
    pub(super) fn spread(
        &self,
        bias: Option<&Tensor<T>>,
        shape: [usize; 4],
        y: Destination<T>,
    ) -> Result<(), Error> {
        let (call, stride) = (self.call, self.window.stride);
        let mut all = phases(self.window, 0, shape[2])
            .flat_map(|down| phases(self.window, 1, shape[3]).map(move |across| [down, across]));
        if y.len() == 0 {
            return y.open().map(drop);
        }
        if stride == [1; 2]
            && let Some(only) = all.next()
        {
            return self.of_phase(only)?.run(bias, y);
        }
        let whole = y.layout().packed_as(&shape)?;
        all_or_nothing_if(y.has_elements(), call.device, || {
            let mut y = y.open()?;
            all.try_for_each(|phase| {
                let (conv, mut place) = (self.of_phase(phase)?, whole);
                for (axis, Phase { pixel, .. }) in (2..).zip(phase) {
                    place = place
                        .narrow(call.name, axis, pixel, shape[axis] - pixel)?
                        .step_by(axis, stride[axis - 2]);
                }
                filled::<T>(call, &conv.shape(), |part| conv.run(bias, part))?
                    .copy_to(place.walk(), y.slice_mut(place.span())?)
            })
        })
    }

    fn of_phase(&self, phase: [Phase; 2]) -> Result<Self, Error> {
        let ([inputs, outputs, rows, columns], groups) =
            (dimensions(&self.weight), self.options.groups);
        let weight = self
            .weight
            .reshape(&[groups, inputs / groups, outputs, rows, columns])?
            .transpose(1, 2)?;
        let mut taps = *weight.layout();
        for (axis, Phase { tap, tap_step, .. }) in (3..).zip(phase) {
            taps = taps
                .narrow(self.call.name, axis, tap, taps.shape()[axis] - tap)?
                .step_by(axis, tap_step);
        }
        // A phase that no tap reaches is a convolution over no channels.
        let (size, inputs) =
            (phase.map(|phase| phase.taps.max(1)), if taps.len() == 0 { 0 } else { inputs });
        let weight = weight.with_layout(taps).reshape(&[
            groups * outputs,
            inputs / groups,
            size[0],
            size[1],
        ])?;
        let [padding, dilation] =
            [phase.map(|phase| phase.padding), phase.map(|phase| phase.dilation)];
        let window = Window {
            size,
            stride: [1; 2],
            padding,
            dilation,
            count: phase.map(|phase| phase.pixels),
        };
        Ok(Self { x: self.x.narrow(1, 0, inputs)?, weight, window, ..*self })
    }
}
