//! LoRA adapters on the host, and in PEFT's format: `adapter_config.json` beside
//! `adapter_model.safetensors`.

mod read;
mod write;

use std::collections::BTreeMap;

use crate::{Config, Error, Result};
pub use write::AdapterFolder;

const CONFIG: &str = "adapter_config.json";
const TENSORS: &str = "adapter_model.safetensors";

/// A low-rank update for each of some linear layers.
#[derive(Clone, Debug, PartialEq)]
pub struct Adapter {
    /// By the layer's name.
    pub(crate) updates: BTreeMap<String, Update>,
}

/// `scale · b·a`, where `a` is `[rank, inputs]` and `b` is `[outputs, rank]`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Update {
    pub a: Vec<f32>,
    pub b: Vec<f32>,
    pub rank: usize,
    pub scale: f32,
}

impl Adapter {
    /// An adapter of every linear layer in the decoder that changes nothing yet, as PEFT starts one:
    /// `a` is uniform within `±1/√inputs`, and `b` is zero. Its scale is `alpha / rank`.
    pub fn untrained(config: &Config, rank: usize, alpha: f32, seed: u64) -> Result<Self> {
        let most = config.hidden_size;
        Error::require(
            (1..=most).contains(&rank),
            "the rank",
            rank,
            format_args!("from 1 to {most}"),
        )?;
        Error::require(alpha > 0.0 && alpha.is_finite(), "alpha", alpha, "positive and finite")?;
        let (mut random, scale) = (fastrand::Rng::with_seed(seed), alpha / rank as f32);
        let updates = config.modules().map(|module| {
            let bound = (module.inputs as f32).sqrt().recip();
            let a = (0..rank * module.inputs).map(|_| bound * (2.0 * random.f32() - 1.0)).collect();
            (module.name, Update { a, b: vec![0.0; module.outputs * rank], rank, scale })
        });
        Ok(Self { updates: updates.collect() })
    }

    /// The number of values in it.
    pub fn parameter_count(&self) -> usize {
        self.updates.values().map(|update| update.a.len() + update.b.len()).sum()
    }
}

/// The names of a layer's `a` and `b` in the file.
fn tensor_names(module: &str) -> [String; 2] {
    ["A", "B"].map(|factor| format!("base_model.model.{module}.lora_{factor}.weight"))
}
