//! The decoder of "LLaMA: Open and Efficient Foundation Language Models", with grouped heads.

mod cache;
mod load;
mod matrix;

use kernels::{Attention, Rope, Tensor, add, attention, rms_norm, rope, swiglu};

use crate::{Config, Result};
pub use cache::Cache;
use cache::LayerCache;
use matrix::Matrix;

/// The most tokens in one pass. It bounds the activations' memory, and the time of a launch.
const CHUNK: usize = 256;

/// A Llama on a device. The matrices keep the type that they were stored in; all else is `f32`.
pub struct Model {
    config: Config,
    rope: Rope,
    embeddings: Matrix,
    layers: Vec<Layer>,
    norm: Tensor,
    output: Matrix,
}

/// Projections of the same input are stacked, so that they take one launch.
struct Layer {
    attention_norm: Tensor,
    query_key_value: Matrix,
    attention_output: Matrix,
    feed_forward_norm: Tensor,
    gate_up: Matrix,
    down: Matrix,
}

impl Model {
    /// The model's settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// A cache with no tokens in it, for one sequence of this model.
    pub fn new_cache(&self) -> Result<Cache> {
        Cache::new(self.norm.device(), &self.config)
    }

    /// Reads `ids` after the tokens in `cache`, and gives the next token's logits, `[1, vocab]`.
    ///
    /// If the device fails on the way, the cache may hold some of `ids`.
    pub fn forward(&self, ids: &[u32], cache: &mut Cache) -> Result<Tensor> {
        self.config.check_prompt(ids, cache.len)?;
        let (earlier, last) = ids.split_at((ids.len() - 1) / CHUNK * CHUNK);
        for chunk in earlier.chunks(CHUNK) {
            self.decode(chunk, cache)?;
        }
        let x = self.decode(last, cache)?.narrow(0, last.len() - 1, 1)?;
        self.output.apply(&self.normalise(&x, &self.norm)?)
    }

    /// The residual stream after the last layer, `[tokens, hidden]`.
    fn decode(&self, ids: &[u32], cache: &mut Cache) -> Result<Tensor> {
        let mut x = self.embeddings.rows(ids)?;
        for (layer, past) in self.layers.iter().zip(&mut cache.layers) {
            x = add(&x, &self.attend(layer, &x, cache.len, past)?)?;
            x = add(&x, &self.feed_forward(layer, &x)?)?;
        }
        cache.len += ids.len();
        Ok(x)
    }

    fn attend(
        &self,
        layer: &Layer,
        x: &Tensor,
        start: usize,
        cache: &mut LayerCache,
    ) -> Result<Tensor> {
        let Config { heads, kv_heads, head_dim, .. } = self.config;
        let tokens = x.shape()[0];
        let qkv = layer.query_key_value.apply(&self.normalise(x, &layer.attention_norm)?)?;
        let qkv = qkv.reshape(&[1, tokens, heads + 2 * kv_heads, head_dim])?.transpose(1, 2)?;

        let qk = rope(&qkv.narrow(1, 0, heads + kv_heads)?, self.rope.clone().start(start))?;
        let (q, k) = (qk.narrow(1, 0, heads)?, qk.narrow(1, heads, kv_heads)?);
        let v = qkv.narrow(1, heads + kv_heads, kv_heads)?;
        let (keys, values) = cache.append(start, &k, &v)?;

        let y = attention(&q, &keys, &values, Attention::new().causal())?;
        layer.attention_output.apply(&y.transpose(1, 2)?.reshape(&[tokens, heads * head_dim])?)
    }

    fn feed_forward(&self, layer: &Layer, x: &Tensor) -> Result<Tensor> {
        let width = self.config.intermediate_size;
        let gate_up = layer.gate_up.apply(&self.normalise(x, &layer.feed_forward_norm)?)?;
        layer.down.apply(&swiglu(&gate_up.narrow(1, 0, width)?, &gate_up.narrow(1, width, width)?)?)
    }

    fn normalise(&self, x: &Tensor, weight: &Tensor) -> Result<Tensor> {
        Ok(rms_norm(x, weight, self.config.rms_norm_eps)?)
    }
}
