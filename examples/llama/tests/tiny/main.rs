//! Tiny random Llamas of awkward sizes, against a reference.

mod adapters;
#[path = "../common/mod.rs"]
mod common;
mod gguf;
mod reference;
mod sampling;

use common::{Folder, assert_fails, config_json, safetensors};
use kernel_tests::{assert_close, device, random, widen};
use kernels::runtime::wgpu;
use kernels::{Device, Float, Precision, Quantization, Real, bf16, f16};
use llama::{Config, Model, Quantize, Result, Weights};
use reference::Tensors;
use serde_json::{Value, json};

/// A model whose tensors take the types of `dtypes` in turn, and the same weights in `f64`.
fn tiny(device: &Device, dtypes: &[&str], changes: Value) -> Result<(Model, Tensors)> {
    let (folder, config, tensors) = tiny_files(dtypes, changes)?;
    Ok((Model::load(device, config, &Weights::open(&folder.source())?)?, tensors))
}

fn tiny_files(dtypes: &[&str], changes: Value) -> Result<(Folder, Config, Tensors)> {
    let folder = Folder::new().with("config.json", config_json(changes));
    let config = Config::load(&folder.source())?;
    let (shapes, mut tensors, mut bytes) = (shapes(&config), Tensors::new(), Vec::new());
    let dtype = |index: usize| dtypes[index % dtypes.len()];
    for (index, (name, shape)) in shapes.iter().enumerate() {
        let size = if let [_, columns] = shape[..] { 2.0 / (columns as f32).sqrt() } else { 1.5 };
        let values = Vec::from_iter(
            random::<f32>(index as u64, shape.iter().product()).iter().map(|x| x * size),
        );
        let (stored, exact) = match dtype(index) {
            "BF16" => store::<bf16>(&values),
            "F16" => store::<f16>(&values),
            _ => store::<f32>(&values),
        };
        bytes.push(stored);
        tensors.insert(name.clone(), exact);
    }
    let entries = shapes.iter().enumerate();
    let entries =
        entries.map(|(i, (name, shape))| (&name[..], dtype(i), &shape[..], &bytes[i][..]));
    let folder = folder.with("model.safetensors", safetensors(&Vec::from_iter(entries)));
    Ok((folder, config, tensors))
}

fn store<T: Float>(values: &[f32]) -> (Vec<u8>, Vec<f64>) {
    let values = Vec::from_iter(values.iter().map(|&value| T::from_f32(value)));
    (bytemuck::cast_slice(&values).to_vec(), widen(&values))
}

fn shapes(config: &Config) -> Vec<(String, Vec<usize>)> {
    let Config { vocab_size, hidden_size: hidden, intermediate_size: width, .. } = *config;
    let (queries, keys) = (config.heads * config.head_dim, config.kv_heads * config.head_dim);
    let mut shapes = vec![
        ("model.embed_tokens.weight".into(), vec![vocab_size, hidden]),
        ("model.norm.weight".into(), vec![hidden]),
    ];
    if !config.tied_embeddings {
        shapes.push(("lm_head.weight".into(), vec![vocab_size, hidden]));
    }
    for layer in 0..config.layers {
        let parts = [
            ("input_layernorm", vec![hidden]),
            ("self_attn.q_proj", vec![queries, hidden]),
            ("self_attn.k_proj", vec![keys, hidden]),
            ("self_attn.v_proj", vec![keys, hidden]),
            ("self_attn.o_proj", vec![hidden, queries]),
            ("post_attention_layernorm", vec![hidden]),
            ("mlp.gate_proj", vec![width, hidden]),
            ("mlp.up_proj", vec![width, hidden]),
            ("mlp.down_proj", vec![hidden, width]),
        ];
        shapes.extend(
            parts.map(|(name, shape)| (format!("model.layers.{layer}.{name}.weight"), shape)),
        );
    }
    shapes
}

/// Feeds the model runs of tokens of these lengths, and checks the logits after each.
fn check((model, tensors): (Model, Tensors), runs: &[usize]) -> Result<()> {
    let vocab_size = model.config().vocab_size;
    let ids = Vec::from_iter((0..runs.iter().sum()).map(|i: usize| (i * 37 % vocab_size) as u32));
    let expected = reference::logits(model.config(), &tensors, &ids);
    let (mut cache, mut end) = (model.new_cache()?, 0);
    for run in runs {
        let logits = model.forward(&ids[end..][..*run], &mut cache)?.to_vec()?;
        end += run;
        assert_close(&logits, &expected[end - 1], 1e-4);
    }
    Ok(())
}

#[test]
fn every_stored_type_matches_the_reference() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    let ragged = json!({"hidden_size": 37, "intermediate_size": 53, "head_dim": 6, "num_key_value_heads": 2});
    for dtypes in [&["F32"][..], &["F16"], &["BF16"], &["F32", "F16", "BF16"]] {
        check(tiny(&device, dtypes, ragged.clone())?, &[7, 1, 1, 3])?;
    }
    Ok(())
}

#[test]
fn a_prompt_of_several_chunks_matches_the_reference() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    let tied = json!({"tie_word_embeddings": true, "hidden_size": 24});
    check(tiny(&device, &["F16"], tied)?, &[300, 1])
}

