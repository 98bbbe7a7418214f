//! Flash attention: the scores are never stored, so memory is linear in the sequence.

mod by_blocks;
mod by_rows;
mod by_tiles;
mod merge;
mod options;
mod plan;
mod problem;
#[cfg(test)]
mod tests;

use std::f32::consts::LOG2_E;

use kernel_runtime::prelude::*;

use crate::Tensor;
use crate::work::work;
use merge::merge_splits;
pub use options::Attention;
use options::Sizes;
use plan::Variant;
use problem::{Problem, Strides};

const NAME: &str = "attention";

/// `softmax(q·kᵀ / √dim)·v`, for tensors of `[batch, heads, seq, dim]`.
///
/// `k` and `v` may have another length than `q`, and fewer heads: each then serves a run of
/// neighbouring query heads. A query that sees no key gives zeros. When `dim` is a multiple of 4,
/// a view such as the filled part of a cache is read where it lies.
///
/// # Errors
///
/// If the shapes do not fit together, or `dim` is over 256.
pub fn attention(
    q: &Tensor<f32>,
    k: &Tensor<f32>,
    v: &Tensor<f32>,
    options: Attention,
) -> Result<Tensor<f32>, Error> {
    let sizes = Sizes::of(q, k, v)?;
    if q.is_empty() || k.is_empty() {
        return Tensor::zeros(q.device(), q.shape());
    }
    let _operation = q.device().operation(NAME, || {
        let flops = [4, sizes.batch, sizes.heads, sizes.visible_pairs(&options), sizes.dim];
        work(&flops, [q.bytes(), k.bytes(), v.bytes(), q.len() as u64 * 4])
    });
    let variant = Variant::choose(q.device(), sizes.rows());
    let split_len = variant.split_len(sizes.batch * sizes.key_heads, sizes.rows(), sizes.keys);
    run(variant, split_len, sizes, [q, k, v], &options)
}

fn run(
    variant: Variant,
    split_len: usize,
    sizes: Sizes,
    [q, k, v]: [&Tensor<f32>; 3],
    options: &Attention,
) -> Result<Tensor<f32>, Error> {
    let Sizes { batch, heads, key_heads, queries, keys, dim } = sizes;
    let (device, quads, splits) = (q.device(), dim.div_ceil(4), keys.div_ceil(split_len));
    let (q, k, v) = (in_quads(q)?, in_quads(k)?, in_quads(v)?);
    let problem = Problem {
        q: strides(&q),
        k: strides(&k),
        v: strides(&v),
        key_heads,
        share: heads / key_heads,
        queries,
        keys,
        quads,
        split_len,
        causal: options.causal,
        scale: LOG2_E / (dim as f32).sqrt(),
    };
    let inputs = [q.storage()?.cast()?, k.storage()?.cast()?, v.storage()?.cast()?];
    let mut y = Tensor::<f32>::output(NAME, device, q.shape())?;
    let results = y.view_mut()?.cast()?;
    if splits == 1 {
        variant.launch(problem, batch * key_heads, inputs, &mut device.empty(0)?, results)?;
    } else {
        let mut parts = Tensor::output(NAME, device, &[splits, results.len()])?;
        let mut totals = device.empty(parts.len() / quads)?;
        variant.launch(problem, batch * key_heads, inputs, &mut totals, parts.view_mut()?)?;
        let grid = Grid::threads(results.len());
        merge_splits::launch(device, grid, splits, quads, &totals, parts.view()?, results)?;
    }
    y.narrow(-1, 0, dim)?.contiguous()
}

/// `x` with each head in whole, aligned quads: itself, or else a copy padded with zeros.
fn in_quads(x: &Tensor<f32>) -> Result<Tensor<f32>, Error> {
    let (dim, starts) = (x.shape()[3], x.layout().line_starts(3));
    let aligned = starts.steps().all(|(_, stride)| stride % 4 == 0) && starts.span().start % 4 == 0;
    if aligned && dim % 4 == 0 && x.strides()[3] == 1 {
        return Ok(x.clone());
    }
    let mut padded =
        Tensor::zeros(x.device(), &[&x.shape()[..3], &[dim.next_multiple_of(4)]].concat())?;
    padded.write_at(-1, 0, x)?;
    Ok(padded)
}

fn strides(x: &Tensor<f32>) -> Strides {
    let [batch, head, token] = [0, 1, 2].map(|axis| x.strides()[axis] / 4);
    Strides { batch, head, token }
}
