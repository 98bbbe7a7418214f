//! A model's tensors, in one safetensors file or several, or in a GGUF file.

mod gguf;
mod shard;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::files::{is_plain_name, read_json};
use crate::{Config, Error, Result, Source};
use gguf::Renamed;
use shard::Shard;
pub(crate) use values::Stored;
pub use values::Values;

const SINGLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

/// The divisors of RoPE's frequencies, which only a GGUF file has.
pub(crate) const FREQUENCY_FACTORS: &str = "rope_freqs.weight";

/// Reads tensors one at a time, so the host never holds the whole model.
pub struct Weights {
    /// The single file, or the index of the shards.
    path: PathBuf,
    shards: Vec<Shard>,
    gguf: Option<Renamed>,
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Weights {
    /// Downloads the weights if need be, and checks each file's header against its length.
    pub fn open(source: &Source) -> Result<Self> {
        if let Some(file) = source.gguf() {
            let Config { layers, head_dim, .. } = Config::load(source)?;
            let gguf = Some(Renamed::new(file.clone(), [layers, head_dim])?);
            return Ok(Self { path: file.path.clone(), shards: Vec::new(), gguf });
        }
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
        Ok(Self { path, shards, gguf: None })
    }

    /// Opens any one safetensors file.
    pub fn open_file(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        Ok(Self { shards: vec![Shard::open(path.clone())?], path, gguf: None })
    }

    /// Whether there is a tensor called `name`.
    pub fn contains(&self, name: &str) -> bool {
        self.shape(name).is_some()
    }

    /// The name of each tensor. Those of a GGUF file have transformers' names.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.shards
            .iter()
            .flat_map(|shard| shard.file.names())
            .chain(self.gguf.iter().flat_map(|file| file.names.keys().cloned()))
    }

    /// The shape of the tensor `name`, if there is one.
    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.shards
            .iter()
            .find_map(|shard| shard.file.shape(name))
            .or_else(|| self.gguf.as_ref()?.shape(name))
    }

    /// The tensor `name`, row-major, which must have exactly this `shape` and not be quantised.
    pub fn read(&self, name: &str, shape: &[usize]) -> Result<Values> {
        match self.read_stored(name, shape)? {
            Stored::Floats(values) => Ok(values),
            Stored::Blocks(kind, _) => Err(Error::Dtype {
                path: self.path.clone(),
                name: name.into(),
                found: format!("{kind:?}"),
            }),
        }
    }

    pub(crate) fn read_stored(&self, name: &str, shape: &[usize]) -> Result<Stored> {
        let found = match &self.gguf {
            Some(file) => file.read(name, shape)?,
            None => self
                .shards
                .iter()
                .find_map(|shard| shard.read(name, shape).transpose())
                .transpose()?
                .map(Stored::Floats),
        };
        found.ok_or_else(|| Error::MissingTensor { path: self.path.clone(), name: name.into() })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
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
