//! Low-rank adapters, in PEFT's layout: `a` is `[rank, in]`, and `b` is `[out, rank]`.
//!
//! `x·aᵀ` is small, and is computed first. The base product then takes the rest as more steps of K,
//! so the result is written once.

use kernel_runtime::Error;

use crate::call::{Call, FINITE, pooled, pooled_all};
use crate::embedding::gather;
use crate::matmul::Weight;
use crate::matmul::epilogue::Epilogue;
use crate::matmul::multiply::{Finish, Right, multiply};
use crate::{Real, Tensor};

/// In [`lora_batched`], the index of a row that has no adapter.
pub const NO_ADAPTER: u32 = u32::MAX;

/// `x·weightᵀ + scale·x·aᵀ·bᵀ`, for `x` of `[.., in]` and a weight of `[out, in]`.
///
/// `a` is `[rank, in]`, and `b` is `[out, rank]`. In PEFT, `scale` is `lora_alpha / r`.
///
/// # Errors
///
/// If the shapes do not fit together, or `scale` is not finite.
pub fn lora<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<Tensor<T>, Error> {
    pooled(x.device(), |y| lora_into(x, weight, a, b, scale, y))
}

/// [`lora`](fn@lora), into your [output](crate#outputs).
pub fn lora_into<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let (call, weight) = (Call::new("lora", x).cutting(), weight.view_as_weight());
    let adapter = Adapter::new(call, weight.shape(), a, b, scale)?;
    adapter.check_input(x)?;
    let finish = Finish::low_rank(adapter.down(x)?, for_columns(b, x)?);
    multiply(call, x, Right::Transposed(weight), finish, y)
}

/// `x + scale·x·aᵀ·bᵀ`: [`lora`](fn@lora) with the identity as its weight.
///
/// # Errors
///
/// If the shapes do not fit together, or `scale` is not finite.
pub fn lora_residual<T: Real>(
    x: &Tensor<T>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<Tensor<T>, Error> {
    pooled(x.device(), |y| lora_residual_into(x, a, b, scale, y))
}

/// [`lora_residual`], into your [output](crate#outputs).
pub fn lora_residual_into<T: Real>(
    x: &Tensor<T>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let call = Call::new("lora_residual", x).cutting();
    let adapter = Adapter::new(call, &identity_for(call, x)?, a, b, scale)?;
    multiply(call, &adapter.down(x)?, Right::Transposed(T::as_weight(b)), adding(1.0, x)?, y)
}

/// [`lora`](fn@lora), with its own adapter for each entry along the first axis of `x`.
///
/// `a` is `[adapters, rank, in]`, `b` is `[adapters, out, rank]`, and `indices` has an adapter for
/// each entry, or [`NO_ADAPTER`]. Any other index past the last gives NaN. To mix ranks, pad with
/// zeros. To mix scales, multiply them into `b`.
///
/// # Errors
///
/// If the shapes do not fit together, or `scale` is not finite.
pub fn lora_batched<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    indices: &Tensor<u32>,
) -> Result<Tensor<T>, Error> {
    pooled(x.device(), |y| lora_batched_into(x, weight, a, b, scale, indices, y))
}

