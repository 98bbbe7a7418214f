//! Reading an adapter, and refusing any with which our result would differ from PEFT's.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Adapter, CONFIG, TENSORS, Update, tensor_names};
use crate::fields::Fields;
use crate::files::read_json;
use crate::{Config, Error, Result, Source, Weights};

/// Each of these changes the computation in a way that is not implemented.
const UNSUPPORTED: [&str; 10] = [
    "alora_invocation_tokens",
    "arrow_config",
    "fan_in_fan_out",
    "layer_replication",
    "lora_bias",
    "modules_to_save",
    "target_parameters",
    "trainable_token_indices",
    "use_dora",
    "use_qalora",
];

impl Adapter {
    /// Reads a LoRA adapter of any of the linear layers of the model that `config` describes.
    pub fn load(source: &Source, config: &Config) -> Result<Self> {
        let path = source.file(CONFIG)?;
        let settings =
            Settings::parse(&read_json(&path)?).map_err(|cause| Error::Adapter { path, cause })?;
        let path = source.file(TENSORS)?;
        let (weights, refuse) =
            (Weights::open_file(&path)?, |cause| Error::Adapter { path: path.clone(), cause });
        let (mut unread, mut updates) = (BTreeSet::from_iter(weights.names()), BTreeMap::new());
        for module in config.modules().chain([config.output_module()]) {
            let [a, b] = tensor_names(&module.name);
            if unread.remove(&a) | unread.remove(&b) {
                if !settings.targets(&module.name) {
                    return Err(refuse(format!(
                        "it adapts `{}`, which `target_modules` leaves out",
                        module.name
                    )));
                }
                let (rank, scale) = settings.rank_and_scale(&module.name);
                let a = weights.read(&a, &[rank, module.inputs])?.into_f32();
                let b = weights.read(&b, &[module.outputs, rank])?.into_f32();
                updates.insert(module.name, Update { a, b, rank, scale });
            }
        }
        // PEFT saves the output layer's frozen weight beside its adapter.
        unread.remove("base_model.model.lm_head.base_layer.weight");
        match unread.first() {
            Some(name) => {
                Err(refuse(format!("`{name}` is no LoRA factor of a linear layer of this model")))
            }
            None if updates.is_empty() => Err(refuse("it has no tensors".into())),
            None => Ok(Self { updates }),
        }
    }
}

struct Settings {
    rank: usize,
    alpha: f32,
    ranks: Patterns<usize>,
    alphas: Patterns<f32>,
    is_rank_stabilised: bool,
    /// A list of the ends of names, or else an expression.
    target_modules: Value,
}

impl Settings {
    /// The defaults are those of PEFT's `LoraConfig`.
    fn parse(fields: &Fields) -> Result<Self, String> {
        let kind = fields.get::<String>("peft_type")?.ok_or("`peft_type` is missing")?;
        if kind != "LORA" {
            return Err(format!("`peft_type` is {kind}, and only LORA is supported"));
        }
        if let Some(key) = UNSUPPORTED.iter().find(|key| fields.is_set(key)) {
            return Err(format!("`{key}` is set, which is not supported"));
        }
        // The other ways to start an adapter also change the base model's weights.
        if let Some(Value::String(start)) = fields.get("init_lora_weights")?
            && !["gaussian", "eva", "orthogonal"].contains(&&*start)
        {
            return Err(format!(
                "`init_lora_weights` is {start}: convert it to plain LoRA with PEFT"
            ));
        }
        let ranks = Patterns::<usize>::parse(fields, "rank_pattern")?;
        if ranks.0.values().any(|&rank| rank == 0) {
            return Err("a rank in `rank_pattern` is 0".into());
        }
        let alpha: f32 = fields.get("lora_alpha")?.unwrap_or(8.0);
        let alphas = Patterns::parse(fields, "alpha_pattern")?;
        if !alphas.0.values().chain([&alpha]).all(|alpha| alpha.is_finite()) {
            return Err("`lora_alpha`, or a value in `alpha_pattern`, is too large".into());
        }
        Ok(Self {
            rank: fields.size("r", Some(8))?,
            alpha,
            target_modules: fields.get("target_modules")?.unwrap_or_default(),
            ranks,
            alphas,
            is_rank_stabilised: fields.get("use_rslora")?.unwrap_or(false),
        })
    }

    /// With an expression, the tensors are trusted to be those that it matches.
    fn targets(&self, module: &str) -> bool {
        let is_named = |name: &Value| name.as_str().is_some_and(|name| ends_with(module, name));
        self.target_modules.as_array().is_none_or(|names| names.iter().any(is_named))
    }

    fn rank_and_scale(&self, module: &str) -> (usize, f32) {
        let rank = self.ranks.find(module).unwrap_or(self.rank);
        let divisor = if self.is_rank_stabilised { (rank as f32).sqrt() } else { rank as f32 };
        (rank, self.alphas.find(module).unwrap_or(self.alpha) / divisor)
    }
}

/// Values for the layers whose names end with a key. No layer matches two keys.
struct Patterns<T>(BTreeMap<String, T>);

impl<T: Copy + serde::de::DeserializeOwned> Patterns<T> {
    fn parse(fields: &Fields, key: &str) -> Result<Self, String> {
        let patterns: BTreeMap<String, T> = fields.get(key)?.unwrap_or_default();
        for pattern in patterns.keys() {
            if !pattern.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c)) {
                return Err(format!(
                    "`{key}` has the expression `{pattern}`, and only plain names are supported"
                ));
            }
            // PEFT would take the first in the file, whose order is not kept.
            if let Some(other) =
                patterns.keys().find(|other| *other != pattern && ends_with(pattern, other))
            {
                return Err(format!("`{key}` has both `{pattern}` and `{other}`, which overlap"));
            }
        }
        Ok(Self(patterns))
    }

    fn find(&self, module: &str) -> Option<T> {
        self.0.iter().find(|(pattern, _)| ends_with(module, pattern)).map(|(_, value)| *value)
    }
}

fn ends_with(name: &str, parts: &str) -> bool {
    name.strip_suffix(parts).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
