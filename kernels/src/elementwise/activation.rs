//! The activation functions of one number.

use kernel_runtime::prelude::*;

pub use scalar::Activation;

#[device]
pub mod scalar {
    use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

    use kernel_runtime::autodiff::custom_jvp;

    /// An activation function, for [`Gemm::activation`](crate::Gemm::activation) or for your own kernel.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[non_exhaustive]
    pub enum Activation {
        /// No activation: returns `x` unchanged.
        Identity,
        /// ReLU, as in [`relu`](fn@crate::relu).
        Relu,
        /// GELU in its erf form, as in [`gelu`](fn@crate::gelu).
        Gelu,
        /// GELU in its tanh approximation, as in [`gelu_tanh`](fn@crate::gelu_tanh).
        GeluTanh,
        /// SiLU, as in [`silu`](fn@crate::silu).
        Silu,
        /// The logistic function, as in [`sigmoid`](fn@crate::sigmoid).
        Sigmoid,
        /// The hyperbolic tangent, as in [`tanh`](fn@crate::tanh).
        Tanh,
    }

    impl Activation {
        /// Applies the activation to `x`. You can call it in a kernel or on the host.
        #[must_use]
        pub fn apply(self, x: f32) -> f32 {
            match self {
                Self::Identity => x,
                Self::Relu => relu(x),
                Self::Gelu => gelu(x),
                Self::GeluTanh => gelu_tanh(x),
                Self::Silu => silu(x),
                Self::Sigmoid => sigmoid(x),
                Self::Tanh => x.tanh(),
            }
        }
    }

    pub fn relu(x: f32) -> f32 {
        if x <= 0.0 { 0.0 } else { x }
    }

    pub fn gelu(x: f32) -> f32 {
        x * custom_jvp(normal_cdf, |x, _, dx| dx * normal_density(x), x)
    }

    /// `(1 + tanh(u)) / 2` is the sigmoid of `2u`, which does not cancel far below zero.
    pub fn gelu_tanh(x: f32) -> f32 {
        x * sigmoid(2.0 * SQRT_2_OVER_PI * x * (1.0 + 0.044_715 * x * x))
    }

    pub fn silu(x: f32) -> f32 {
        x * sigmoid(x)
    }

    const SQRT_2_OVER_PI: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

    /// In this form, the `exp` cannot overflow. Its `abs` would hide the slope at zero.
    pub fn sigmoid(x: f32) -> f32 {
        let value = |x: f32| {
            let small = (-x.abs()).exp();
            (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
        };
        let slope = |small: f32| small * (1.0 + small).recip().powi(2);
        custom_jvp(value, |x, _, dx| dx * slope((-x.abs()).exp()), x)
    }

    fn normal_density(x: f32) -> f32 {
        (-0.5 * x * x).exp() * (0.5 * SQRT_2_OVER_PI)
    }

    /// Within 10⁻⁷, by formula 26.2.17 of Abramowitz and Stegun's handbook.
    fn normal_cdf(x: f32) -> f32 {
        let t = (1.0 + 0.231_641_9 * x.abs()).recip();
        let terms = [1.330_274_5, -1.821_255_9, 1.781_477_9, -0.356_563_78, 0.319_381_53];
        let tail = terms.into_iter().fold(0.0f32, |sum, term| (sum + term) * t) * normal_density(x);
        if x < 0.0 { tail } else { 1.0 - tail }
    }
}