/// [`lora_batched`], into your [output](crate#outputs).
pub fn lora_batched_into<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    indices: &Tensor<u32>,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let (call, weight) = (Call::new("lora_batched", x), weight.view_as_weight());
    let shapes = [x.shape(), weight.shape(), a.shape(), b.shape(), indices.shape()];
    let (batch, tokens, [count, rank, outputs, inputs]) = match shapes {
        [&[batch, ref tokens @ .., width], &[outputs, inputs], &[count, rank, _], _, _]
            if (width, shapes[2], shapes[3], shapes[4])
                == (inputs, &[count, rank, inputs], &[count, outputs, rank], &[batch]) =>
        {
            (batch, tokens, [count, rank, outputs, inputs])
        }
        [x, weight, a, b, indices] => {
            return Err(call.refuse(format!(
                "x is {x:?}, the weight {weight:?}, a {a:?}, b {b:?} and the indices {indices:?}, but \
                 they must be [batch, .., in], [out, in], [adapters, rank, in], [adapters, out, rank] \
                 and [batch]"
            )));
        }
    };
    [a, b].into_iter().try_for_each(|x| call.check_device(x))?;
    call.check_setting("the scale", scale, FINITE)?;

    // Each entry's matrix, transposed.
    let chosen = |all: &Tensor<T>, [rows, columns]: [usize; 2]| {
        let table = all.reshape(&[count, rows * columns])?;
        let own = pooled(call.device, |own| gather(call, indices, &table, Some(NO_ADAPTER), own))?;
        own.reshape(&[batch, rows, columns])?.transpose(1, 2)
    };
    let sequences = x.reshape(&[batch, tokens.iter().product(), inputs])?;
    let down = product(call, &sequences, &chosen(a, [rank, inputs])?, scale)?;
    let update = product(call, &down, &chosen(b, [outputs, rank])?, 1.0)?;
    let update = update.reshape(&[&[batch], tokens, &[outputs]].concat())?;
    multiply(call, x, Right::Transposed(weight), adding(1.0, &update)?, y)
}

/// Adds `scale·b·a` to `weight`, after which [`linear`](crate::linear) gives what
/// [`lora`](fn@lora) gave. The weight may have another type, and gets a new buffer.
///
/// # Errors
///
/// If the shapes do not fit together, or `scale` is not finite.
pub fn lora_merge<W: Real, T: Real>(
    weight: &mut Tensor<W>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<(), Error> {
    merge(
        Adapter::new(Call::new("lora_merge", a).cutting(), weight.shape(), a, b, scale)?,
        1.0,
        weight,
    )
}

/// Undoes [`lora_merge`], but for the rounding of the weight's type.
///
/// # Errors
///
/// As for [`lora_merge`].
pub fn lora_unmerge<W: Real, T: Real>(
    weight: &mut Tensor<W>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<(), Error> {
    merge(
        Adapter::new(Call::new("lora_unmerge", a).cutting(), weight.shape(), a, b, scale)?,
        -1.0,
        weight,
    )
}

fn merge<W: Real, T: Real>(
    adapter: Adapter<T>,
    sign: f32,
    weight: &mut Tensor<W>,
) -> Result<(), Error> {
    let Adapter { call, a, b, scale } = adapter;
    let finish = adding(sign * scale, weight)?;
    *weight =
        pooled(call.device, |y| multiply(call, b, Right::Matrices(T::as_weight(a)), finish, y))?;
    Ok(())
}

/// The gradients of `x`, `a` and `b`, from that of the result of [`lora`](fn@lora). The weight is
/// frozen. A quantised one is unpacked for the time of the call.
///
/// # Errors
///
/// If the shapes do not fit together, or `scale` is not finite.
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

/// [`lora_backward`], into your [outputs](crate#outputs).
pub fn lora_backward_into<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    grads: [&mut Tensor<T>; 3],
) -> Result<(), Error> {
    let (call, weight) = (Call::new("lora_backward", x).cutting(), weight.view_as_weight());
    weight.check_device(call)?;
    let adapter = Adapter::new(call, weight.shape(), a, b, scale)?;
    let unpacked = weight.is_quantized().then(|| weight.to_f32()).transpose()?;
    let weight = Right::Matrices(unpacked.as_ref().map_or(weight, |unpacked| unpacked));
    adapter.backward(grad, x, grads, |grad_down, grad_x| {
        let finish = Finish::low_rank(grad_down, for_columns(&a.transpose(0, 1)?, x)?);
        multiply(call, grad, weight, finish, grad_x)
    })
}

/// The gradients of `x`, `a` and `b`, from that of the result of [`lora_residual`].
///
/// # Errors
///
/// If the shapes do not fit together, or `scale` is not finite.
pub fn lora_residual_backward<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<[Tensor<T>; 3], Error> {
    pooled_all(x.device(), |grads| lora_residual_backward_into(grad, x, a, b, scale, grads))
}

/// [`lora_residual_backward`], into your [outputs](crate#outputs).
pub fn lora_residual_backward_into<T: Real>(
    grad: &Tensor<T>,
    x: &Tensor<T>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    grads: [&mut Tensor<T>; 3],
) -> Result<(), Error> {
    let call = Call::new("lora_residual_backward", x).cutting();
    let adapter = Adapter::new(call, &identity_for(call, x)?, a, b, scale)?;
    adapter.backward(grad, x, grads, |grad_down, grad_x| {
        multiply(call, &grad_down, Right::Matrices(T::as_weight(a)), adding(1.0, grad)?, grad_x)
    })
}

/// An adapter that has been checked against a weight's shape.
struct Adapter<'a, T: Real> {
    call: Call<'a>,
    a: &'a Tensor<T>,
    b: &'a Tensor<T>,
    scale: f32,
}

