//! Refuses what would otherwise load and then compute something else than transformers does.

use serde_json::Value;

use crate::fields::Fields;

pub(super) fn check(fields: &Fields) -> Result<(), String> {
    match fields.get::<String>("model_type")?.as_deref() {
        Some("llama") => {}
        Some(other) => {
            return Err(format!("`model_type` is `{other}`; only `llama` is supported"));
        }
        None => return Err("`model_type` is missing; only `llama` is supported".into()),
    }
    let classes: Vec<String> = fields.get("architectures")?.unwrap_or_default();
    // The first Llama checkpoints spell it LLaMA.
    let is_causal = |class: &String| class.eq_ignore_ascii_case("LlamaForCausalLM");
    if !classes.is_empty() && !classes.iter().any(is_causal) {
        return Err(format!(
            "`architectures` is {classes:?}; only `LlamaForCausalLM` is supported"
        ));
    }
    match fields.get::<String>("hidden_act")?.as_deref() {
        None | Some("silu" | "swish") => {}
        Some(other) => {
            return Err(format!("`hidden_act` is `{other}`; only `silu` is supported"));
        }
    }
    for key in ["attention_bias", "mlp_bias"] {
        if fields.get(key)? == Some(true) {
            return Err(format!("`{key}` is true; biases are not supported"));
        }
    }
    // MLX writes the second spelling.
    for key in ["quantization_config", "quantization"] {
        if let Some(settings) = fields.get::<Value>(key)? {
            let method = settings.get("quant_method").unwrap_or(&settings);
            return Err(format!("`{key}` is set ({method}); quantised models are not supported"));
        }
    }
    match fields.get::<Value>("sliding_window")? {
        Some(window) => {
            Err(format!("`sliding_window` is {window}; only full attention is supported"))
        }
        None => Ok(()),
    }
}
