//! The activations of neural networks.

use super::prelude::*;

operations! {
    /// `max(x, 0)`.
    pub fn relu(x: Float) -> Float = kernels::relu(&x);
    /// The exact GELU.
    pub fn gelu(x: Float) -> Float = kernels::gelu(&x);
    /// GELU's approximation by tanh.
    pub fn geluTanh(x: Float) -> Float = kernels::gelu_tanh(&x);
    /// `x * sigmoid(x)`.
    pub fn silu(x: Float) -> Float = kernels::silu(&x);
    /// `1 / (1 + exp(-x))`.
    pub fn sigmoid(x: Float) -> Float = kernels::sigmoid(&x);
    /// The hyperbolic tangent.
    pub fn tanh(x: Float) -> Float = kernels::tanh(&x);
    /// `silu(gate) * up`.
    pub fn swiglu(gate: Float, up: Float) -> Float = kernels::swiglu(&gate, &up);
}