#[test]
fn matrices_over_the_binding_limit_are_split() -> Result<()> {
    let Some(_) = kernel_tests::gpu() else { return Ok(()) };
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let required_limits =
        wgpu::Limits { max_storage_buffer_binding_size: 8192, ..Default::default() };
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    let device = Device::from_wgpu(device, queue)?;
    check(tiny(&device, &["F32"], json!({}))?, &[5, 1])?;
    adapters::check_first_step(&device, json!({"num_hidden_layers": 1}))
}

#[test]
fn generation_is_bounded_and_bad_tokens_are_refused() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    let with_eos = |eos: &[u32]| {
        tiny(&device, &["F32"], json!({"eos_token_id": eos, "max_position_embeddings": 8}))
    };
    let (model, _) = with_eos(&[])?;
    let ids = model.generate(&[1, 2], 6)?.collect::<Result<Vec<_>>>()?;
    assert_eq!((ids.len(), model.generate(&[1], 0)?.count()), (6, 0));
    assert_eq!(with_eos(&ids[..1])?.0.generate(&[1, 2], 6)?.count(), 1);
    assert_fails(model.generate(&[1, 2], 7), "too long");
    assert_fails(model.forward(&[], &mut model.new_cache()?), "empty");
    assert_fails(model.forward(&[100], &mut model.new_cache()?), "token 100");
    Ok(())
}

#[test]
fn a_quantised_model_stays_near_the_reference() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    let (folder, config, tensors) = tiny_files(&["F32"], json!({"num_hidden_layers": 1}))?;
    let (expected, weights) =
        (reference::logits(&config, &tensors, &[5, 6]), Weights::open(&folder.source())?);
    let model = Model::load_quantized(&device, config, &weights, Some(Quantization::Int8))?;
    let logits = widen(&model.forward(&[5, 6], &mut model.new_cache()?)?.to_vec()?);
    let worst = logits.iter().zip(&expected[1]).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!((1e-4..0.1).contains(&worst), "{worst}");
    Ok(())
}

#[test]
fn a_model_in_f16_stays_near_the_reference() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    let (folder, config, tensors) = tiny_files(&["BF16"], json!({"num_hidden_layers": 1}))?;
    let expected = reference::logits(&config, &tensors, &[5, 6, 7]);
    let model = Model::<f16>::load_as(
        &device,
        config,
        &Weights::open(&folder.source())?,
        Quantize::default(),
    )?;
    let mut cache = model.new_cache()?;
    assert_close(&model.forward(&[5, 6], &mut cache)?.to_vec()?, &expected[1], 2e-2);
    assert_close(&model.forward(&[7], &mut cache)?.to_vec()?, &expected[2], 2e-2);
    Ok(())
}

#[test]
fn replays_go_on_past_a_full_cache_and_leave_clones_alone() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    check(tiny(&device, &["F32"], json!({"num_hidden_layers": 1}))?, &[62, 1, 1, 1, 2, 1])?;

    let (model, tensors) = tiny(&device, &["F32"], json!({"num_hidden_layers": 1}))?;
    let mut cache = model.new_cache()?;
    let first = model.forward(&[1], &mut cache)?;
    let mut other = cache.clone();
    for (ids, cache) in [([1, 2], &mut cache), ([1, 3], &mut other)] {
        let expected = reference::logits(model.config(), &tensors, &ids);
        assert_close(&model.forward(&ids[1..], cache)?.to_vec()?, &expected[1], 1e-4);
        assert_close(&first.to_vec()?, &expected[0], 1e-4);
    }
    let expected = reference::logits(model.config(), &tensors, &[1, 2, 4]);
    assert_close(&model.forward(&[4], &mut cache)?.to_vec()?, &expected[2], 1e-4);
    Ok(())
}

#[test]
fn a_token_takes_at_most_eight_launches_a_layer() -> Result<()> {
    fn launches<T: Real>(
        device: &Device,
        layers: usize,
        bits: Option<Quantization>,
    ) -> Result<usize> {
        let sizes = json!({"num_hidden_layers": layers, "head_dim": 16});
        let (folder, config, _) = tiny_files(&["BF16"], sizes)?;
        // Only the CPU device, whose launches cost little, rounds the activations in a launch of its own.
        let is_cpu = device.info().kind == kernels::runtime::DeviceKind::Cpu;
        let precision = if is_cpu { Precision::Highest } else { Precision::Medium };
        let quantize = Quantize { decoder: bits, tables: bits, precision };
        let model =
            Model::<T>::load_as(device, config, &Weights::open(&folder.source())?, quantize)?;
        // So many keys are split, and then merged.
        let (mut cache, prompt) = (model.new_cache()?, [1; 130]);
        let _prompt = device.record(|| Ok(model.forward(&prompt, &mut cache)))?.1?;
        Ok(device.record(|| Ok(model.forward(&[1], &mut cache)))?.0.shaders().len())
    }
    let Some(device) = &kernel_tests::fresh_device() else { return Ok(()) };
    for bits in [None, Some(Quantization::Int4)] {
        let single = launches::<f32>(device, 2, bits)? - launches::<f32>(device, 1, bits)?;
        let half = launches::<f16>(device, 2, bits)? - launches::<f16>(device, 1, bits)?;
        assert!([single, half].iter().all(|count| (5..=8).contains(count)), "{single} and {half}");
    }
    Ok(())
}
