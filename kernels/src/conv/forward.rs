//! Convolutions.

use kernel_runtime::Error;

use super::options::Conv;
use super::stencil::{MOST_TAPS, Slide, Stencil};
use super::window::{Form, Window, dimensions};
use crate::call::{Call, Destination, operation};
use crate::matmul::patches::PatchMatmul;
use crate::{Real, Tensor};

operation! {
    /// A 2D convolution (cross-correlation), like `torch.nn.functional.conv2d`.
    ///
    /// `x` is `[batch, in, height, width]`, `weight` is `[out, in / groups, kernel_height, kernel_width]`, and
    /// `bias` is `[out]`. The batch axis is optional.
    ///
    /// # Errors
    ///
    /// If the shapes do not match, an option is out of range, or the filter is larger than the padded input.
    conv2d, conv2d_into(x, weight; bias: Option<&Tensor<T>>, options: Conv) -> y: T =
        |call| Convolution::new(call, 2, x, weight, options)?.forward(bias, y)
}

operation! {
    /// A 1D convolution, which otherwise works like [`conv2d`](fn@conv2d).
    ///
    /// `x` is `[batch, in, length]`, and `weight` is `[out, in / groups, kernel_size]`.
    ///
    /// # Errors
    ///
    /// As for [`conv2d`](fn@conv2d).
    conv1d, conv1d_into(x, weight; bias: Option<&Tensor<T>>, options: Conv) -> y: T =
        |call| Convolution::new(call, 1, x, weight, options)?.forward(bias, y)
}

/// One whose arguments have been checked, and have four axes each.
pub(super) struct Convolution<'a, T: Real> {
    pub call: Call<'a>,
    pub form: Form,
    pub x: Tensor<T>,
    pub weight: Tensor<T>,
    pub window: Window,
    pub options: Conv,
}

impl<'a, T: Real> Convolution<'a, T> {
    /// Its window is not placed yet.
    pub fn unplaced(
        call: Call<'a>,
        axes: usize,
        x: &Tensor<T>,
        weight: &Tensor<T>,
        options: Conv,
    ) -> Result<Self, Error> {
        let ((form, x), groups) = (Form::of(call, x, axes)?, options.groups);
        call.check_device(weight)?;
        call.require(weight.shape().len() == axes + 2, || {
            format!("the weight is {:?}, but must have {} axes", weight.shape(), axes + 2)
        })?;
        call.require(groups > 0 && weight.shape()[0].is_multiple_of(groups), || {
            format!(
                "{groups} groups do not divide the first axis of the weight, which is {:?}",
                weight.shape()
            )
        })?;
        let weight = Form { has_batch: true, ..form }.widen(weight)?;
        let window = Window::of_conv(call, form, [weight.shape()[2], weight.shape()[3]], options)?;
        Ok(Self { call, form, x, weight, window, options })
    }

    pub fn new(
        call: Call<'a>,
        axes: usize,
        x: &Tensor<T>,
        weight: &Tensor<T>,
        options: Conv,
    ) -> Result<Self, Error> {
        let own = Self::unplaced(call, axes, x, weight, options)?;
        let ([_, inputs, height, width], groups) = (dimensions(&own.x), options.groups);
        call.require(weight.shape()[1].checked_mul(groups) == Some(inputs), || {
            format!(
                "the input {:?} has {inputs} channels, but the weight {:?} expects {groups} × \
                 {} (groups × channels per group)",
                x.shape(),
                weight.shape(),
                weight.shape()[1]
            )
        })?;
        call.require(
            options.output_padding.of(call, "output padding", axes, 0)? == [0; 2],
            || "`output_padding` is set, but it only applies to transposed convolutions".into(),
        )?;
        Ok(Self { window: own.window.slide(call, own.form, [height, width], false)?, ..own })
    }

    /// That of the result.
    pub fn shape(&self) -> [usize; 4] {
        [self.x.shape()[0], self.weight.shape()[0], self.window.count[0], self.window.count[1]]
    }

    /// Those of one filter.
    pub fn taps(&self) -> usize {
        self.weight.shape()[1..].iter().product()
    }

    /// Whether a matmul would leave most of each tile's rows empty, and one launch with short loops will do.
    pub fn is_depthwise(&self) -> bool {
        let work = self
            .shape()
            .iter()
            .fold(self.taps() as u64, |work, &size| work.saturating_mul(size as u64));
        self.weight.shape()[0] / self.options.groups <= 2
            && self.taps() <= MOST_TAPS / 4
            && work <= self.call.device.info().limits.max_launch_work
    }

    fn forward(&self, bias: Option<&Tensor<T>>, y: &mut Tensor<T>) -> Result<(), Error> {
        let call = self.call;
        bias.map_or(Ok(()), |bias| call.check_shape("the bias", bias, &self.weight.shape()[..1]))?;
        let y = call.output(y, &self.form.shape(self.shape()))?;
        let _operation = call.profile(|| {
            ([2, y.len(), self.taps()], [self.x.bytes(), self.weight.bytes(), y.bytes()])
        });
        self.run(bias, y)
    }

    pub fn run(&self, bias: Option<&Tensor<T>>, y: Destination<T>) -> Result<(), Error> {
        let Self { call, ref x, window, options: Conv { groups, precision, .. }, .. } = *self;
        let [outputs, inputs, ..] = dimensions(&self.weight);
        if self.is_depthwise() || self.taps() == 0 || y.len() == 0 || x.is_empty() {
            let weight = self.weight.reshape(&[outputs, self.taps()])?;
            return Slide {
                stencil: Stencil::Weighted,
                x,
                window,
                groups,
                margin: [0; 2],
                weight: Some(&weight),
                bias,
            }
            .run(call, y);
        }
        let (a, strides) = (
            &self.weight.reshape(&[groups, outputs / groups, self.taps()])?,
            [x.strides()[0], inputs * x.strides()[1]],
        );
        PatchMatmul {
            call,
            a,
            bias,
            image: x,
            geometry: window.patches(x, inputs),
            images: x.shape()[0],
            strides,
            precision,
        }
        .run_on_images(y)
    }
}
