//! Reading and refusing configs.

mod common;

use common::{Folder, assert_fails, cases, config, config_json};
use llama::Config;
use serde_json::{Value, json};

#[test]
fn heads_and_tying_have_transformers_defaults() {
    let plain = config(json!({"head_dim": null})).unwrap();
    assert_eq!((plain.kv_heads, plain.head_dim, plain.tied_embeddings), (6, 8, false));
    assert_eq!((plain.max_positions, plain.rms_norm_eps), (2048, 1e-6));

    let changes = json!({"num_key_value_heads": 2, "head_dim": 16, "tie_word_embeddings": true});
    let given = config(changes).unwrap();
    assert_eq!((given.kv_heads, given.head_dim, given.tied_embeddings), (2, 16, true));
}

#[test]
fn rope_frequencies_match_transformers() {
    for case in cases("rope.json") {
        let config = config(case["config"].clone()).unwrap();
        let found = config.rope.inverse_frequencies(config.head_dim);
        let expected: Vec<f32> =
            serde_json::from_value(case["inverse_frequencies"].clone()).unwrap();
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(expected) {
            assert!((found / expected - 1.0).abs() < 5e-7, "{found} for {expected} in {case}");
        }
    }
}

#[test]
fn the_generation_config_alone_gives_the_eos_ids() {
    let eos = |changes: Value, generation: Option<&str>| {
        let mut folder = Folder::new().with("config.json", config_json(changes));
        if let Some(generation) = generation {
            folder = folder.with("generation_config.json", generation);
        }
        Config::load(&folder.source()).unwrap().eos_ids
    };
    assert_eq!(eos(json!({}), None), [2]);
    assert_eq!(eos(json!({"eos_token_id": 7}), None), [7]);
    assert_eq!(eos(json!({"eos_token_id": 7}), Some(r#"{"eos_token_id": [8, 9]}"#)), [8, 9]);
    assert!(eos(json!({"eos_token_id": null}), None).is_empty());
    assert!(eos(json!({"eos_token_id": 7}), Some("{}")).is_empty());
}

#[test]
fn unsupported_and_impossible_settings_are_named() {
    for (changes, message) in [
        (json!({"model_type": "gpt2"}), "`model_type` is `gpt2`"),
        (json!({"architectures": ["LlamaModel"]}), "LlamaModel"),
        (json!({"hidden_act": "gelu"}), "`hidden_act` is `gelu`"),
        (json!({"attention_bias": true}), "`attention_bias` is true"),
        (json!({"mlp_bias": true}), "`mlp_bias` is true"),
        (json!({"quantization_config": {"quant_method": "gptq"}}), "gptq"),
        (json!({"sliding_window": 128}), "`sliding_window` is 128"),
        (json!({"rope_scaling": {"type": "dynamic"}}), "`dynamic`"),
        (json!({"rope_parameters": {"rope_type": "yarn"}}), "`yarn`"),
        (json!({"rope_scaling": {"type": "linear"}}), "`factor` is missing"),
        (json!({"partial_rotary_factor": 0.5}), "is 0.5"),
        (json!({"rope_theta": -1}), "`rope_theta` is -1"),
        (json!({"num_attention_heads": 0}), "`num_attention_heads` is 0"),
        (json!({"num_key_value_heads": 4}), "(6) is not a multiple"),
        (json!({"head_dim": 7}), "`head_dim` is 7"),
        (json!({"hidden_size": "wide"}), "`hidden_size`: invalid type"),
        (json!({"vocab_size": null}), "`vocab_size` is missing"),
    ] {
        assert_fails(config(changes), message);
    }
}

#[test]
fn missing_and_damaged_files_are_named() {
    assert_fails(Config::load(&Folder::new().source()), "has no config.json");
    let folder = Folder::new().with("config.json", "{\"model_");
    assert_fails(Config::load(&folder.source()), "config.json is damaged");
}

#[test]
fn a_prompt_must_fit() {
    let config = config(json!({"max_position_embeddings": 4})).unwrap();
    config.check_prompt(&[1, 99], 2).unwrap();
    assert_fails(config.check_prompt(&[1, 2], 3), "2 tokens and 3 new ones exceed the model's 4");
    assert_fails(config.check_prompt(&[1], usize::MAX), "too long");
    assert_fails(config.check_prompt(&[], 1), "empty");
    assert_fails(config.check_prompt(&[100], 1), "token 100");
}
