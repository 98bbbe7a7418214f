//! The tokenizer in a GGUF file's header, set up as llama.cpp sets it up.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::fields::Fields;

/// The kinds of token that are found in a text before it is split.
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;

/// In bytes. The time to find a token's merges grows with the square of its length.
const LONGEST_TOKEN: usize = 1024;

/// Where Llama 3 splits a text.
const LLAMA_3_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

pub(crate) struct Vocabulary<'a> {
    fields: &'a Fields,
    tokens: Vec<String>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(fields: &'a Fields) -> Result<Self, String> {
        Ok(Self { fields, tokens: fields.required("tokenizer.ggml.tokens")? })
    }

    /// The id and the text of the token with this role, such as `bos`.
    pub fn special(&self, role: &str) -> Result<Option<(usize, &str)>, String> {
        let key = format!("tokenizer.ggml.{role}_token_id");
        let Some(id) = self.fields.get::<usize>(&key)? else { return Ok(None) };
        let text = self.tokens.get(id).ok_or_else(|| {
            format!("`{key}` is {id}, but there are {} tokens", self.tokens.len())
        })?;
        Ok(Some((id, text)))
    }

    /// What its `tokenizer.json` would hold.
    pub(super) fn description(&self) -> Result<Value, String> {
        let mut ids = HashMap::new();
        for (id, text) in self.tokens.iter().enumerate() {
            if text.len() > LONGEST_TOKEN {
                return Err(format!(
                    "token {id} has {} bytes, and the limit is {LONGEST_TOKEN}",
                    text.len()
                ));
            }
            if let Some(first) = ids.insert(&text[..], id) {
                return Err(format!("tokens {first} and {id} are both {text:?}"));
            }
        }
        if self.fields.is_set("tokenizer.ggml.add_eos_token") {
            return Err(
                "`tokenizer.ggml.add_eos_token` is set, so each prompt would end the text".into()
            );
        }
        let (mut all, adds_bos) = match &*self.fields.required::<String>("tokenizer.ggml.model")? {
            "gpt2" => self.byte_level(&ids)?,
            "llama" => (self.sentencepiece(&ids)?, true),
            other => {
                return Err(format!(
                    "`tokenizer.ggml.model` is `{other}`; only `gpt2` and `llama` are supported"
                ));
            }
        };
        (all["model"]["type"], all["model"]["vocab"]) = ("BPE".into(), json!(ids));

        let kinds =
            self.for_each_token::<i32>("tokenizer.ggml.token_type")?.into_iter().zip(&self.tokens);
        let added = kinds
            .filter(|(kind, _)| matches!(*kind, UNKNOWN | CONTROL | USER_DEFINED))
            .map(|(kind, text)| {
                json!({
                    "id": ids[&text[..]], "content": text, "special": kind != USER_DEFINED,
                    "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
                })
            });
        all["added_tokens"] = added.collect();
        if self.fields.get("tokenizer.ggml.add_bos_token")?.unwrap_or(adds_bos) {
            let (id, text) =
                self.special("bos")?.ok_or("`tokenizer.ggml.bos_token_id` is missing")?;
            all["post_processor"] = json!({
                "type": "TemplateProcessing",
                "single": [{"SpecialToken": {"id": text, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
                "pair": [],
                "special_tokens": {text: {"id": text, "ids": [id], "tokens": [text]}},
            });
        }
        Ok(all)
    }

    /// With whether it starts a text with BOS, unless the file says otherwise.
    fn byte_level(&self, ids: &HashMap<&str, usize>) -> Result<(Value, bool), String> {
        let bytes = |splits: bool| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": splits});
        let name = self.fields.required::<String>("tokenizer.ggml.pre")?;
        let is_llama_3 = matches!(&*name, "llama-bpe" | "llama3" | "llama-v3");
        let steps = match &*name {
            "gpt-2" => json!([bytes(true)]),
            "smollm" => json!([{"type": "Digits", "individual_digits": true}, bytes(true)]),
            _ if is_llama_3 => json!([
                {"type": "Split", "pattern": {"Regex": LLAMA_3_WORDS}, "behavior": "Isolated", "invert": false},
                bytes(false),
            ]),
            _ => {
                return Err(format!(
                    "`tokenizer.ggml.pre` is `{name}`; only `llama-bpe`, `smollm` and `gpt-2` are supported"
                ));
            }
        };
        let merges: Vec<String> = self.fields.required("tokenizer.ggml.merges")?;
        let pairs = merges.iter().map(|merge| {
            let pair = merge.split_once(' ').filter(|&(a, b)| {
                [a, b, &[a, b].concat()].iter().all(|text| ids.contains_key(text))
            });
            pair.ok_or_else(|| format!("the merge `{merge}` is not of two tokens into a third"))
        });
        let all = json!({
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
            "decoder": bytes(true),
            "model": {"merges": pairs.collect::<Result<Vec<_>, _>>()?, "ignore_merges": is_llama_3},
        });
        Ok((all, is_llama_3))
    }

    /// SentencePiece joins the two neighbours that make the token with the best score.
    fn sentencepiece(&self, ids: &HashMap<&str, usize>) -> Result<Value, String> {
        let scores = self.for_each_token::<f32>("tokenizer.ggml.scores")?;
        let mut ranked = Vec::from_iter(scores.into_iter().zip(&self.tokens));
        ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let cuts = ranked
            .iter()
            .flat_map(|(_, text)| text.char_indices().skip(1).map(|(at, _)| text.split_at(at)));
        let merges =
            Vec::from_iter(cuts.filter(|(a, b)| ids.contains_key(a) && ids.contains_key(b)));

        let replace = |from: &str, to: &str| json!({"type": "Replace", "pattern": {"String": from}, "content": to});
        let mut normalizers = vec![replace(" ", "▁")];
        let mut decoders =
            vec![replace("▁", " "), json!({"type": "ByteFallback"}), json!({"type": "Fuse"})];
        if self.fields.get("tokenizer.ggml.add_space_prefix")?.unwrap_or(true) {
            normalizers.push(json!({"type": "Prepend", "prepend": "▁"}));
            decoders.push(json!({"type": "Strip", "content": " ", "start": 1, "stop": 0}));
        }
        Ok(json!({
            "normalizer": {"type": "Sequence", "normalizers": normalizers},
            "decoder": {"type": "Sequence", "decoders": decoders},
            "model": {"merges": merges, "byte_fallback": true, "unk_token": self.special("unknown")?.map(|(_, text)| text)},
        }))
    }

    fn for_each_token<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<Vec<T>, String> {
        let (list, len) = (self.fields.required::<Vec<T>>(key)?, self.tokens.len());
        if list.len() == len {
            Ok(list)
        } else {
            Err(format!("`{key}` has {} entries, for {len} tokens", list.len()))
        }
    }
}
