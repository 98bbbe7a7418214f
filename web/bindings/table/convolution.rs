//! Convolutions of `[batch, channels, height, width]` and `[batch, channels, length]`.

use kernels::Conv;

use super::prelude::*;

macro_rules! convolutions {
    ($(#[doc = $doc:literal] $name:ident = $function:ident $(, $output_padding:ident)?;)*) => {
        operations! {$(
            #[doc = $doc]
            pub fn $name(
                x: Float, weight: Float, bias: Option<Float>;
                /// The step between two windows.
                stride: PerAxis = 1.into(),
                /// The zeros on each side.
                padding: PerAxis = 0.into(),
                /// The step between two elements of a window.
                dilation: PerAxis = 1.into(),
                /// The number of groups into which the channels are divided.
                groups: usize = 1,
                $(
                    /// Is added to one side of the output.
                    $output_padding: PerAxis = 0.into(),
                )?
            ) -> Float = {
                let options = Conv::new().stride(stride).padding(padding).dilation(dilation).groups(groups);
                kernels::$function(&x, &weight, bias.as_ref(), options$(.output_padding($output_padding))?)
            };
        )*}
    };
}

convolutions! {
    /// A 1D convolution, with a weight of `[out, in / groups, size]`.
    conv1d = conv1d;
    /// A 2D convolution, with a weight of `[out, in / groups, height, width]`.
    conv2d = conv2d;
    /// A transposed 1D convolution, with a weight of `[in, out / groups, size]`.
    convTranspose1d = conv_transpose1d, outputPadding;
    /// A transposed 2D convolution, with a weight of `[in, out / groups, height, width]`.
    convTranspose2d = conv_transpose2d, outputPadding;
}
