//! Attention, its cache, and rotary position embeddings.

use std::cell::RefCell;
use std::rc::Rc;

use kernels::{Attention, Error, Real, Rope};

use super::prelude::*;
use crate::value::{Cache, KvCache, typed_cache};

operations! {
    /// Attention over `[batch, heads, tokens, dim]`. Keys and values may have fewer heads.
    pub fn attention(
        q: Float, k: Weight, v: Weight;
        /// A query sees no later key. The last query is at the last key, as decoding needs.
        causal: bool = false,
        /// Causal, and a query sees only this many keys, its own included.
        slidingWindow: Option<usize>,
        /// Multiplies the scores. The default is one over the square root of `dim`.
        scale: Option<f32>,
        /// Replaces each scaled score with `softCap * tanh(score / softCap)`.
        softCap: Option<f32>,
        /// A query sees the keys where this is true. It broadcasts to `[batch, heads, queries, keys]`.
        mask: Option<Mask>,
        /// Is added to the scores, and broadcasts to `[batch, heads, queries, keys]`.
        additiveMask: Option<Float>,
        /// The number of keys in each sequence of the batch. The rest are padding.
        lengths: Option<Indices>,
        /// `k` and `v` are appended to this cache, and the queries attend to all that it then holds.
        cache: Option<KvCache>,
    ) -> Float = {
        if mask.is_some() && additiveMask.is_some() {
            refuse!("it takes `mask` or `additiveMask`, but not both: combine them with `where`");
        }
        let mut options = if causal { Attention::new().causal() } else { Attention::new() };
        options = slidingWindow.into_iter().fold(options, Attention::sliding_window);
        options = scale.into_iter().fold(options, Attention::scale);
        options = softCap.into_iter().fold(options, Attention::soft_cap);
        options = mask.map(|mask| mask.to_dtype()).transpose()?.iter().fold(options, Attention::mask);
        options = additiveMask.iter().fold(options, Attention::additive_mask);
        options = lengths.iter().fold(options, Attention::lengths);
        match (cache, &k, &v) {
            (None, Weight::F16(k), Weight::F16(v)) => kernels::attention(&q, k, v, options),
            (None, Weight::Bf16(k), Weight::Bf16(v)) => kernels::attention(&q, k, v, options),
            (None, ..) => kernels::attention(&q, &widened("k", k)?, &widened("v", v)?, options),
            (Some(cache), ..) => {
                let [k, v] = [widened("k", k)?, widened("v", v)?];
                typed_cache!(&mut *cache.borrow_mut(), cache => attend_with(cache, [&q, &k, &v], options))
            }
        }
    };

    /// Makes a cache for one layer's keys and values. `shape` is `[batch, heads, capacity, dim]`,
    /// and the capacity doubles when it is reached.
    pub fn kvCache(device: Device, shape: Shape, dtype: DType = DType::F32) -> KvCache = {
        let Ok(shape) = shape[..].try_into() else {
            refuse!("`shape` is {shape:?}, but must be [batch, heads, capacity, dim]")
        };
        match dtype {
            DType::F32 => kernels::KvCache::new(&device, shape).map(Cache::F32),
            DType::F16 => kernels::KvCache::new(&device, shape).map(Cache::F16),
            DType::Bf16 => kernels::KvCache::new(&device, shape).map(Cache::Bf16),
            _ => refuse!("`dtype` is {dtype}, but must be a float type"),
        }
        .map(|cache| Rc::new(RefCell::new(cache)))
    };

    /// Rotary position embedding of `[batch, heads, tokens, dim]`.
    pub fn rope(
        x: Float;
        /// The base of the frequencies.
        theta: f32 = 10000.0,
        /// The radians per position of each pair, which replace those of `theta`.
        inverseFrequencies: Option<Numbers>,
        /// The position of the first token.
        start: usize = 0,
        /// A uint32 position for each token, `[tokens]` or `[batch, tokens]`, to which `start` is added.
        positions: Option<AnyTensor>,
        /// How many of a head's values are rotated. The default is all.
        rotaryDim: Option<usize>,
        /// Pairs neighbours, as GPT-J and GGUF's Llama do. Otherwise the two halves are paired.
        interleaved: bool = false,
    ) -> Float = {
        let mut options = inverseFrequencies
            .map_or_else(|| Rope::new(theta), |list| Rope::with_inverse_frequencies(&list))
            .start(start);
        options = match &positions {
            None => options,
            Some(AnyTensor::U32(positions)) => options.positions(positions),
            // A negative position would pass for a very large one.
            Some(other) => refuse!("`positions` is {}, but must be uint32", other.dtype()),
        };
        options = rotaryDim.into_iter().fold(options, Rope::rotary_dim);
        kernels::rope(&x, if interleaved { options.interleaved() } else { options })
    };
}

fn widened(name: &str, x: Weight) -> Result<Float> {
    Ok(stored!(x => x.to_dtype()?, refuse!("`{name}` is {x:?}: convert it with `dequantize`")))
}

/// A call that fails leaves the cache as long as it was.
fn attend_with<T: Real>(
    cache: &mut kernels::KvCache<T>,
    [q, k, v]: [&Float; 3],
    options: Attention,
) -> std::result::Result<Float, Error> {
    let len = cache.len();
    cache.append(k, v)?;
    let result = kernels::attention(q, &cache.keys(), &cache.values(), options);
    result.inspect_err(|_| cache.truncate(len))
}
