//! A model's tensors, in one safetensors file or several.

mod shard;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;

use crate::files::{is_plain_name, read_json};
use crate::{Config, Error, Result, Source};
use shard::Shard;
pub use values::Values;

const SINGLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

/// Reads tensors one at a time, so the host never holds the whole model.
pub struct Weights {
    /// The single file, or the index of the shards.
    path: PathBuf,
    shards: Vec<Shard>,
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Weights {
    /// Downloads the weights if need be, and checks each file's header against its length.
    pub fn open(source: &Source) -> Result<Self> {
        let path = source.first_of(&[SINGLE, INDEX])?;
        if path.ends_with(SINGLE) {
            return Self::open_file(path);
        }
        let index: Index = read_json(&path)?;
        let mut shards = Vec::new();
        for file in BTreeSet::from_iter(index.weight_map.values()) {
            if !is_plain_name(file) {
                return Err(Error::damaged(&path, format!("`{file}` is not a plain file name")));
            }
            shards.push(Shard::open(source.file(file)?)?);
        }
        Ok(Self { path, shards })
    }

    /// Opens any one safetensors file.
    pub fn open_file(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        Ok(Self { shards: vec![Shard::open(path.clone())?], path })
    }

    /// Whether there is a tensor called `name`.
    pub fn contains(&self, name: &str) -> bool {
        self.shape(name).is_some()
    }

    /// The name of each tensor.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.shards.iter().flat_map(Shard::names)
    }

    /// The shape of the tensor `name`, if there is one.
    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.shards.iter().find_map(|shard| shard.shape(name))
    }

    /// The tensor `name`, row-major, which must have exactly this `shape`.
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Values> {
        let found = self.shards.iter().find_map(|shard| shard.read(name, shape).transpose());
        found.unwrap_or_else(|| {
            Err(Error::MissingTensor { path: self.path.clone(), name: name.into() })
        })
    }

    /// The names of the input embeddings and of the output layer; equal if they share a tensor.
    ///
    /// As in transformers, tying only stands in for a tensor that the files leave out.
    pub fn embedding_names(&self, config: &Config) -> (&'static str, &'static str) {
        let (input, output) = ("model.embed_tokens.weight", "lm_head.weight");
        match (config.tied_embeddings, self.contains(input), self.contains(output)) {
            (true, _, false) => (input, input),
            (true, false, true) => (output, output),
            _ => (input, output),
        }
    }
}
