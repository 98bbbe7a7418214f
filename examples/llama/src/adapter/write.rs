//! Writing an adapter, so that no file is ever seen half-written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;
use tempfile::NamedTempFile;

use super::{Adapter, CONFIG, TENSORS, Update, tensor_names};
use crate::{Error, Result};

/// A folder that has proved to be writable.
pub struct AdapterFolder(PathBuf);

impl AdapterFolder {
    /// Makes the folder if need be. Call this before training, so that no work is lost to a bad path.
    pub fn prepare(path: impl Into<PathBuf>) -> Result<Self> {
        let folder = Self(path.into());
        fs::create_dir_all(&folder.0).map_err(Error::io(&folder.0))?;
        if let Some(path) =
            [CONFIG, TENSORS].map(|file| folder.0.join(file)).iter().find(|path| path.is_dir())
        {
            return Err(Error::io(path)(io::ErrorKind::IsADirectory.into()));
        }
        folder.draft(b"").map(drop).map(|()| folder)
    }

    /// Replaces the folder's adapter, and leaves its other files alone.
    ///
    /// Both files are written whole under other names, and only then renamed.
    pub fn save(&self, adapter: &Adapter, base_model: &str) -> Result<()> {
        let tensors =
            tensors(adapter).map_err(|cause| Error::damaged(&self.0.join(TENSORS), cause))?;
        let config = format!("{:#}\n", config(adapter, base_model));
        for (file, draft) in
            [(TENSORS, self.draft(&tensors)?), (CONFIG, self.draft(config.as_bytes())?)]
        {
            let path = self.0.join(file);
            draft.persist(&path).map_err(|failure| Error::io(&path)(failure.error))?;
        }
        Ok(())
    }

    fn draft(&self, contents: &[u8]) -> Result<NamedTempFile> {
        // Opened as any new file is, since a temporary one would be private to its owner.
        let create = |path: &Path| fs::File::create_new(path);
        let written = tempfile::Builder::new().make_in(&self.0, create).and_then(|mut draft| {
            draft.write_all(contents)?;
            draft.as_file().sync_all().map(|()| draft)
        });
        written.map_err(Error::io(&self.0))
    }
}

fn tensors(adapter: &Adapter) -> Result<Vec<u8>, safetensors::SafeTensorError> {
    let mut tensors = Vec::new();
    for (module, Update { a, b, rank, .. }) in &adapter.updates {
        let factors = [(a, vec![*rank, a.len() / rank]), (b, vec![b.len() / rank, *rank])];
        for (name, (values, shape)) in tensor_names(module).into_iter().zip(factors) {
            tensors.push((name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?));
        }
    }
    safetensors::serialize(tensors, Some([("format".into(), "pt".into())].into()))
}

fn config(adapter: &Adapter, base_model: &str) -> serde_json::Value {
    let settings = |update: &Update| (update.rank, update.scale * update.rank as f32);
    let usual @ (rank, alpha) = adapter.updates.values().next().map_or((8, 8.0), settings);
    let unusual = || adapter.updates.iter().filter(|(_, update)| settings(update) != usual);
    json!({
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": base_model,
        "target_modules": BTreeSet::from_iter(adapter.updates.keys().flat_map(|name| name.rsplit('.').next())),
        "r": rank,
        "lora_alpha": alpha,
        "rank_pattern": BTreeMap::from_iter(unusual().map(|(name, update)| (name, settings(update).0))),
        "alpha_pattern": BTreeMap::from_iter(unusual().map(|(name, update)| (name, settings(update).1))),
        "lora_dropout": 0.0,
        "bias": "none",
        "inference_mode": true,
    })
}
