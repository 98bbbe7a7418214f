//! A model's settings, from `config.json` and `generation_config.json`, or from a GGUF file.

mod gguf;
mod modules;
mod rope;
mod supported;

use std::path::Path;

use crate::fields::Fields;
use crate::files::read_json;
use crate::{Error, Result, Source};
pub(crate) use modules::Module;
pub use rope::{Rope, RopeScaling};

/// The shape of a Llama. Every size is at least 1.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// The number of rows of the embeddings.
    pub vocab_size: usize,
    /// The width of the residual stream.
    pub hidden_size: usize,
    /// The width of the feed-forward blocks.
    pub intermediate_size: usize,
    /// The number of decoder layers.
    pub layers: usize,
    /// The number of query heads, a multiple of `kv_heads`.
    pub heads: usize,
    /// The number of key and value heads.
    pub kv_heads: usize,
    /// The width of a head: even, and not always `hidden_size / heads`.
    pub head_dim: usize,
    /// The longest sequence, prompt included.
    pub max_positions: usize,
    /// The epsilon of every RMSNorm.
    pub rms_norm_eps: f32,
    /// Whether the output layer may reuse the embeddings: see [`crate::Weights::embedding_names`].
    pub tied_embeddings: bool,
    /// The rotary position embedding, which rotates split halves.
    pub rope: Rope,
    /// The tokens that end a generation. There may be none.
    pub eos_ids: Vec<u32>,
}

impl Config {
    /// Reads the config, and refuses any setting that would make our result differ from
    /// transformers'.
    pub fn load(source: &Source) -> Result<Self> {
        if let Some(file) = source.gguf() {
            return Self::of_gguf(file).map_err(|cause| file.unusable(cause));
        }
        let mut config = parse_file(&source.file("config.json")?, Self::parse)?;
        // Where this file exists transformers takes the ids from it alone, even if it has none.
        if let Some(path) = source.optional_file("generation_config.json")? {
            config.eos_ids = parse_file(&path, |fields| fields.ids("eos_token_id"))?;
        }
        Ok(config)
    }

    /// Checks that the model can read `prompt` and add `new` tokens to it.
    pub fn check_prompt(&self, prompt: &[u32], new: usize) -> Result<()> {
        let (limit, vocab_size) = (self.max_positions, self.vocab_size);
        if prompt.is_empty() {
            return Err(Error::EmptyPrompt);
        }
        if prompt.len().saturating_add(new) > limit {
            return Err(Error::PromptTooLong { prompt: prompt.len(), new, limit });
        }
        match prompt.iter().find(|&&id| id as usize >= vocab_size) {
            Some(&id) => Err(Error::UnknownToken { id, vocab_size }),
            None => Ok(()),
        }
    }

    /// The defaults are those of transformers' `LlamaConfig`.
    fn parse(fields: &Fields) -> Result<Self, String> {
        supported::check(fields)?;
        let hidden_size = fields.size("hidden_size", None)?;
        let keys = ["num_attention_heads", "num_key_value_heads", "head_dim"];
        let [heads, kv_heads, head_dim] = heads(fields, keys, hidden_size)?;
        let max_positions = fields.size("max_position_embeddings", Some(2048))?;
        let names_eos = fields.mentions("eos_token_id");
        Ok(Self {
            vocab_size: fields.size("vocab_size", None)?,
            hidden_size,
            intermediate_size: fields.size("intermediate_size", None)?,
            layers: fields.size("num_hidden_layers", None)?,
            heads,
            kv_heads,
            head_dim,
            max_positions,
            rms_norm_eps: fields.positive("rms_norm_eps", Some(1e-6))?,
            tied_embeddings: fields.get("tie_word_embeddings")?.unwrap_or(false),
            rope: Rope::parse(fields, max_positions)?,
            eos_ids: if names_eos { fields.ids("eos_token_id")? } else { vec![2] },
        })
    }
}

/// The numbers of query heads and of key heads, and their width, from the fields of these names.
fn heads(
    fields: &Fields,
    [queries, keys, width]: [&str; 3],
    hidden_size: usize,
) -> Result<[usize; 3], String> {
    let heads = fields.size(queries, None)?;
    let kv_heads = fields.size(keys, Some(heads))?;
    if !heads.is_multiple_of(kv_heads) {
        return Err(format!("`{queries}` ({heads}) is not a multiple of `{keys}` ({kv_heads})"));
    }
    let head_dim = fields.size(width, Some(hidden_size / heads))?;
    if !head_dim.is_multiple_of(2) {
        return Err(format!("`{width}` is {head_dim}, but RoPE needs an even number"));
    }
    Ok([heads, kv_heads, head_dim])
}

fn parse_file<T>(path: &Path, parse: impl Fn(&Fields) -> Result<T, String>) -> Result<T> {
    parse(&read_json(path)?).map_err(|cause| Error::Config { path: path.into(), cause })
}
