//! Reading tensors from sound and damaged files.

mod common;

use common::{Folder, assert_fails, config, safetensors};
use half::bf16;
use llama::{Values, Weights};
use serde_json::json;

fn folder(file: impl AsRef<[u8]>) -> Folder {
    Folder::new().with("model.safetensors", file)
}

/// 1 and -2 in each type, after one byte that leaves them unaligned.
fn sample() -> Vec<u8> {
    safetensors(&[
        ("byte", "I8", &[1], &[1]),
        ("bf16", "BF16", &[1, 2], &[0x80, 0x3f, 0, 0xc0]),
        ("f16", "F16", &[1, 2], &[0, 0x3c, 0, 0xc0]),
        ("f32", "F32", &[1, 2], &[0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0]),
        ("nan", "BF16", &[2], &[0, 0, 0xff, 0xff]),
    ])
}

#[test]
fn each_float_type_is_read() {
    let folder = folder(sample());
    let weights = Weights::open(&folder.source()).unwrap();
    for name in ["bf16", "f16", "f32"] {
        assert_eq!(weights.read(name, &[1, 2]).unwrap().into_f32(), [1.0, -2.0]);
    }
    let stored = Values::Bf16([1.0, -2.0].map(bf16::from_f32).into());
    assert_eq!(weights.read("bf16", &[1, 2]).unwrap(), stored);
}

#[test]
fn a_wrong_tensor_is_named() {
    let folder = folder(sample());
    let weights = Weights::open(&folder.source()).unwrap();
    assert_fails(weights.read("f32", &[2, 1]), "shape [1, 2], but the config calls for [2, 1]");
    assert_fails(weights.read("byte", &[1]), "is I8");
    assert_fails(weights.read("absent", &[1]), "no tensor `absent`");
    assert_fails(weights.read("nan", &[2]), "element 1 of `nan` is not finite");
}

#[test]
fn every_truncation_is_caught() {
    let file = sample();
    for length in 0..file.len() {
        assert_fails(Weights::open(&folder(&file[..length]).source()), "truncated");
    }
}

#[test]
fn other_damage_is_named() {
    let open = |file: &[u8]| Weights::open(&folder(file).source());
    assert_fails(open(b"version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
    assert_fails(open(b"<html>Not found</html>"), "not safetensors");
    assert_fails(open(&[0; 100]), "header is invalid");
    assert_fails(open(&safetensors(&[("a", "F32", &[3], &[0; 4])])), "header is invalid");
    assert_fails(open(&safetensors(&[("a", "F32", &[usize::MAX, 4], &[])])), "header is invalid");
    assert_fails(open(&[sample(), vec![0]].concat()), "describes only");
    assert_fails(Weights::open(&Folder::new().source()), "has no model.safetensors or");
}

#[test]
fn an_index_must_name_files_beside_it() {
    let open = |shard: &str| {
        let index = json!({"weight_map": {"a": shard}}).to_string();
        Weights::open(&Folder::new().with("model.safetensors.index.json", index).source())
    };
    assert_fails(open("1.safetensors"), "has no 1.safetensors");
    assert_fails(open("../1.safetensors"), "not a plain file name");
}

#[test]
fn tying_stands_in_only_for_an_absent_tensor() {
    let (input, output) = ("model.embed_tokens.weight", "lm_head.weight");
    for (tied, stored, expected) in [
        (true, &[input][..], (input, input)),
        (true, &[output], (output, output)),
        (true, &[input, output], (input, output)),
        (false, &[input], (input, output)),
    ] {
        let tensors: Vec<_> =
            stored.iter().map(|&name| (name, "F32", &[1][..], &[0; 4][..])).collect();
        let weights = Weights::open(&folder(safetensors(&tensors)).source()).unwrap();
        let config = config(json!({"tie_word_embeddings": tied})).unwrap();
        assert_eq!(weights.embedding_names(&config), expected);
    }
}
