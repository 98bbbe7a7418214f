//! Softmax, and the norms of transformers.

use super::prelude::*;

operations! {
    /// Softmax along an axis.
    pub fn softmax(x: Float, axis: Axis = -1) -> Float = kernels::softmax(&x, axis);
    /// The logarithm of softmax along an axis.
    pub fn logSoftmax(x: Float, axis: Axis = -1) -> Float = kernels::log_softmax(&x, axis);
    /// Layer norm over the last axis.
    pub fn layerNorm(x: Float, weight: Float, bias: Float, eps: f32 = 1e-5) -> Float =
        kernels::layer_norm(&x, &weight, &bias, eps);
    /// RMS norm over the last axis.
    pub fn rmsNorm(x: Float, weight: Float, eps: f32 = 1e-5) -> Float =
        kernels::rms_norm(&x, &weight, eps);
}
