//! The tensors of a GGUF file, by the names and in the order that transformers has.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use bytemuck::Pod;

use super::values::read_at;
use super::{FREQUENCY_FACTORS, Stored, Values};
use crate::gguf::{Entry, Gguf, Kind};
use crate::{Error, Result};

const OF_THE_MODEL: [(&str, &str); 4] = [
    ("token_embd.weight", "model.embed_tokens.weight"),
    ("output_norm.weight", "model.norm.weight"),
    ("output.weight", "lm_head.weight"),
    ("rope_freqs.weight", FREQUENCY_FACTORS),
];

const OF_A_LAYER: [(&str, &str); 9] = [
    ("attn_norm", "input_layernorm"),
    ("attn_q", "self_attn.q_proj"),
    ("attn_k", "self_attn.k_proj"),
    ("attn_v", "self_attn.v_proj"),
    ("attn_output", "self_attn.o_proj"),
    ("ffn_norm", "post_attention_layernorm"),
    ("ffn_gate", "mlp.gate_proj"),
    ("ffn_up", "mlp.up_proj"),
    ("ffn_down", "mlp.down_proj"),
];

pub(super) struct Renamed {
    file: Arc<Gguf>,
    /// The file's name for each of ours.
    pub names: BTreeMap<String, String>,
    head_dim: usize,
}

impl Renamed {
    /// Refuses a tensor that a Llama does not have, since to leave it out would change the results.
    pub fn new(file: Arc<Gguf>, [layers, head_dim]: [usize; 2]) -> Result<Self> {
        let find = |names: &[(&str, &'static str)], name: &str| {
            names.iter().find(|(own, _)| *own == name).map(|&(_, ours)| ours)
        };
        let of_layer = |name: &str| {
            let (layer, module) =
                name.strip_prefix("blk.")?.strip_suffix(".weight")?.split_once('.')?;
            let module = find(&OF_A_LAYER, module)
                .filter(|_| layer.parse().is_ok_and(|layer: usize| layer < layers))?;
            Some(format!("model.layers.{layer}.{module}.weight"))
        };
        let rename = |name: &String| match find(&OF_THE_MODEL, name)
            .map(String::from)
            .or_else(|| of_layer(name))
        {
            Some(ours) => Ok((ours, name.clone())),
            None => Err(file.unusable(format!(
                "it has a tensor `{name}`, which a Llama of {layers} layers has not"
            ))),
        };
        Ok(Self { names: file.tensors.keys().map(rename).collect::<Result<_>>()?, file, head_dim })
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.names.get(name).map(|own| &self.file.tensors[own].shape[..])
    }

    /// Gives `None` if the tensor is not in this file.
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Option<Stored>> {
        let Some(own) = self.names.get(name) else { return Ok(None) };
        let (entry, path) = (&self.file.tensors[own], &self.file.path);
        if entry.shape != shape {
            let (found, expected) = (entry.shape.clone(), shape.into());
            return Err(Error::Shape { path: path.clone(), name: own.clone(), found, expected });
        }
        let values = match entry.kind {
            Kind::F32 => Values::F32(self.elements(own, entry)?),
            Kind::F16 => Values::F16(self.elements(own, entry)?),
            Kind::Bf16 => Values::Bf16(self.elements(own, entry)?),
            Kind::Blocks(kind) => {
                return Ok(Some(Stored::Blocks(kind, self.elements(own, entry)?)));
            }
        };
        values.check(path, own).map(|()| Some(Stored::Floats(values)))
    }

    fn elements<T: Pod>(&self, name: &str, entry: &Entry) -> Result<Vec<T>> {
        let path = &self.file.path;
        let read = |mut file| read_at(&mut file, entry.start, entry.bytes / size_of::<T>());
        let elements: Vec<T> = File::open(path).and_then(read).map_err(Error::io(path))?;
        if !name.ends_with("attn_q.weight") && !name.ends_with("attn_k.weight") {
            return Ok(elements);
        }
        // There RoPE turns neighbouring rows, and here a head's two halves.
        let row = (elements.len() / entry.shape[0].max(1)).max(1);
        let mut ours = Vec::with_capacity(elements.len());
        for head in elements.chunks(row.saturating_mul(self.head_dim)) {
            for half in 0..2 {
                head.chunks(row).skip(half).step_by(2).for_each(|row| ours.extend_from_slice(row));
            }
        }
        Ok(ours)
    }
}
