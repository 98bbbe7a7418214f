//! The decoder of "LLaMA: Open and Efficient Foundation Language Models", with grouped heads.

mod backward;
mod cache;
mod load;
mod matrix;
mod projection;

use kernels::{Attention, PagedKvCache, Real, Rope, Tensor, attention, swiglu};

use crate::{Config, Result};
pub use cache::Cache;
use cache::{Sequence, Step};
pub use load::Quantize;
use matrix::{Launched, Matrix};
use projection::Projection;

/// The most tokens in one pass. It bounds the activations' memory, and the time of a launch.
const CHUNK: usize = 512;

/// The most tokens in a page of the cache.
const PAGE: u64 = 64;

/// A Llama on a device, whose activations and cache are of type `T`.
pub struct Model<T: Real = f32> {
    config: Config,
    rope: Rope,
    embeddings: Matrix,
    layers: Vec<Layer<T>>,
    norm: Tensor<T>,
    output: Projection,
    /// No other model has it, and a new adapter changes it.
    version: u64,
}

struct Layer<T: Real> {
    attention_norm: Tensor<T>,
    query_key_value: Projection,
    attention_output: Projection,
    feed_forward_norm: Tensor<T>,
    gate_up: Projection,
    down: Projection,
}

impl<T: Real> Model<T> {
    /// The model's settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// A cache with no tokens in it, for one sequence of this model.
    pub fn new_cache(&self) -> Result<Cache<T>> {
        let (device, Config { kv_heads, head_dim, .. }) = (self.norm.device(), &self.config);
        let fitting =
            device.info().limits.max_binding_bytes / (kv_heads * head_dim * size_of::<T>()) as u64;
        Cache::new(device, &self.config, fitting.clamp(1, PAGE) as usize)
    }

    /// Reads `ids` after the tokens in `cache`, and gives the next token's logits, `[1, vocab]`.
    ///
    /// If the device fails on the way, the cache may hold some of `ids`.
    pub fn forward(&self, ids: &[u32], cache: &mut Cache<T>) -> Result<Tensor> {
        self.config.check_prompt(ids, cache.ids.len())?;
        // Which of several blocks holds a token's embedding is decided on the host.
        if let (&[id], false) =
            (ids, self.embeddings.is_split() || self.norm.device().is_recording())
        {
            return self.step(id, cache);
        }
        let (earlier, last) = ids.split_at((ids.len() - 1) / CHUNK * CHUNK);
        for chunk in earlier.chunks(CHUNK) {
            self.read(chunk, cache)?;
        }
        Ok(self.logits(&self.read(last, cache)?.narrow(0, last.len() - 1, 1)?)?)
    }

    /// Reads one token with one replay. It records the step again whenever the cache has grown.
    fn step(&self, id: u32, cache: &mut Cache<T>) -> Result<Tensor> {
        cache.expect(1)?;
        let Cache { ids, layers, sequence, step } = cache;
        let step = match step {
            Some(step) if step.version == self.version => step,
            _ => {
                let token = Tensor::zeros(self.norm.device(), &[1])?;
                let (recording, logits) = token.device().record(|| {
                    self.logits(&self.decode(
                        self.embeddings.first_rows(&token)?,
                        layers,
                        sequence,
                    )?)
                })?;
                step.insert(Step { version: self.version, token, recording, logits })
            }
        };
        step.token.view_mut()?.write(&[id])?;
        step.recording.replay()?;
        ids.push(id);
        Ok(step.logits.clone())
    }

    /// The residual stream after the last layer, `[tokens, hidden]`.
    fn read(&self, ids: &[u32], cache: &mut Cache<T>) -> Result<Tensor<T>> {
        cache.expect(ids.len())?;
        let x = self.decode(self.embeddings.rows(ids)?, &mut cache.layers, &cache.sequence)?;
        cache.ids.extend(ids);
        Ok(x)
    }

    fn decode(
        &self,
        mut x: Tensor<T>,
        cache: &mut [PagedKvCache<T>],
        sequence: &Sequence,
    ) -> Launched<T> {
        let options = Attention::new().causal().pages(&sequence.pages).lengths(&sequence.length);
        for (layer, past) in self.layers.iter().zip(cache) {
            let q = self.queries(layer, &x, past, sequence)?;
            let mixed = by_tokens(&attention(&q, past.keys(), past.values(), options.clone())?)?;
            x = layer.attention_output.add_to(&x, &mixed)?;
            let [gate, up] = self.gate_and_up(layer, &x)?;
            x = layer.down.add_to(&x, &swiglu(&gate, &up)?)?;
        }
        Ok(x)
    }

    /// Stores the keys and the values of `x`, and gives its queries.
    fn queries(
        &self,
        layer: &Layer<T>,
        x: &Tensor<T>,
        past: &mut PagedKvCache<T>,
        sequence: &Sequence,
    ) -> Launched<T> {
        let Config { heads, kv_heads, head_dim, rms_norm_eps, .. } = self.config;
        let qkv = layer.query_key_value.of_norm(x, (&layer.attention_norm, rms_norm_eps))?;
        let qkv =
            qkv.reshape(&[1, x.shape()[0], heads + 2 * kv_heads, head_dim])?.transpose(1, 2)?;
        past.write_rotated(&qkv, &self.rope, &sequence.pages, &sequence.length)
    }

    fn gate_and_up(
        &self,
        layer: &Layer<T>,
        x: &Tensor<T>,
    ) -> Result<[Tensor<T>; 2], kernels::Error> {
        let Config { intermediate_size: width, rms_norm_eps, .. } = self.config;
        let both = layer.gate_up.of_norm(x, (&layer.feed_forward_norm, rms_norm_eps))?;
        Ok([both.narrow(1, 0, width)?, both.narrow(1, width, width)?])
    }

    fn logits(&self, x: &Tensor<T>) -> Launched<f32> {
        self.output.of_norm(x, (&self.norm, self.config.rms_norm_eps))?.to_dtype()
    }
}

/// `[1, heads, tokens, dim]` as `[tokens, heads · dim]`.
fn by_tokens<T: Real>(heads: &Tensor<T>) -> Launched<T> {
    let tokens = heads.shape()[2];
    heads.transpose(1, 2)?.reshape(&[tokens, heads.len() / tokens])
}
