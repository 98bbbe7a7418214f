//! Reading, applying, training and writing LoRA adapters.

use std::fs;

use kernel_tests::{device, random, widen};
use kernels::Device;
use llama::{Adapter, AdapterFolder, Config, Result, Trainer, Weights};
use serde_json::{Value, json};

use crate::common::{Folder, assert_fails, config, safetensors};
use crate::reference::{self, Tensors};
use crate::{check, shapes, tiny};

const IDS: [u32; 6] = [3, 50, 7, 7, 99, 0];

fn factor_name(module: &str, factor: &str) -> String {
    format!("base_model.model.{module}.lora_{factor}.weight")
}

/// An adapter's folder, with random factors of each `(module, rank)`, and those factors.
fn adapter_files(
    config: &Config,
    settings: Value,
    modules: &[(String, usize)],
) -> (Folder, Tensors) {
    let mut all = Vec::new();
    for (module, rank) in modules {
        let weight =
            shapes(config).into_iter().find(|(name, _)| *name == format!("{module}.weight"));
        let shape = weight.map_or(vec![1, 1], |(_, shape)| shape);
        for (factor, shape) in [("A", [*rank, shape[1]]), ("B", [shape[0], *rank])] {
            let values = random::<f32>(all.len() as u64, shape[0] * shape[1]);
            all.push((
                factor_name(module, factor),
                shape,
                Vec::from_iter(values.iter().map(|x| x / 8.0)),
            ));
        }
    }
    let entries = all
        .iter()
        .map(|(name, shape, values)| (&name[..], "F32", &shape[..], bytemuck::cast_slice(values)));
    let folder = Folder::new()
        .with("adapter_config.json", settings.to_string())
        .with("adapter_model.safetensors", safetensors(&Vec::from_iter(entries)));
    (folder, all.into_iter().map(|(name, _, values)| (name, widen(&values))).collect())
}

fn merge(tensors: &mut Tensors, factors: &Tensors, (module, rank): &(String, usize), scale: f64) {
    let [a, b] = ["A", "B"].map(|factor| &factors[&factor_name(module, factor)]);
    let inputs = a.len() / rank;
    for (at, weight) in tensors.get_mut(&format!("{module}.weight")).unwrap().iter_mut().enumerate()
    {
        *weight += scale
            * (0..*rank)
                .map(|r| b[at / inputs * rank + r] * a[r * inputs + at % inputs])
                .sum::<f64>();
    }
}

#[test]
fn an_adapter_of_some_layers_with_their_own_ranks_is_applied_and_written_back() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    let (mut model, mut tensors) = tiny(&device, &["F32"], json!({}))?;
    let settings = json!({
        "peft_type": "LORA", "r": 4, "lora_alpha": 6, "use_rslora": true,
        "rank_pattern": {"1.self_attn.v_proj": 9}, "alpha_pattern": {"up_proj": 1},
    });
    let layers = [("1.self_attn.q_proj", 4), ("1.self_attn.v_proj", 9), ("0.mlp.up_proj", 4)];
    let mut modules =
        Vec::from_iter(layers.map(|(name, rank)| (format!("model.layers.{name}"), rank)));
    modules.push(("lm_head".into(), 4));
    let (folder, factors) = adapter_files(model.config(), settings, &modules);
    for (module, scale) in modules.iter().zip([3.0, 2.0, 0.5, 3.0]) {
        merge(&mut tensors, &factors, module, scale);
    }
    model.set_adapter(&Adapter::load(&folder.source(), model.config())?)?;
    AdapterFolder::prepare(folder.0.path())?.save(&model.adapter()?, "tiny")?;
    assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 2);
    model.set_adapter(&Adapter::load(&folder.source(), model.config())?)?;
    check((model, tensors), &[19, 1])
}

fn loss_f64(config: &Config, tensors: &Tensors) -> f64 {
    let logits = reference::logits(config, tensors, &IDS[..5]);
    let loss = |(row, &id): (&Vec<f64>, &u32)| {
        row.iter().map(|x| x.exp()).sum::<f64>().ln() - row[id as usize]
    };
    logits.iter().zip(&IDS[1..]).map(loss).sum::<f64>() / 5.0
}

