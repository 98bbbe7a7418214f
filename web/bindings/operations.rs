//! The library's operations, each with plain arguments.

use kernels::{Attention, Gemm, Rope};
use wasm_bindgen::prelude::*;

use crate::error::Result;
use crate::tensor::Tensor;

/// Exports each row as a function whose first arguments are tensors.
macro_rules! operations {
    ($($name:ident($($tensor:ident),* $(; $($setting:ident: $ty:ty),*)?) = $result:expr;)*) => {$(
        #[wasm_bindgen]
        #[allow(non_snake_case)]
        pub fn $name($($tensor: &Tensor,)* $($($setting: $ty),*)?) -> Result<Tensor> {
            $(let $tensor = &$tensor.0;)*
            Ok(Tensor($result?))
        }
    )*};
}

operations! {
    reshape(x; shape: &[usize]) = x.reshape(shape);
    transpose(x; first: isize, second: isize) = x.transpose(first, second);
    narrow(x; axis: isize, start: usize, len: usize) = x.narrow(axis, start, len);

    add(a, b) = kernels::add(a, b);
    sub(a, b) = kernels::sub(a, b);
    mul(a, b) = kernels::mul(a, b);
    div(a, b) = kernels::div(a, b);

    relu(x) = kernels::relu(x);
    gelu(x) = kernels::gelu(x);
    geluTanh(x) = kernels::gelu_tanh(x);
    silu(x) = kernels::silu(x);
    sigmoid(x) = kernels::sigmoid(x);
    tanh(x) = kernels::tanh(x);

    softmax(x; axis: isize) = kernels::softmax(x, axis);
    layerNorm(x, weight, bias; eps: f32) = kernels::layer_norm(x, weight, bias, eps);
    rmsNorm(x, weight; eps: f32) = kernels::rms_norm(x, weight, eps);

    matmul(a, b) = kernels::matmul(a, b);
    linear(x, weight) = kernels::linear(x, weight);
    biasedLinear(x, weight, bias) = Gemm::new().bias(bias).linear(x, weight);
    lora(x, weight, a, b; scale: f32) = kernels::lora(x, weight, a, b, scale);

    rope(x; theta: f32, start: usize, rotary_dim: Option<usize>, is_interleaved: bool) =
        kernels::rope(x, rope_options(theta, rotary_dim, is_interleaved).start(start));
    attention(q, k, v; window: Option<usize>, scale: Option<f32>) =
        kernels::attention(q, k, v, attention_options(window, scale));
    maskedAttention(q, k, v, mask; window: Option<usize>, scale: Option<f32>) =
        kernels::attention(q, k, v, attention_options(window, scale).additive_mask(mask));
}

/// Frees the parts.
#[wasm_bindgen]
pub fn concat(parts: Vec<Tensor>, axis: isize) -> Result<Tensor> {
    Ok(Tensor(kernels::concat(&Vec::from_iter(parts.iter().map(|part| &part.0)), axis)?))
}

fn rope_options(theta: f32, rotary_dim: Option<usize>, is_interleaved: bool) -> Rope {
    let options = rotary_dim.into_iter().fold(Rope::new(theta), Rope::rotary_dim);
    if is_interleaved { options.interleaved() } else { options }
}

/// Causal attention has the widest window.
fn attention_options(window: Option<usize>, scale: Option<f32>) -> Attention {
    let options = window.into_iter().fold(Attention::new(), Attention::sliding_window);
    scale.into_iter().fold(options, Attention::scale)
}
