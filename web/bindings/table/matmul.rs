//! Matmuls. A weight is read as it is stored, in half precision or quantised.

use kernels::{Activation, Gemm, Precision};

use super::prelude::*;

choices! {
    /// An activation that a matmul can apply in the same launch.
    Activation {
        "none" => Identity, "relu" => Relu, "gelu" => Gelu, "geluTanh" => GeluTanh, "silu" => Silu,
        "sigmoid" => Sigmoid, "tanh" => Tanh,
    }
    /// How much a matmul may round its inputs to gain speed.
    Precision { "highest" => Highest, "high" => High, "medium" => Medium }
}

operations! {
    /// The matrix product. Leading axes are batches, and broadcast. Either operand may be a vector.
    pub fn matmul(a: Float, b: Weight) -> Float = stored!(b => Gemm::new().matmul(&a, b),
        refuse!("`b` is {b:?}, and only `linear` and `lora` multiply by a quantised weight"));

    /// `activation(x · weightᵀ + bias + addend)`, with a weight of `[out, in]`, which may be quantised.
    pub fn linear(
        x: Float, weight: Weight, bias: Option<Float>;
        /// Is applied last.
        activation: Activation = Activation::Identity,
        /// Is added before the activation, as a residual connection needs. It broadcasts.
        addend: Option<Float>,
        /// With a quantised weight, `"medium"` may round `x` to 8 bits, which is faster.
        precision: Precision = Precision::Highest,
    ) -> Float = {
        let gemm = bias.iter().fold(Gemm::new().activation(activation).precision(precision), Gemm::bias);
        let gemm = addend.iter().fold(gemm, |gemm, addend| gemm.beta(1.0, addend));
        stored!(weight => gemm.linear(&x, weight))
    };

    /// `x · weightᵀ + scale · (x · aᵀ) · bᵀ`, with `a` of `[rank, in]` and `b` of `[out, rank]`.
    pub fn lora(x: Float, weight: Weight, a: Float, b: Float, scale: f32) -> Float =
        stored!(weight => kernels::lora(&x, weight, &a, &b, scale));
}