impl<'a, T: Real> Adapter<'a, T> {
    fn new(
        call: Call<'a>,
        weight: &[usize],
        a: &'a Tensor<T>,
        b: &'a Tensor<T>,
        scale: f32,
    ) -> Result<Self, Error> {
        [a, b].into_iter().try_for_each(|x| call.check_device(x))?;
        let fits = matches!((a.shape(), b.shape()), (&[rank, inputs], &[outputs, other]) if rank == other && weight == [outputs, inputs]);
        call.require(fits, || {
            let (a, b) = (a.shape(), b.shape());
            format!("a is {a:?} and b is {b:?}, but for [out, in] of {weight:?} they must be [rank, in] and [out, rank]")
        })?;
        call.check_setting("the scale", scale, FINITE)?;
        Ok(Self { call, a, b, scale })
    }

    fn check_input(&self, x: &Tensor<T>) -> Result<(), Error> {
        let inputs = self.a.shape()[1];
        self.call.require(x.shape().last() == Some(&inputs), || {
            format!("x is {:?}, but its last axis must be the weight's {inputs} inputs", x.shape())
        })
    }

    /// `scale·x·aᵀ`.
    fn down(&self, x: &Tensor<T>) -> Result<Tensor, Error> {
        product(self.call, x, &self.a.transpose(0, 1)?, self.scale)
    }

    /// `finish` writes the gradient of `x`, given that of `x·aᵀ`.
    fn backward(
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
        multiply(call, &across, Right::Matrices(T::as_weight(&x)), Finish::scaled(1.0), grad_a)?;
        let down = Right::Matrices(&down);
        multiply(call, &grad.transpose(0, 1)?, down, Finish::scaled(1.0), grad_b)?;
        finish(grad_down, grad_x)
    }
}

/// The shape of the identity that `x` could be multiplied by.
fn identity_for<T: Real>(call: Call, x: &Tensor<T>) -> Result<[usize; 2], Error> {
    Ok([x.shape()[x.layout().axis(call.name, -1)?]; 2])
}

/// `scale·a·b`, left in `f32`.
fn product<A: Real, B: Real>(
    call: Call,
    a: &Tensor<A>,
    b: &Tensor<B>,
    scale: f32,
) -> Result<Tensor, Error> {
    pooled(call.device, |y| {
        multiply(call, a, Right::Matrices(B::as_weight(b)), Finish::scaled(scale), y)
    })
}

/// `alpha · sum + addend`.
fn adding<T: Real>(alpha: f32, addend: &Tensor<T>) -> Result<Finish<'static>, Error> {
    let extras = [Some(("the addend", addend.to_dtype()?)), None, None, None];
    Ok(Finish::standard(Epilogue { alpha, beta: 1.0, ..Epilogue::PLAIN }, extras))
}

/// `factor`, of `[columns, rank]`, as `f32`. If `x` has many rows, each reads all of it, and so it is
/// worth putting neighbouring columns side by side.
fn for_columns<T: Real>(factor: &Tensor<T>, x: &Tensor<T>) -> Result<Tensor, Error> {
    match x.shape().iter().rev().skip(1).product::<usize>() {
        ..=16 => factor.to_dtype(),
        _ => factor.transpose(0, 1)?.to_dtype::<f32>()?.contiguous()?.transpose(0, 1),
    }
}
