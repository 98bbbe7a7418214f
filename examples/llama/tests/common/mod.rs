//! What the tests share.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod gguf;
pub mod mock_hub;

use std::fs;

use llama::{Config, Result, Source};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A model's folder, removed when dropped.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(self, file: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(file), contents).unwrap();
        self
    }

    pub fn file(&self, file: &str) -> Result<Source> {
        Source::find(self.0.path().join(file).to_str().unwrap())
    }

    pub fn source(&self) -> Source {
        Source::find(self.0.path().to_str().unwrap()).unwrap()
    }
}

/// A small valid `config.json`, with `changes` laid over it.
pub fn config_json(changes: Value) -> String {
    let mut config = json!({
        "model_type": "llama", "vocab_size": 100, "hidden_size": 48, "intermediate_size": 96,
        "num_hidden_layers": 2, "num_attention_heads": 6,
    });
    for (key, value) in changes.as_object().unwrap() {
        config[key] = value.clone();
    }
    config.to_string()
}

pub fn config(changes: Value) -> Result<Config> {
    Config::load(&Folder::new().with("config.json", config_json(changes)).source())
}

/// A safetensors file of `(name, dtype, shape, bytes)`.
pub fn safetensors(tensors: &[(&str, &str, &[usize], &[u8])]) -> Vec<u8> {
    let (mut header, mut data) = (json!({}), Vec::new());
    for &(name, dtype, shape, bytes) in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        header[name] = json!({"dtype": dtype, "shape": shape, "data_offsets": offsets});
        data.extend_from_slice(bytes);
    }
    let header = header.to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}

/// The cases of a file that `fixtures/generate.py` wrote.
pub fn cases(file: &str) -> Vec<Value> {
    let path = format!("{}/tests/fixtures/{file}", env!("CARGO_MANIFEST_DIR"));
    let fixture: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    fixture["cases"].as_array().unwrap().clone()
}

pub fn ids(list: &Value) -> Vec<u32> {
    serde_json::from_value(list.clone()).unwrap()
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, expected: &str) {
    let Err(error) = result else {
        panic!("expected an error with {expected:?}");
    };
    assert!(error.to_string().contains(expected), "{error:#?} does not say {expected:?}");
}
