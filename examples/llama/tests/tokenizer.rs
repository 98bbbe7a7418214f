//! The default model's byte-level tokenizer (a download of 2 MB), and a tiny SentencePiece one.

mod common;

use std::sync::LazyLock;

use common::{Folder, assert_fails, cases, config_json, ids};
use llama::{Config, Source, Tokenizer, read_text};
use serde_json::{Value, json};

static SMOL: LazyLock<Tokenizer> =
    LazyLock::new(|| Tokenizer::load(&Source::find(llama::DEFAULT_MODEL).unwrap()).unwrap());

/// What each token gives, and then what `finish` gives.
fn pieces(tokenizer: &Tokenizer, prompt: &[u32], ids: &[u32]) -> Vec<String> {
    let mut stream = tokenizer.stream(prompt).unwrap();
    let mut pieces: Vec<_> = ids.iter().map(|&id| stream.push(id).unwrap()).collect();
    pieces.push(stream.finish().unwrap());
    pieces
}

/// Llama 2's kind, with a truncation left over from training.
fn sentencepiece(settings: Value) -> Tokenizer {
    let file = json!({
        "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "added_tokens": [{
            "id": 0, "content": "<s>", "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        }],
        "normalizer": {"type": "Prepend", "prepend": "▁"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
            "pair": [],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}},
        },
        "model": {
            "type": "BPE", "byte_fallback": true, "merges": ["▁ a"],
            "vocab": {"<s>": 0, "▁": 1, "a": 2, "▁a": 3, "<0xC3>": 4, "<0xA9>": 5},
        },
    });
    let mut settings = settings;
    settings["tokenizer_class"] = "LlamaTokenizerFast".into();
    let folder = Folder::new()
        .with("tokenizer.json", file.to_string())
        .with("tokenizer_config.json", settings.to_string());
    Tokenizer::load(&folder.source()).unwrap()
}

#[test]
fn ids_and_text_match_transformers() {
    for case in cases("tokens.json") {
        assert_eq!(
            SMOL.encode(case["text"].as_str().unwrap()).unwrap(),
            ids(&case["ids"]),
            "{case}"
        );
    }
    for case in cases("greedy.json") {
        let prompt = SMOL.encode(case["prompt"].as_str().unwrap()).unwrap();
        assert_eq!(prompt, ids(&case["prompt_ids"]), "{}", case["name"]);
        assert_eq!(pieces(&SMOL, &prompt, &ids(&case["ids"])).concat(), case["text"]);
    }
}

#[test]
fn a_stream_gives_whole_characters_and_loses_nothing() {
    let ids = SMOL.encode(" 東京 👩‍🔬 é").unwrap();
    let whole = pieces(&SMOL, &[], &ids);
    assert!(whole.iter().filter(|piece| piece.is_empty()).count() > 2, "no character was split");
    assert!(!whole.concat().contains('\u{fffd}'));
    for end in 0..=ids.len() {
        assert_eq!(pieces(&SMOL, &[], &ids[..end]).concat(), SMOL.decode(&ids[..end]).unwrap());
    }
}

#[test]
fn any_tokens_stream_to_their_decoded_text() {
    // The lowest ids are special tokens and single bytes, so most of these runs are bad UTF-8.
    for step in 1..200 {
        let ids: Vec<u32> = (1..30).map(|i| i * step * 37 % 400).collect();
        assert_eq!(pieces(&SMOL, &[], &ids).concat(), SMOL.decode(&ids).unwrap());
    }
}

#[test]
fn sentencepiece_follows_its_class() {
    let encode = |settings| sentencepiece(settings).encode("a é<s>a").unwrap();
    assert_eq!(encode(json!({})), [0, 3, 1, 4, 5, 0, 2]);
    assert_eq!(encode(json!({"legacy": true})), [0, 3, 1, 4, 5, 0, 3]);
    assert_eq!(encode(json!({"add_prefix_space": false})), [0, 2, 1, 4, 5, 0, 2]);
}

#[test]
fn sentencepiece_streams_keep_their_spaces() {
    let tokenizer = sentencepiece(json!({}));
    assert_eq!(
        pieces(&tokenizer, &[0, 3], &[3, 0, 3, 1, 1, 2]),
        [" a", "", " a", " ", " ", "a", ""]
    );
    assert_eq!(pieces(&tokenizer, &[0], &[3, 3]), ["a", " a", ""]);
    assert_eq!(pieces(&tokenizer, &[3], &[4, 5, 4, 5, 4]), ["", "é", "", "é", "", "\u{fffd}"]);
}

