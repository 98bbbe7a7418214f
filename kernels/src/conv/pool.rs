//! The maximum and the mean of each window.

use kernel_runtime::Error;

use super::forward::Convolution;
use super::options::{Conv, Pool};
use super::stencil::{MOST_TAPS, Slide, Stencil};
use super::window::{Form, Window, dimensions};
use crate::call::{Call, filled, operation, pooled};
use crate::{Real, Scalar, Tensor, scatter_add};

macro_rules! pools {
    ($($(#[$doc:meta])* $name:ident, $into:ident = $stencil:ident, $axes:literal;)*) => {$(
        operation! {
            $(#[$doc])*
            ///
            /// # Errors
            ///
            /// If `x` has the wrong number of axes, an option is out of range, or the window is larger than the
            /// padded input or has more than 16,384 elements.
            $name, $into(x; options: Pool) -> y: T = |call| Pooling::new(call, $axes, x, options)?.write(Stencil::$stencil, y)
        }
    )*};
}

pools! {
    /// 2D max pooling of `[batch, channels, height, width]`. The batch axis is optional. A window that holds
    /// NaN gives NaN.
    max_pool2d, max_pool2d_into = Max, 2;
    /// 1D max pooling of `[batch, channels, length]`, which otherwise works like [`max_pool2d`].
    max_pool1d, max_pool1d_into = Max, 1;
    /// 2D average pooling of `[batch, channels, height, width]`. The batch axis is optional.
    avg_pool2d, avg_pool2d_into = Mean, 2;
    /// 1D average pooling of `[batch, channels, length]`, which otherwise works like [`avg_pool2d`].
    avg_pool1d, avg_pool1d_into = Mean, 1;
}

/// The backward pass of [`max_pool2d`], which returns the gradient of `x`. Each window's gradient goes to its
/// first maximum.
///
/// # Errors
///
/// As for the forward pass, or if `grad` does not have the shape of its result.
pub fn max_pool2d_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    options: Pool,
) -> Result<Tensor<T>, Error> {
    let call = Call::new("max_pool2d_backward", grad);
    let pooling = Pooling::new(call, 2, x, options)?;
    call.check_shape("the gradient", grad, &pooling.shape())?;
    let _operation = call.profile(|| ([grad.len()], [grad.bytes(), 2 * x.bytes()]));
    let ([images, channels, height, width], [down, across]) =
        (dimensions(&pooling.x), pooling.window.count);
    let (planes, places) = (
        [images * channels, down * across],
        pooled(call.device, |y| pooling.write(Stencil::Argmax, y))?,
    );
    let zeros = Tensor::<T>::zeros(call.device, &[])?.expand(&[planes[0], height * width])?;
    scatter_add(&zeros, 1, &places.reshape(&planes)?, &grad.reshape(&planes)?)?.reshape(x.shape())
}

/// The backward pass of [`avg_pool2d`], which returns the gradient of `x`.
///
/// # Errors
///
/// As for the forward pass, or if `grad` does not have the shape of its result.
pub fn avg_pool2d_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    options: Pool,
) -> Result<Tensor<T>, Error> {
    let call = Call::new("avg_pool2d_backward", grad);
    let pooling = Pooling::new(call, 2, x, options)?;
    call.check_shape("the gradient", grad, &pooling.shape())?;
    if x.is_empty() {
        return x.copy();
    }
    let _operation = call.profile(|| ([grad.len()], [grad.bytes(), x.bytes()]));
    let (&Pooling { form, window, .. }, shape @ [_, channels, ..]) =
        (&pooling, dimensions(&pooling.x));
    let plane = Pooling { x: pooling.x.narrow(0, 0, 1)?.narrow(1, 0, 1)?, ..pooling };
    let counts: Tensor = pooled(call.device, |y| plane.write(Stencil::Count, y))?;
    let shares = form.widen(&(grad.to_dtype::<f32>()? / counts)?)?;
    let weight = Tensor::full(call.device, &[channels, 1, window.size[0], window.size[1]], 1.0)?;
    let back = Convolution {
        call,
        form,
        x: shares,
        weight,
        window,
        options: Conv::new().groups(channels),
    };
    filled::<f32>(call, x.shape(), |y| back.spread(None, shape, y))?.to_dtype()
}

struct Pooling<'a, T: Real> {
    call: Call<'a>,
    form: Form,
    x: Tensor<T>,
    window: Window,
    counts_padding: bool,
}

impl<'a, T: Real> Pooling<'a, T> {
    fn new(call: Call<'a>, axes: usize, x: &Tensor<T>, options: Pool) -> Result<Self, Error> {
        let ((form, x), size) =
            (Form::of(call, x, axes)?, options.size.of(call, "window", axes, 1)?);
        let (window, [.., height, width]) = (
            Window::new(call, form, size, [options.stride, options.padding, options.dilation])?,
            dimensions(&x),
        );
        let (shown, padding) = (&size[2 - axes..], &window.padding[2 - axes..]);
        call.require(size[0].saturating_mul(size[1]) <= MOST_TAPS, || {
            format!(
                "the window is {shown:?}, but can have at most {MOST_TAPS} elements: use `mean` \
                 or `max` to reduce whole axes"
            )
        })?;
        call.require((0..2).all(|axis| 2 * window.padding[axis] as i128 <= window.reach(axis)), || {
            let span = Vec::from_iter((2 - axes..2).map(|axis| window.reach(axis)));
            format!("the padding is {padding:?}, but must be at most half the window, which spans {span:?}")
        })?;
        call.require(height > 0 && width > 0, || "the input has no pixels".into())?;
        let window = window.slide(call, form, [height, width], options.ceil_mode)?;
        Ok(Self { call, form, x, window, counts_padding: options.count_include_pad })
    }

    fn shape(&self) -> Vec<usize> {
        self.form.shape([
            self.x.shape()[0],
            self.x.shape()[1],
            self.window.count[0],
            self.window.count[1],
        ])
    }

    fn write<U: Scalar>(&self, stencil: Stencil, y: &mut Tensor<U>) -> Result<(), Error> {
        let Self { call, ref x, window, .. } = *self;
        let (y, margin) = (
            call.output(y, &self.shape())?,
            if self.counts_padding { window.padding } else { [0; 2] },
        );
        let _operation =
            call.profile(|| ([y.len(), window.size[0], window.size[1]], [x.bytes(), y.bytes()]));
        Slide { stencil, x, window, groups: x.shape()[1], margin, weight: None, bias: None }
            .run(call, y)
    }
}
