//! Low-rank adapters, in PEFT's layout: `a` is `[rank, in]`, and `b` is `[out, rank]`.
//!
//! `x·aᵀ` is small, and is computed first. The base product then takes the rest as more steps of K,
//! so the result is written once.

mod adapter;
mod backward;
mod batched;
mod merge;

use kernel_runtime::Error;

use crate::call::{Call, pooled, write};
use crate::matmul::Weight;
use crate::matmul::multiply::Matmul;
use crate::matmul::results::Inputs;
use crate::{Real, Tensor, Writable};
use adapter::{Adapter, adding, for_columns, identity_for};
pub use backward::*;
pub use batched::*;
pub use merge::*;

/// A linear layer with a LoRA adapter: `x·weightᵀ + scale·x·aᵀ·bᵀ`.
///
/// `x` is `[.., in]`, the weight is `[out, in]`, `a` is `[rank, in]`, and `b` is `[out, rank]`. In PEFT,
/// `scale` is `lora_alpha / r`.
///
/// # Errors
///
/// If the shapes are incompatible, or `scale` is not finite.
pub fn lora<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<Tensor<T>, Error> {
    pooled(x.device(), |y| lora_into(x, weight, a, b, scale, y))
}

/// Like [`lora`](fn@lora), but writes to the [output](crate#outputs) that you pass.
pub fn lora_into<T: Real>(
    x: &Tensor<T>,
    weight: &impl Weight,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    y: &mut impl Writable<T>,
) -> Result<(), Error> {
    let call = Call::new("lora", x).cutting();
    let adapter = Adapter::new(call, weight.operand(call)?.shape, a, b, scale)?;
    adapter.check_input(x)?;
    let (down, up) = (adapter.down(x)?, for_columns(b, x)?);
    let matmul = Matmul::scaled(call, 1.0, Inputs::low_rank(call, &down, &up)?);
    write(call.name, y, |y| matmul.run((x, weight, true), y))
}

/// Computes `x + scale·x·aᵀ·bᵀ`, which is [`lora`](fn@lora) with the identity matrix as its weight.
///
/// # Errors
///
/// If the shapes are incompatible, or `scale` is not finite.
pub fn lora_residual<T: Real>(
    x: &Tensor<T>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
) -> Result<Tensor<T>, Error> {
    pooled(x.device(), |y| lora_residual_into(x, a, b, scale, y))
}

/// Like [`lora_residual`], but writes to the [output](crate#outputs) that you pass.
pub fn lora_residual_into<T: Real>(
    x: &Tensor<T>,
    a: &Tensor<T>,
    b: &Tensor<T>,
    scale: f32,
    y: &mut impl Writable<T>,
) -> Result<(), Error> {
    let call = Call::new("lora_residual", x).cutting();
    let adapter = Adapter::new(call, &identity_for(call, x)?, a, b, scale)?;
    write(call.name, y, |y| adding(call, 1.0, x)?.run((&adapter.down(x)?, b, true), y))
}
