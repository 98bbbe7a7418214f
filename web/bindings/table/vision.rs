//! Pooling, resizing, and the norms over channels.

use kernels::{Interpolation, Pool};

use super::prelude::*;

choices! {
    /// How `interpolate` resizes. `"bilinearAligned"` is PyTorch's `align_corners`.
    Interpolation {
        "nearest" => Nearest, "nearestExact" => NearestExact, "bilinear" => Bilinear,
        "bilinearAligned" => BilinearAligned, "area" => Area,
    }
}

operations! {
    /// The greatest element of each window along the last axis.
    pub fn maxPool1d(
        x: Float, size: PerAxis;
        /// The step between two windows. The default is `size`.
        stride: Option<PerAxis>,
        /// The padding on each side.
        padding: PerAxis = 0.into(),
        /// Keeps a last window that overhangs the edge.
        ceilMode: bool = false,
        /// The step between two elements of a window.
        dilation: PerAxis = 1.into(),
    ) -> Float = kernels::max_pool1d(&x, windows(size, stride, padding, ceilMode).dilation(dilation));
    /// The greatest element of each window along the last two axes.
    pub fn maxPool2d(
        x: Float, size: PerAxis;
        /// The step between two windows. The default is `size`.
        stride: Option<PerAxis>,
        /// The padding on each side.
        padding: PerAxis = 0.into(),
        /// Keeps a last window that overhangs the edge.
        ceilMode: bool = false,
        /// The step between two elements of a window.
        dilation: PerAxis = 1.into(),
    ) -> Float = kernels::max_pool2d(&x, windows(size, stride, padding, ceilMode).dilation(dilation));
    /// The mean of each window along the last axis.
    pub fn avgPool1d(
        x: Float, size: PerAxis;
        /// The step between two windows. The default is `size`.
        stride: Option<PerAxis>,
        /// The padding on each side.
        padding: PerAxis = 0.into(),
        /// Keeps a last window that overhangs the edge.
        ceilMode: bool = false,
        /// Whether the padding counts towards the mean.
        countIncludePad: bool = true,
    ) -> Float = kernels::avg_pool1d(&x, windows(size, stride, padding, ceilMode).count_include_pad(countIncludePad));
    /// The mean of each window along the last two axes.
    pub fn avgPool2d(
        x: Float, size: PerAxis;
        /// The step between two windows. The default is `size`.
        stride: Option<PerAxis>,
        /// The padding on each side.
        padding: PerAxis = 0.into(),
        /// Keeps a last window that overhangs the edge.
        ceilMode: bool = false,
        /// Whether the padding counts towards the mean.
        countIncludePad: bool = true,
    ) -> Float = kernels::avg_pool2d(&x, windows(size, stride, padding, ceilMode).count_include_pad(countIncludePad));
    /// Average pooling of images to an output of `size`.
    pub fn adaptiveAvgPool2d(x: Float, size: PerAxis) -> Float = kernels::adaptive_avg_pool2d(&x, size);
    /// Resizes images of `[batch, channels, height, width]`.
    pub fn interpolate(x: Float, size: PerAxis, mode: Interpolation = Interpolation::Nearest) -> Float =
        kernels::interpolate(&x, size, mode);

    /// Normalises each channel by the statistics that training recorded.
    pub fn batchNorm(x: Float, mean: Float, variance: Float, weight: Float, bias: Float, eps: f32 = 1e-5) -> Float =
        kernels::batch_norm(&x, &mean, &variance, &weight, &bias, eps);
    /// Normalises each group of channels of each image by its own statistics.
    pub fn groupNorm(x: Float, groups: usize, weight: Float, bias: Float, eps: f32 = 1e-5) -> Float =
        kernels::group_norm(&x, groups, &weight, &bias, eps);
}

fn windows(size: PerAxis, stride: Option<PerAxis>, padding: PerAxis, ceil_mode: bool) -> Pool {
    stride.into_iter().fold(Pool::new(size).padding(padding).ceil_mode(ceil_mode), Pool::stride)
}
