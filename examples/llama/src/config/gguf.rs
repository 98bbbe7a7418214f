//! A model's settings, from the header of a GGUF file.

use super::{Config, Rope, RopeScaling};
use crate::fields::Fields;
use crate::gguf::Gguf;

impl Config {
    pub(super) fn of_gguf(Gguf { metadata: fields, tensors, .. }: &Gguf) -> Result<Self, String> {
        check(fields)?;
        let hidden_size = fields.size("llama.embedding_length", None)?;
        let keys = [
            "llama.attention.head_count",
            "llama.attention.head_count_kv",
            "llama.attention.key_length",
        ];
        let [heads, kv_heads, head_dim] = super::heads(fields, keys, hidden_size)?;
        for key in ["llama.attention.value_length", "llama.rope.dimension_count"] {
            let size = fields.size(key, Some(head_dim))?;
            if size != head_dim {
                return Err(format!(
                    "`{key}` is {size}; only the size of a key, {head_dim}, is supported"
                ));
            }
        }
        let embeddings =
            tensors.get("token_embd.weight").ok_or("it has no tensor `token_embd.weight`")?;
        let ends =
            ["eos", "eot", "eom"].map(|end| fields.ids(&format!("tokenizer.ggml.{end}_token_id")));
        Ok(Self {
            vocab_size: fields.size("llama.vocab_size", Some(embeddings.shape[0]))?,
            hidden_size,
            intermediate_size: fields.size("llama.feed_forward_length", None)?,
            layers: fields.size("llama.block_count", None)?,
            heads,
            kv_heads,
            head_dim,
            max_positions: fields.size("llama.context_length", None)?,
            rms_norm_eps: fields.positive("llama.attention.layer_norm_rms_epsilon", None)?,
            tied_embeddings: !tensors.contains_key("output.weight"),
            rope: Rope {
                theta: fields.positive("llama.rope.freq_base", Some(10_000.0))?,
                scaling: scaling(fields)?,
            },
            eos_ids: ends.into_iter().collect::<Result<Vec<_>, _>>()?.concat(),
        })
    }
}

fn check(fields: &Fields) -> Result<(), String> {
    match fields.get::<String>("general.architecture")?.as_deref() {
        Some("llama") => {}
        Some(other) => {
            return Err(format!("`general.architecture` is `{other}`; only `llama` is supported"));
        }
        None => return Err("`general.architecture` is missing; only `llama` is supported".into()),
    }
    for (key, feature) in
        [("llama.expert_count", "experts"), ("llama.attention.sliding_window", "windows")]
    {
        if let Some(value @ 1..) = fields.get::<u32>(key)? {
            return Err(format!("`{key}` is {value}; {feature} are not supported"));
        }
    }
    match fields.positive("llama.rope.scaling.attn_factor", Some(1.0))? {
        1.0 => Ok(()),
        factor => Err(format!("`llama.rope.scaling.attn_factor` is {factor}; only 1 is supported")),
    }
}

/// Llama 3's scaling is no setting here, but a tensor.
fn scaling(fields: &Fields) -> Result<Option<RopeScaling>, String> {
    let keys = ["llama.rope.scaling.factor", "llama.rope.scale_linear"];
    match (
        fields.get::<String>("llama.rope.scaling.type")?.as_deref(),
        keys.into_iter().find(|key| fields.is_set(key)),
    ) {
        (Some("none"), _) | (None | Some("linear"), None) => Ok(None),
        (None | Some("linear"), Some(key)) => {
            Ok(Some(RopeScaling::Linear { factor: fields.positive(key, None)? }))
        }
        (Some(other), _) => Err(format!("RoPE scaling is `{other}`; only `linear` is supported")),
    }
}
