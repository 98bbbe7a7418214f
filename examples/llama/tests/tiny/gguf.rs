//! Tiny Llamas in GGUF files, sound and damaged.

use kernel_tests::{assert_close, device, random, widen};
use kernels::{Device, Precision, bf16, f16};
use llama::{Chat, Config, Model, Quantize, Result, Tokenizer, Weights};
use serde_json::{Value, json};

use crate::common::gguf::{Tensor, write};
use crate::common::{Folder, assert_fails, config};
use crate::reference::{self, Tensors};
use crate::{check, shapes, store};

const NAMES: [(&str, &str); 13] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.", "attn_"),
    ("mlp.gate_", "ffn_gate_"),
    ("mlp.up_", "ffn_up_"),
    ("mlp.down_", "ffn_down_"),
    ("_proj", ""),
    ("model.", ""),
];

struct Tiny {
    metadata: Value,
    stored: Vec<Tensor>,
    exact: Tensors,
}

/// Its matrices take the types of these numbers in turn.
fn tiny(kinds: &[u32], is_tied: bool) -> Result<Tiny> {
    let sizes = json!({
        "vocab_size": 20, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1,
        "num_attention_heads": 4, "num_key_value_heads": 2, "tie_word_embeddings": is_tied,
    });
    let metadata = json!({
        "general.architecture": "llama", "llama.embedding_length": 32, "llama.feed_forward_length": 64,
        "llama.block_count": 1, "llama.attention.head_count": 4, "llama.attention.head_count_kv": 2,
        "llama.context_length": 50, "llama.attention.layer_norm_rms_epsilon": 1e-5, "llama.rope.freq_base": 100.0,
        "tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": ["<s>", "</s>", "▁", "a", "▁a"],
        "tokenizer.ggml.scores": vec![-1.0; 5], "tokenizer.ggml.token_type": [3, 3, 1, 1, 1],
        "tokenizer.ggml.bos_token_id": 0, "tokenizer.ggml.eos_token_id": 1,
        "tokenizer.chat_template": "{{ bos_token }}{{ messages[0].content }}{{ eos_token }}",
    });
    let (mut stored, mut exact) = (Vec::new(), Tensors::new());
    for (index, (name, shape)) in shapes(&config(sizes)?).into_iter().enumerate() {
        let (kind, size) =
            if shape.len() == 1 { (0, 1.5) } else { (kinds[index % kinds.len()], 0.3) };
        let values = Vec::from_iter(
            random::<f32>(index as u64, shape.iter().product()).iter().map(|x| x * size),
        );
        let (mut bytes, values) = match kind {
            0 => store::<f32>(&values),
            1 => store::<f16>(&values),
            30 => store::<bf16>(&values),
            _ => in_blocks(kind, &values),
        };
        if name.contains("q_proj") || name.contains("k_proj") {
            // In each head of 8 rows, the two halves take turns.
            let rows = Vec::from_iter(bytes.chunks(bytes.len() / shape[0]));
            bytes = Vec::from_iter(
                (0..shape[0]).map(|row| rows[row / 8 * 8 + row % 2 * 4 + row % 8 / 2]),
            )
            .concat();
        }
        let own = NAMES.iter().fold(name.clone(), |name, (from, to)| name.replace(from, to));
        stored.push((own, kind, shape, bytes));
        exact.insert(name, values);
    }
    Ok(Tiny { metadata, stored, exact })
}

/// As Q8_0, which is type 8, or else as Q4_0.
fn in_blocks(kind: u32, values: &[f32]) -> (Vec<u8>, Vec<f64>) {
    let (step, mut bytes) = (f16::from_f32(if kind == 8 { 0.0025 } else { 0.043 }), Vec::new());
    let levels = Vec::from_iter(values.iter().map(|x| (x / step.to_f32()).round() as i8));
    for block in levels.chunks(32) {
        bytes.extend(step.to_le_bytes());
        match kind {
            8 => bytes.extend(block.iter().map(|level| level.cast_unsigned())),
            _ => bytes
                .extend((0..16).map(|k| (block[k] + 8) as u8 | ((block[k + 16] + 8) as u8) << 4)),
        }
    }
    (bytes, levels.iter().map(|&level| f64::from(level) * step.to_f64()).collect())
}

fn load(device: &Device, file: &[u8], quantize: Quantize) -> Result<Model> {
    let folder = Folder::new().with("model.gguf", file);
    let source = folder.file("model.gguf")?;
    Model::load_as(device, Config::load(&source)?, &Weights::open(&source)?, quantize)
}

#[test]
fn each_mix_of_types_matches_the_reference() -> Result<()> {
    let Some(device) = device() else { return Ok(()) };
    for (kinds, is_tied) in [(&[0, 1, 30][..], false), (&[8], true), (&[2, 8, 1], false)] {
        let Tiny { metadata, stored, exact } = tiny(kinds, is_tied)?;
        check(
            (load(&device, &write(&metadata, &stored), Quantize::default())?, exact),
            &[5, 1, 1],
        )?;
    }
    Ok(())
}

#[test]
fn rounded_activations_stay_near_the_reference() -> Result<()> {
    let (device, Tiny { metadata, stored, exact }) = (Device::cpu()?, tiny(&[2, 8], true)?);
    let model = load(
        &device,
        &write(&metadata, &stored),
        Quantize { precision: Precision::Medium, ..Quantize::default() },
    )?;
    let (ids, mut cache) = ([5, 6, 7, 8, 9, 10], model.new_cache()?);
    let expected = reference::logits(model.config(), &exact, &ids);
    for (ids, expected) in [&ids[..5], &ids[5..]].into_iter().zip(&expected[4..]) {
        let logits = widen(&model.forward(ids, &mut cache)?.to_vec()?);
        let worst = logits.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!((1e-4..0.1).contains(&worst), "{worst}");
    }
    Ok(())
}

