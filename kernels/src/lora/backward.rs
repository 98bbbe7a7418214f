//! The gradients of an adapter and of its input.

use kernel_runtime::Error;

use super::adapter::{Adapter, adding, for_columns, identity_for, product};
use crate::call::{Call, pooled_all, write_all};
use crate::matmul::Weight;
use crate::matmul::multiply::Matmul;
use crate::matmul::results::Inputs;
use crate::{Real, Tensor, Writable};

/// The backward pass of [`lora`](fn@crate::lora), which returns the gradients of `x`, `a` and `b`.
///
/// The weight is frozen, so it gets no gradient. A quantised weight is dequantised for the duration of the
/// call.
///
/// # Errors
///
/// If the shapes are incompatible, or `scale` is not finite.
pub fn lora_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<[Tensor<T>; 3], Error> {
    pooled_all(x.device(), |grads| lora_backward_into(grad, x, weight, a, b, scale, grads))
}

/// Like [`lora_backward`], but writes to the [outputs](crate#outputs) that you pass.
pub fn lora_backward_into<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    grads: [&mut impl Writable<T>; 3],
) -> Result<(), Error> {
    let call = Call::new("lora_backward", x).cutting();
    let adapter = Adapter::new(call, weight.operand(call)?.shape, a, b, scale)?;
    let unpacked = weight.unpacked()?;
    adapter.backward(grad, x, grads, |grad_down, grad_x| {
        let right = for_columns(&a.transpose(0, 1)?, x)?;
        let matmul = Matmul::scaled(call, 1.0, Inputs::low_rank(call, &grad_down, &right)?);
        match &unpacked {
            Some(weight) => matmul.run((grad, weight, false), grad_x),
            None => matmul.run((grad, weight, false), grad_x),
        }
    })
}

/// The backward pass of [`lora_residual`](crate::lora_residual), which returns the gradients of `x`, `a` and
/// `b`.
///
/// # Errors
///
/// If the shapes are incompatible, or `scale` is not finite.
pub fn lora_residual_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<[Tensor<T>; 3], Error> {
    pooled_all(x.device(), |grads| lora_residual_backward_into(grad, x, a, b, scale, grads))
}

/// Like [`lora_residual_backward`], but writes to the [outputs](crate#outputs) that you pass.
pub fn lora_residual_backward_into<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    grads: [&mut impl Writable<T>; 3],
) -> Result<(), Error> {
    let call = Call::new("lora_residual_backward", x).cutting();
    let adapter = Adapter::new(call, &identity_for(call, x)?, a, b, scale)?;
    adapter.backward(grad, x, grads, |grad_down, grad_x| {
        adding(call, 1.0, grad)?.run((&grad_down, a, false), grad_x)
    })
}

impl<T: Real> Adapter<'_, T> {
    /// `finish` writes the gradient of `x`, given that of `x·aᵀ`.
    fn backward(
        &self,
        grad: &Tensor<T>,
        x: &Tensor<T>,
        grads: [&mut impl Writable<T>; 3],
        finish: impl FnOnce(Tensor, &mut Tensor<T>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        write_all(self.call.name, grads, |grads| self.multiply_all(grad, x, grads, finish))
    }

    fn multiply_all(
        &self,
        grad: &Tensor<T>,
        x: &Tensor<T>,
        [grad_x, grad_a, grad_b]: [&mut Tensor<T>; 3],
        finish: impl FnOnce(Tensor, &mut Tensor<T>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { call, a, b, scale } = *self;
        self.check_input(x)?;
        let (outer, rank) = (&x.shape()[..x.shape().len() - 1], a.shape()[0]);
        call.check_shape("the gradient", grad, &[outer, &b.shape()[..1]].concat())?;
        for (output, like) in [(&mut *grad_x, x), (&mut *grad_a, a), (&mut *grad_b, b)] {
            call.output(output, like.shape())?;
        }

        let rows = outer.iter().product();
        let (down, grad_down) =
            (self.down(x)?.reshape(&[rows, rank])?, product(call, grad, b, scale)?);
        let (x, grad) = (x.reshape(&[rows, a.shape()[1]])?, grad.reshape(&[rows, b.shape()[0]])?);
        let across = grad_down.reshape(&[rows, rank])?.transpose(0, 1)?;
        let plain = || Matmul::scaled(call, 1.0, Inputs::default());
        plain().run((&across, &x, false), grad_a)?;
        plain().run((&grad.transpose(0, 1)?, &down, false), grad_b)?;
        finish(grad_down, grad_x)
    }
}
