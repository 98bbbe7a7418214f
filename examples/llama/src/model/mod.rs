//! The decoder of "LLaMA: Open and Efficient Foundation Language Models", with grouped heads.

mod backward;
mod cache;
mod load;
mod matrix;
mod projection;

use kernels::{Attention, KvCache, Rope, Tensor, add, attention, rms_norm, rope, swiglu};

use crate::{Config, Result};
pub use cache::Cache;
use matrix::Matrix;
use projection::Projection;

/// The most tokens in one pass. It bounds the activations' memory, and the time of a launch.
const CHUNK: usize = 256;

/// A Llama on a device. Unless quantised, the matrices keep the type that they were stored in. All
/// else is `f32`.
pub struct Model {
    config: Config,
    rope: Rope,
    embeddings: Matrix,
    layers: Vec<Layer>,
    norm: Tensor,
    output: Projection,
}

struct Layer {
    attention_norm: Tensor,
    query_key_value: Projection,
    attention_output: Projection,
    feed_forward_norm: Tensor,
    gate_up: Projection,
    down: Projection,
}

/// The values inside a layer's attention, which its gradient needs.
struct AttentionTape {
    x: Tensor,
    normal: Tensor,
    heads: [Tensor; 3],
    mixed: Tensor,
}

/// The same for its feed-forward block.
struct FeedForwardTape {
    x: Tensor,
    normal: Tensor,
    gate: Tensor,
    up: Tensor,
    hidden: Tensor,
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
        self.config.check_prompt(ids, cache.ids.len())?;
        let (earlier, last) = ids.split_at((ids.len() - 1) / CHUNK * CHUNK);
        for chunk in earlier.chunks(CHUNK) {
            self.decode(chunk, cache, drop)?;
        }
        let x = self.decode(last, cache, drop)?.narrow(0, last.len() - 1, 1)?;
        self.output.forward(&self.normalise(&x, &self.norm)?)
    }

    /// The residual stream after the last layer, `[tokens, hidden]`. `keep` gets each layer's tapes.
    fn decode(
        &self,
        ids: &[u32],
        cache: &mut Cache,
        mut keep: impl FnMut((AttentionTape, FeedForwardTape)),
    ) -> Result<Tensor> {
        let mut x = self.embeddings.rows(ids)?;
        for (layer, past) in self.layers.iter().zip(&mut cache.layers) {
            past.truncate(cache.ids.len());
            let (attended, first) = self.attend(layer, x, past)?;
            let (fed, second) = self.feed_forward(layer, attended)?;
            keep((first, second));
            x = fed;
        }
        cache.ids.extend(ids);
        Ok(x)
    }

    fn attend(
        &self,
        layer: &Layer,
        x: Tensor,
        past: &mut KvCache,
    ) -> Result<(Tensor, AttentionTape)> {
        let Config { heads, kv_heads, head_dim, .. } = self.config;
        let tokens = x.shape()[0];
        let normal = self.normalise(&x, &layer.attention_norm)?;
        let qkv = layer.query_key_value.forward(&normal)?;
        let qkv = qkv.reshape(&[1, tokens, heads + 2 * kv_heads, head_dim])?.transpose(1, 2)?;

        let qk = rope(&qkv.narrow(1, 0, heads + kv_heads)?, self.rope.clone().start(past.len()))?;
        past.append(&qk.narrow(1, heads, kv_heads)?, &qkv.narrow(1, heads + kv_heads, kv_heads)?)?;
        let (q, k, v) = (qk.narrow(1, 0, heads)?, past.keys(), past.values());

        let mixed = by_tokens(&attention(&q, &k, &v, Attention::new().causal())?)?;
        let y = add(&x, &layer.attention_output.forward(&mixed)?)?;
        Ok((y, AttentionTape { x, normal, heads: [q, k, v], mixed }))
    }

    fn feed_forward(&self, layer: &Layer, x: Tensor) -> Result<(Tensor, FeedForwardTape)> {
        let width = self.config.intermediate_size;
        let normal = self.normalise(&x, &layer.feed_forward_norm)?;
        let gate_up = layer.gate_up.forward(&normal)?;
        let (gate, up) = (gate_up.narrow(1, 0, width)?, gate_up.narrow(1, width, width)?);
        let hidden = swiglu(&gate, &up)?;
        let y = add(&x, &layer.down.forward(&hidden)?)?;
        Ok((y, FeedForwardTape { x, normal, gate, up, hidden }))
    }

    fn normalise(&self, x: &Tensor, weight: &Tensor) -> Result<Tensor> {
        Ok(rms_norm(x, weight, self.config.rms_norm_eps)?)
    }
}

/// `[1, heads, tokens, dim]` as `[tokens, heads · dim]`.
fn by_tokens(heads: &Tensor) -> Result<Tensor> {
    let tokens = heads.shape()[2];
    Ok(heads.transpose(1, 2)?.reshape(&[tokens, heads.len() / tokens])?)
}
