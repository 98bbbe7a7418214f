//! From transformers' tensor names to a model on a device.

use kernels::{Device, Rope, Tensor};

use super::{Layer, Matrix, Model};
use crate::{Config, Result, Values, Weights};

impl Model {
    /// Checks each tensor against `config`, and uploads it.
    pub fn load(device: &Device, config: Config, weights: &Weights) -> Result<Self> {
        let loader = Loader { device, config: &config, weights };
        let (input, output) = weights.embedding_names(&config);
        let table = |name| loader.stack("", &[(name, config.vocab_size)], config.hidden_size);
        let embeddings = table(input)?;
        Ok(Self {
            output: if output == input { embeddings.clone() } else { table(output)? },
            embeddings,
            layers: (0..config.layers).map(|index| loader.layer(index)).collect::<Result<_>>()?,
            norm: loader.norm("model.norm.weight")?,
            rope: Rope::with_inverse_frequencies(&config.rope.inverse_frequencies(config.head_dim)),
            config,
        })
    }
}

struct Loader<'a> {
    device: &'a Device,
    config: &'a Config,
    weights: &'a Weights,
}

impl Loader<'_> {
    fn layer(&self, index: usize) -> Result<Layer> {
        let Config { hidden_size, intermediate_size: width, heads, kv_heads, head_dim, .. } =
            *self.config;
        let (queries, keys) = (heads.saturating_mul(head_dim), kv_heads.saturating_mul(head_dim));
        let layer = format!("model.layers.{index}.");
        let (attention, mlp) = (format!("{layer}self_attn."), format!("{layer}mlp."));
        let qkv = [("q_proj.weight", queries), ("k_proj.weight", keys), ("v_proj.weight", keys)];
        let gate_up = [("gate_proj.weight", width), ("up_proj.weight", width)];
        Ok(Layer {
            attention_norm: self.norm(&format!("{layer}input_layernorm.weight"))?,
            query_key_value: self.stack(&attention, &qkv, hidden_size)?,
            attention_output: self.stack(&attention, &[("o_proj.weight", hidden_size)], queries)?,
            feed_forward_norm: self.norm(&format!("{layer}post_attention_layernorm.weight"))?,
            gate_up: self.stack(&mlp, &gate_up, hidden_size)?,
            down: self.stack(&mlp, &[("down_proj.weight", hidden_size)], width)?,
        })
    }

    /// One matrix with the rows of each `(name, rows)` in turn.
    fn stack(&self, prefix: &str, parts: &[(&str, usize)], columns: usize) -> Result<Matrix> {
        let mut values = Values::F32(Vec::new());
        for (name, rows) in parts {
            values =
                values.chain(self.weights.read(&format!("{prefix}{name}"), &[*rows, columns])?);
        }
        Matrix::upload(self.device, &values, columns)
    }

    fn norm(&self, name: &str) -> Result<Tensor> {
        let shape = [self.config.hidden_size];
        Ok(Tensor::from_slice(self.device, &self.weights.read(name, &shape)?.into_f32(), &shape)?)
    }
}
