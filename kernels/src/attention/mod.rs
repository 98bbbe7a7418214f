//! Flash attention: the scores are never stored, so memory is linear in the sequence.

mod backward;
mod cache;
mod forward;
mod inputs;
pub(crate) mod kernel;
mod options;
mod plan;
pub(crate) mod table;

use kernel_runtime::prelude::*;

use crate::call::{Call, pooled, write};
use crate::erased::ErasedMut;
use crate::{Real, Tensor, Writable};
pub use backward::*;
pub use cache::KvCache;
use inputs::Inputs;
pub(crate) use inputs::page_capacity;
pub use options::Attention;

/// Scaled dot-product attention, `softmax(scale · q·kᵀ + mask)·v`, for tensors of `[batch, heads, seq, dim]`.
///
/// `k` and `v` may differ from `q` in sequence length and element type. They may also have fewer heads
/// (grouped-query attention), and each of their heads then serves a group of consecutive query heads. A query
/// with no unmasked key gives zeros. If `dim` is a multiple of 4, a view such as the filled part of a
/// [`KvCache`] is read in place.
///
/// The `dim` of `v` may differ from that of `q` and `k`, and the result has the `dim` of `v`.
///
/// As in PyTorch, NaN or an infinity in a masked key or value may still reach the result.
///
/// # Errors
///
/// If the shapes are incompatible, a `dim` is over 1,024, or an option is out of range.
pub fn attention<T: Real, K: Real>(
    q: &Tensor<T>,
    k: &Tensor<K>,
    v: &Tensor<K>,
    options: Attention,
) -> Result<Tensor<T>, Error> {
    pooled(q.device(), |y| attention_into(q, k, v, options, y))
}

/// Like [`attention`](fn@attention), but writes to the [output](crate#outputs) that you pass.
pub fn attention_into<T: Real, K: Real>(
    q: &Tensor<T>,
    k: &Tensor<K>,
    v: &Tensor<K>,
    options: Attention,
    y: &mut impl Writable<T>,
) -> Result<(), Error> {
    let call = Call::new("attention", q);
    write(call.name, y, |y| attend(call, (q, k, v), &options, y, None))
}

/// Computes [`attention`](fn@attention), and also returns the log-sum-exp of each query's scores for
/// [`attention_backward_with_lse`].
///
/// The log-sum-exp is `[batch, heads, seq, 2]`. It is stored as two terms, the maximum score and the remainder,
/// because adding them would round the remainder away when the score is large.
///
/// # Errors
///
/// As for [`attention`](fn@attention).
pub fn attention_with_lse<T: Real, K: Real>(
    q: &Tensor<T>,
    k: &Tensor<K>,
    v: &Tensor<K>,
    options: Attention,
) -> Result<(Tensor<T>, Tensor), Error> {
    let (call, mut log_sum_exp) =
        (Call::new("attention_with_lse", q), Tensor::placeholder(q.device())?);
    let y = pooled(call.device, |y| attend(call, (q, k, v), &options, y, Some(&mut log_sum_exp)))?;
    Ok((y, log_sum_exp))
}

fn attend<T: Real, K: Real>(
    call: Call,
    tensors @ (q, k, v): (&Tensor<T>, &Tensor<K>, &Tensor<K>),
    options: &Attention,
    y: &mut Tensor<T>,
    log_sum_exp: Option<&mut Tensor>,
) -> Result<(), Error> {
    let mut inputs = Inputs::new(call, q, [k, v], options)?;
    let (y, [batch, heads, queries, value_dim]) = (call.output(y, &inputs.shape)?, inputs.shape);
    call.require(value_dim > 0 || log_sum_exp.is_none(), || {
        "the last axis of v is empty, but must have at least one element".into()
    })?;
    let log_sum_exp =
        log_sum_exp.map(|own| call.output(own, &[batch, heads, queries, 2])?.open()?.cast());
    let log_sum_exp = log_sum_exp.transpose()?;
    if inputs.is_empty() {
        log_sum_exp.into_iter().try_for_each(|mut own| own.fill([f32::MIN, f32::NEG_INFINITY]))?;
        return y.open()?.fill(T::ZERO);
    }
    inputs.sizes.is_repeated = log_sum_exp.is_some();
    let _operation = call.profile(|| {
        (
            inputs.flops(2 * (inputs.sizes.dims[0] + value_dim)),
            [q.bytes(), k.bytes(), v.bytes(), y.bytes()],
        )
    });
    forward::attend(&inputs, tensors, ErasedMut::new(y.open()?)?, log_sum_exp)
}
