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

/// `softmax(scale · q·kᵀ + mask)·v`, for tensors of `[batch, heads, seq, dim]`.
///
/// `k` and `v` may have another length and another type than `q`, and fewer heads: each then serves
/// a run of neighbouring query heads. A query that sees no key gives zeros. When `dim` is a multiple
/// of 4, a view such as the filled part of a [`KvCache`] is read where it lies.
///
/// `v` may have another `dim` than `q` and `k`. The result has that of `v`.
///
/// As in PyTorch, NaN or an infinity in `k` or `v` may also reach queries for which it is masked.
///
/// # Errors
///
/// If the shapes do not fit together, a `dim` is over 1,024, or an option is out of its range.
pub fn attention<T: Real, K: Real>(
    q: &Tensor<T>,
    k: &Tensor<K>,
    v: &Tensor<K>,
    options: Attention,
) -> Result<Tensor<T>, Error> {
    pooled(q.device(), |y| attention_into(q, k, v, options, y))
}

/// [`attention`](fn@attention), into your [output](crate#outputs).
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

/// [`attention`](fn@attention), and the log-sum-exp of each query's scores, for
/// [`attention_backward_with_lse`].
///
/// That is `[batch, heads, seq, 2]`, and holds two terms: the greatest score, and the rest. Their sum
/// alone would lose the second beside a large score.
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
    call.require(value_dim > 0 || log_sum_exp.is_none(), || "the dim of v is 0".into())?;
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
