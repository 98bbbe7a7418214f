//! Sentence embeddings from a BERT encoder.

use kernels::{Attention, Device, Tensor, embedding, keepdim};
use llama::{Source, Tokenizer};

use crate::Result;
use crate::layers::{Weights, number, read_json};

const EPS: f32 = 1e-12;

/// A model of sentence-transformers that takes the mean of a BERT's tokens.
pub struct MiniLm {
    weights: Weights,
    tokenizer: Tokenizer,
    layers: usize,
    heads: usize,
    most_tokens: usize,
}

impl MiniLm {
    /// The usual model.
    pub const NAME: &str = "sentence-transformers/all-MiniLM-L6-v2";

    /// Downloads it if need be.
    pub fn load(device: &Device, source: &Source) -> Result<Self> {
        let config = read_json(source, "config.json")?;
        Ok(Self {
            layers: number(&config, "num_hidden_layers")?,
            heads: number(&config, "num_attention_heads")?,
            most_tokens: number(&config, "max_position_embeddings")?,
            tokenizer: Tokenizer::load(source)?,
            weights: Weights::load(device, source)?,
        })
    }

    /// A vector of length 1 for each sentence. Their dot products tell how alike they are.
    pub fn embed(&self, sentences: &[String]) -> Result<Tensor> {
        let mut rows = sentences
            .iter()
            .map(|text| self.tokenizer.encode(text))
            .collect::<llama::Result<Vec<_>>>()?;
        let lengths = Vec::from_iter(rows.iter().map(|ids| ids.len() as u32));
        let (w, batch, longest) =
            (&self.weights, rows.len(), rows.iter().map(Vec::len).max().unwrap_or(0));
        if longest > self.most_tokens {
            return Err(format!(
                "a sentence has {longest} tokens, and the model reads at most {}",
                self.most_tokens
            )
            .into());
        }
        rows.iter_mut().for_each(|ids| ids.resize(longest, 0));
        let ids = Tensor::from_slice(&w.device, &rows.concat(), &[batch, longest])?;
        let lengths = Tensor::from_slice(&w.device, &lengths, &[batch])?;

        let table = |name| w.get(&format!("embeddings.{name}_embeddings"), "weight");
        let places =
            (table("position")?.narrow(0, 0, longest)? + table("token_type")?.select(0, 0)?)?;
        let mut x = w.layer_norm(
            "embeddings.LayerNorm",
            &(embedding(&ids, table("word")?)? + places)?,
            EPS,
        )?;
        for layer in 0..self.layers {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let [q, k, v] = ["query", "key", "value"]
                .map(|part| w.heads(&name(&format!("attention.self.{part}")), &x, self.heads));
            x = w.attend(
                &name("attention.output.dense"),
                [&q?, &k?, &v?],
                Attention::new().lengths(&lengths),
                &x,
            )?;
            x = w.layer_norm(&name("attention.output.LayerNorm"), &x, EPS)?;
            x = w.mlp([&name("intermediate.dense"), &name("output.dense")], &x, &x)?;
            x = w.layer_norm(&name("output.LayerNorm"), &x, EPS)?;
        }

        let is_padding =
            kernels::ge(&Tensor::arange(&w.device, 0, longest as u32, 1)?, lengths.unsqueeze(1)?)?;
        let sums = kernels::sum(&kernels::masked_fill(&x, &is_padding.unsqueeze(2)?, 0.0)?, 1)?;
        Ok((&sums / kernels::norm(&sums, keepdim(1))?)?)
    }
}
