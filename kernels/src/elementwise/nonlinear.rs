//! The activations of tensors, and their backwards.

use kernel_runtime::Error;
use kernel_runtime::autodiff::{value_and_grad, vjp};

use super::activation::scalar;
use super::macros::map_operation;
use crate::call::{Call, pooled_all, write_all};
use crate::{__launch_map, __map_kernel, Real, Tensor, Writable};

macro_rules! backward_doc {
    ($forward:ident, $saved:ident) => {
        concat!(
            "The backward pass of [`",
            stringify!($forward),
            "`](fn@",
            stringify!($forward),
            "), which takes the forward pass's `",
            stringify!($saved),
            "` and returns the gradient of its input.\n\n# Errors\n\nIf the shapes differ."
        )
    };
}

map_operation! {
    /// The ReLU activation, `max(x, 0)`. NaN stays NaN.
    fn relu, relu_into(x) -> y = scalar::relu(x)
}

map_operation! {
    #[doc = backward_doc!(relu, input)]
    fn relu_backward, relu_backward_into(grad of input, input) -> grad_x =
        vjp(scalar::relu, input, grad).1
}

map_operation! {
    /// The exact GELU activation, `x · (1 + erf(x / √2)) / 2`.
    fn gelu, gelu_into(x) -> y = scalar::gelu(x)
}

map_operation! {
    #[doc = backward_doc!(gelu, input)]
    fn gelu_backward, gelu_backward_into(grad of input, input) -> grad_x =
        grad * value_and_grad(scalar::gelu, input).1
}

map_operation! {
    /// The tanh approximation of GELU, `x · (1 + tanh(√(2/π) · (x + 0.044715·x³))) / 2`. It is PyTorch's
    /// `approximate="tanh"`.
    fn gelu_tanh, gelu_tanh_into(x) -> y = scalar::gelu_tanh(x)
}

map_operation! {
    #[doc = backward_doc!(gelu_tanh, input)]
    fn gelu_tanh_backward, gelu_tanh_backward_into(grad of input, input) -> grad_x =
        // Further out the slope is 0 or 1, and the cube would overflow.
        grad * value_and_grad(scalar::gelu_tanh, input.clamp(-20.0, 20.0)).1
}

map_operation! {
    /// The SiLU (swish) activation, `x · sigmoid(x)`.
    fn silu, silu_into(x) -> y = scalar::silu(x)
}

map_operation! {
    #[doc = backward_doc!(silu, input)]
    fn silu_backward, silu_backward_into(grad of input, input) -> grad_x =
        grad * value_and_grad(scalar::silu, input).1
}

map_operation! {
    /// The logistic function, `1 / (1 + exp(-x))`.
    fn sigmoid, sigmoid_into(x) -> y = scalar::sigmoid(x)
}

map_operation! {
    #[doc = backward_doc!(sigmoid, output)]
    fn sigmoid_backward, sigmoid_backward_into(grad of output, output) -> grad_x =
        grad * (output * (1.0 - output))
}

map_operation! {
    /// The hyperbolic tangent.
    fn tanh, tanh_into(x) -> y = x.tanh()
}

map_operation! {
    #[doc = backward_doc!(tanh, output)]
    fn tanh_backward, tanh_backward_into(grad of output, output) -> grad_x =
        grad * (1.0 - output * output)
}

map_operation! {
    /// The SwiGLU activation, `silu(gate) · up`, in one launch and with broadcasting.
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn swiglu, swiglu_into(gate, up) -> y = scalar::silu(gate) * up
}

__map_kernel!(pub(crate) fn gate_backward(grad, gate, up;) =
    grad * up * value_and_grad(scalar::silu, gate).1
);

/// The backward pass of [`swiglu`](fn@swiglu), which returns the gradients of `gate` and `up`.
///
/// # Errors
///
/// If the shapes differ.
pub fn swiglu_backward<T: Real>(
    grad: &Tensor<T>,
    gate: &Tensor<T>,
    up: &Tensor<T>,
) -> Result<[Tensor<T>; 2], Error> {
    pooled_all(grad.device(), |grads| swiglu_backward_into(grad, gate, up, grads))
}

/// Like [`swiglu_backward`], but writes to the [outputs](crate#outputs) that you pass.
pub fn swiglu_backward_into<T: Real>(
    grad: &Tensor<T>,
    gate: &Tensor<T>,
    up: &Tensor<T>,
    outputs: [&mut impl Writable<T>; 2],
) -> Result<(), Error> {
    let call = Call::new("swiglu_backward", gate);
    call.check_shape("the gradient", grad, gate.shape())?;
    call.check_shape("up", up, gate.shape())?;
    write_all(call.name, outputs, |[grad_gate, grad_up]| {
        __launch_map!(gate_backward(call, grad, gate, up;) -> grad_gate)?;
        __launch_map!(swiglu(call, gate, grad;) -> grad_up)
    })
}