#[test]
fn a_tensor_of_factors_slows_the_frequencies_as_a_setting_does() -> Result<()> {
    let (device, Tiny { mut metadata, mut stored, .. }) = (Device::cpu()?, tiny(&[0], true)?);
    let logits = |metadata: &Value, stored: &[Tensor]| -> Result<Vec<f32>> {
        let model = load(&device, &write(metadata, stored), Quantize::default())?;
        Ok(model.forward(&[1, 2, 3, 4], &mut model.new_cache()?)?.to_vec()?)
    };
    let plain = logits(&metadata, &stored)?;
    stored.push(("rope_freqs.weight".into(), 0, vec![4], store::<f32>(&[4.0; 4]).0));
    let slowed = logits(&metadata, &stored)?;
    stored.pop();
    metadata["llama.rope.scaling.factor"] = 4.0.into();
    assert_close(&slowed, &widen(&logits(&metadata, &stored)?), 1e-6);
    assert_ne!(slowed, plain);
    Ok(())
}

#[test]
fn the_header_has_the_tokenizer_and_the_chat_template() -> Result<()> {
    let Tiny { metadata, stored, .. } = tiny(&[0], true)?;
    // Its first bytes tell what it is.
    let folder = Folder::new().with("sha256-1234", write(&metadata, &stored));
    let source = folder.file("sha256-1234")?;
    let (tokenizer, mut chat) = (Tokenizer::load(&source)?, Chat::new(&source)?);
    chat.push("user", "a aa");
    assert_eq!(tokenizer.encode_verbatim(&chat.prompt()?)?, [0, 4, 4, 3, 1]);
    assert_eq!(tokenizer.encode("a")?, [0, 4]);
    assert_eq!(tokenizer.decode(&[0, 4, 4, 3])?, "a aa");
    assert_eq!(Config::load(&source)?.eos_ids, [1]);
    Ok(())
}

#[test]
fn a_file_that_cannot_be_run_is_refused_with_the_cause() -> Result<()> {
    type Change = fn(&mut Value, &mut Vec<Tensor>);
    let changes: [(Change, &str); 12] = [
        (|keys, _| keys["llama.rope.scaling.attn_factor"] = 1.5.into(), "is 1.5; only 1"),
        (|keys, _| keys["general.architecture"] = "qwen2".into(), "is `qwen2`; only `llama`"),
        (|keys, _| keys["llama.expert_count"] = 8.into(), "experts are not supported"),
        (|keys, _| keys["llama.rope.scaling.type"] = "yarn".into(), "RoPE scaling is `yarn`"),
        (|keys, _| keys["llama.block_count"] = "one".into(), "`llama.block_count`: invalid type"),
        (|keys, _| keys["llama.block_count"] = 2.into(), "no tensor `model.layers.1."),
        (|keys, _| keys["llama.feed_forward_length"] = 96.into(), "has shape [64, 32]"),
        (|keys, _| keys["split.count"] = 3.into(), "one of 3 parts"),
        (|_, tensors| tensors[0].1 = 11, "`token_embd.weight` is Q3_K"),
        (|_, tensors| tensors[0].3[1] = 0x7e, "block at [0, 0] is not finite"),
        (
            |_, tensors| tensors[1].3[..4].fill(0xff),
            "element 0 of `output_norm.weight` is not finite",
        ),
        (|_, tensors| tensors[2].0 = "blk.0.attn_q.bias".into(), "a tensor `blk.0.attn_q.bias`"),
    ];
    let device = Device::cpu()?;
    for (change, cause) in changes {
        let Tiny { mut metadata, mut stored, .. } = tiny(&[8], true)?;
        change(&mut metadata, &mut stored);
        assert_fails(load(&device, &write(&metadata, &stored), Quantize::default()), cause);
    }
    let others: [(&[u8], &str); 4] = [
        (b"", "ends after 0 bytes"),
        (b"<!DOCTYPE html>", "does not start with `GGUF`"),
        (b"GGUF\0\0\0\x03", "big-endian"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
    ];
    for (file, cause) in others {
        assert_fails(load(&device, file, Quantize::default()), cause);
    }
    assert_fails(Folder::new().file("absent.gguf"), "absent.gguf: ");
    Ok(())
}

#[test]
fn a_cut_file_is_refused_and_no_damage_to_its_header_panics() -> Result<()> {
    let (device, Tiny { metadata, stored, .. }) = (Device::cpu()?, tiny(&[8, 2], true)?);
    let (file, mut random) = (write(&metadata, &stored), fastrand::Rng::with_seed(1));
    for len in (0..file.len()).step_by(97).chain([file.len() - 1]) {
        assert_fails(load(&device, &file[..len], Quantize::default()), "download it again");
    }
    let header = file.len() - stored.iter().map(|tensor| tensor.3.len()).sum::<usize>();
    let refused = (0..header).filter(|&at| {
        let mut damaged = file.clone();
        damaged[at] = [0, 0xff, damaged[at] ^ 1 << random.u8(..8)][random.usize(..3)];
        let folder = Folder::new().with("model.gguf", damaged);
        let run = || {
            let source = folder.file("model.gguf")?;
            Chat::new(&source)?.prompt().ok();
            let ids = Tokenizer::load(&source)?.encode("a b")?;
            Model::load(&device, Config::load(&source)?, &Weights::open(&source)?)?
                .generate(&ids, 1)?
                .collect::<Result<Vec<_>>>()
        };
        run().is_err()
    });
    assert!((header / 2..header).contains(&refused.count()));
    Ok(())
}