#[test]
fn missing_and_damaged_files_are_named() {
    let load = |file| Tokenizer::load(&Folder::new().with("tokenizer.json", file).source());
    assert_fails(load("{\"model\":"), "tokenizer.json is damaged");
    assert_fails(load("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
    assert_fails(Tokenizer::load(&Folder::new().source()), "has no tokenizer.json");
}

#[test]
fn a_text_is_the_same_however_it_was_saved() {
    let text = "Zoë sailed.\n\nThe ferry 🚢 left.\n";
    let read = |bytes: &[u8]| read_text(&Folder::new().with("text", bytes).0.path().join("text"));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for saved in [text, &text.replace('\n', "\r\n"), &text.replace('\n', "\r"), &windows] {
        assert_eq!(read(saved.as_bytes()).unwrap(), text);
    }
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    assert_fails(read(&utf16), "text is not UTF-8");

    let config = format!("\u{feff}{}\r\n", config_json(json!({})));
    assert_eq!(
        Config::load(&Folder::new().with("config.json", config).source()).unwrap().vocab_size,
        100
    );
}

/// That of a GGUF file with no tensors.
fn from_gguf(metadata: &Value) -> llama::Result<Tokenizer> {
    Tokenizer::load(
        &Folder::new().with("model.gguf", common::gguf::write(metadata, &[])).file("model.gguf")?,
    )
}

#[test]
fn a_gguf_header_gives_the_ids_of_the_tokenizer_that_it_was_made_from() {
    let text =
        read_text(&Source::find(llama::DEFAULT_MODEL).unwrap().file("tokenizer.json").unwrap())
            .unwrap();
    let (file, original) =
        (serde_json::from_str::<Value>(&text).unwrap(), Folder::new().with("tokenizer.json", text));
    let mut tokens = Vec::from_iter(file["model"]["vocab"].as_object().unwrap());
    tokens.sort_by_key(|(_, id)| id.as_u64());
    let special = file["added_tokens"].as_array().unwrap().len();
    let tokenizer = from_gguf(&json!({
        "tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "smollm", "tokenizer.ggml.merges": file["model"]["merges"],
        "tokenizer.ggml.tokens": Vec::from_iter(tokens.iter().map(|(text, _)| text)),
        "tokenizer.ggml.token_type": Vec::from_iter((0..tokens.len()).map(|id| if id < special { 3 } else { 1 })),
    }));
    let (tokenizer, original) = (tokenizer.unwrap(), Tokenizer::load(&original.source()).unwrap());
    for case in cases("tokens.json") {
        let [found, expected] =
            [&tokenizer, &original].map(|it| it.encode(case["text"].as_str().unwrap()).unwrap());
        assert_eq!(found, expected, "{case}");
        assert_eq!(tokenizer.decode(&found).unwrap(), original.decode(&found).unwrap());
    }
}

#[test]
fn a_gguf_header_names_how_a_text_is_split() {
    let mut metadata = json!({
        "tokenizer.ggml.model": "gpt2", "tokenizer.ggml.merges": ["1 1", "11 11"], "tokenizer.ggml.bos_token_id": 0,
        "tokenizer.ggml.tokens": ["<s>", "1", "11", "1111", "111"], "tokenizer.ggml.token_type": [3, 1, 1, 1, 1],
    });
    for (name, expected) in [("gpt-2", &[3][..]), ("smollm", &[1; 4]), ("llama-bpe", &[0, 4, 1])] {
        metadata["tokenizer.ggml.pre"] = name.into();
        assert_eq!(from_gguf(&metadata).unwrap().encode("1111").unwrap(), expected, "{name}");
    }
    metadata["tokenizer.ggml.merges"] = json!(["1 2"]);
    assert_fails(from_gguf(&metadata), "the merge `1 2`");
    metadata["tokenizer.ggml.pre"] = "tekken".into();
    assert_fails(from_gguf(&metadata), "`tokenizer.ggml.pre` is `tekken`");
    metadata["tokenizer.ggml.add_eos_token"] = true.into();
    assert_fails(from_gguf(&metadata), "`tokenizer.ggml.add_eos_token` is set");
    metadata["tokenizer.ggml.tokens"][4] = "1".into();
    assert_fails(from_gguf(&metadata), "tokens 1 and 4 are both");
    metadata["tokenizer.ggml.tokens"][4] = "1".repeat(1025).into();
    assert_fails(from_gguf(&metadata), "token 4 has 1025 bytes");
}

#[test]
fn sentencepiece_in_a_gguf_header_joins_by_score_and_falls_back_to_bytes() {
    let tokenizer = from_gguf(&json!({
        "tokenizer.ggml.model": "llama", "tokenizer.ggml.add_bos_token": false, "tokenizer.ggml.add_space_prefix": false,
        "tokenizer.ggml.tokens": ["a", "b", "c", "ab", "bc", "<0xC3>", "<0xA9>"],
        "tokenizer.ggml.scores": [0.0, 0.0, 0.0, -2.0, -1.0, 0.0, 0.0], "tokenizer.ggml.token_type": [1, 1, 1, 1, 1, 6, 6],
    }));
    let tokenizer = tokenizer.unwrap();
    assert_eq!(tokenizer.encode("abcéab").unwrap(), [0, 4, 5, 6, 3]);
    assert_eq!(tokenizer.decode(&[0, 4, 5, 6, 3]).unwrap(), "abcéab");
}