/// Adam's first step moves each value by the learning rate, against the sign of its gradient.
pub fn check_first_step(device: &Device, changes: Value) -> Result<()> {
    let (mut model, tensors) = tiny(device, &["F32"], changes)?;
    let config = model.config().clone();
    let names = shapes(&config)
        .into_iter()
        .filter_map(|(name, _)| Some(name.strip_suffix("_proj.weight")?.to_owned()));
    let modules = Vec::from_iter(names.map(|name| (name + "_proj", 2)));
    let (folder, factors) =
        adapter_files(&config, json!({"peft_type": "LORA", "r": 2, "lora_alpha": 4}), &modules);
    let loss = |factors: &Tensors| {
        let mut tensors = tensors.clone();
        modules.iter().for_each(|module| merge(&mut tensors, factors, module, 2.0));
        loss_f64(&config, &tensors)
    };
    let before = loss(&factors);

    model.set_adapter(&Adapter::load(&folder.source(), &config)?)?;
    for actual in [model.loss(&IDS)?, Trainer::new(1e-3)?.step(&mut model, &IDS)?] {
        assert!((f64::from(actual) - before).abs() < 1e-4, "{actual} should be {before}");
    }
    assert!(f64::from(model.loss(&IDS)?) < before - 0.01);
    AdapterFolder::prepare(folder.0.path())?.save(&model.adapter()?, "tiny")?;
    let trained = Weights::open_file(folder.0.path().join("adapter_model.safetensors"))?;
    for (name, values) in &factors {
        let after = widen(&trained.read(name, trained.shape(name).unwrap())?.into_f32());
        for place in [0, values.len() / 2, values.len() - 1] {
            let mut moved = factors.clone();
            moved.get_mut(name).unwrap()[place] += 1e-7;
            let (slope, step) = ((loss(&moved) - before) / 1e-7, after[place] - values[place]);
            assert!(
                slope.abs() < 1e-4 || (step / 1e-3 + slope.signum()).abs() < 0.01,
                "{name}: {slope}, {step}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_step_follows_the_finite_differences_of_the_loss() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    check_first_step(
        &device,
        json!({"hidden_size": 24, "intermediate_size": 19, "num_key_value_heads": 2}),
    )
}

#[test]
fn what_would_differ_from_peft_is_refused() -> Result<()> {
    let config = config(json!({}))?;
    let load = |changes: Value, module: &str| {
        let mut settings = json!({"peft_type": "LORA", "r": 2});
        settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Adapter::load(&adapter_files(&config, settings, &[(module.into(), 2)]).0.source(), &config)
    };
    let query = "model.layers.0.self_attn.q_proj";
    load(
        json!({"use_dora": false, "modules_to_save": null, "init_lora_weights": "gaussian"}),
        query,
    )?;
    assert_fails(load(json!({"peft_type": "IA3"}), query), "IA3");
    assert_fails(load(json!({"use_dora": true}), query), "use_dora");
    assert_fails(load(json!({"init_lora_weights": "pissa"}), query), "pissa");
    assert_fails(load(json!({"rank_pattern": {"(q|k)_proj": 2}}), query), "(q|k)_proj");
    assert_fails(load(json!({"target_modules": ["v_proj"]}), query), "target_modules");
    assert_fails(load(json!({"lora_alpha": 1e39}), query), "lora_alpha");
    assert_fails(load(json!({"r": 3}), query), "[3, 48]");
    assert_fails(load(json!({}), "model.layers.2.self_attn.q_proj"), "model.layers.2");
    assert_fails(Adapter::load(&Folder::new().source(), &config), "adapter_config.json");
    assert_fails(Adapter::untrained(&config, 0, 1.0, 0), "the rank is 0");
    assert_fails(
        AdapterFolder::prepare(Folder::new().with("file", "").0.path().join("file")),
        "file",
    );
    Ok(())
}
