//! Speech to text with Whisper.

use kernels::{Attention, Conv, Device, KvCache, Tensor};
use llama::{Source, Tokenizer};
use serde_json::Value;

use crate::layers::{Weights, number, read_json};
use crate::{Result, audio};

const EPS: f32 = 1e-5;

/// A multilingual Whisper, which finds the language and then takes the likeliest token each time.
pub struct Whisper {
    weights: Weights,
    tokenizer: Tokenizer,
    filters: Tensor,
    config: Value,
    /// The special tokens.
    settings: Value,
}

/// What one layer of the decoder keeps: the keys and values of the text so far, and of the sound.
struct Memory {
    text: KvCache,
    sound: [Tensor; 2],
}

impl Whisper {
    /// The usual model.
    pub const NAME: &str = "openai/whisper-tiny";

    /// Downloads it if need be.
    pub fn load(device: &Device, source: &Source) -> Result<Self> {
        let (config, settings) =
            (read_json(source, "config.json")?, read_json(source, "generation_config.json")?);
        let filters = audio::mel_filters(device, number(&config, "num_mel_bins")?)?;
        Ok(Self {
            tokenizer: Tokenizer::load(source)?,
            weights: Weights::load(device, source)?,
            filters,
            config,
            settings,
        })
    }

    /// The words in a sound at [`audio::RATE`]. Each 30 seconds are heard on their own.
    pub fn transcribe(&self, sound: &Tensor) -> Result<String> {
        let mut ids = Vec::new();
        for chunk in sound.split(audio::CHUNK, 0)? {
            ids.extend(self.decode(&self.encode(&audio::log_mel(&chunk, &self.filters)?)?)?);
        }
        Ok(self.tokenizer.decode(&ids)?.trim().into())
    }

    fn encode(&self, spectrogram: &Tensor) -> Result<Tensor> {
        let (w, heads, mut x) = (
            &self.weights,
            number(&self.config, "encoder_attention_heads")?,
            spectrogram.unsqueeze(0)?,
        );
        for (layer, stride) in [("model.encoder.conv1", 1), ("model.encoder.conv2", 2)] {
            let options = Conv::new().stride(stride).padding(1);
            x = kernels::gelu(&kernels::conv1d(
                &x,
                w.get(layer, "weight")?,
                w.find(layer, "bias"),
                options,
            )?)?;
        }
        x = (x.transpose(1, 2)? + w.get("model.encoder.embed_positions", "weight")?)?;
        for layer in 0..number(&self.config, "encoder_layers")? {
            let name = |part: &str| format!("model.encoder.layers.{layer}.{part}");
            let normed = w.layer_norm(&name("self_attn_layer_norm"), &x, EPS)?;
            let [q, k, v] = ["q", "k", "v"]
                .map(|part| w.heads(&name(&format!("self_attn.{part}_proj")), &normed, heads));
            x = w.attend(&name("self_attn.out_proj"), [&q?, &k?, &v?], Attention::new(), &x)?;
            x = w.mlp(
                [&name("fc1"), &name("fc2")],
                &w.layer_norm(&name("final_layer_norm"), &x, EPS)?,
                &x,
            )?;
        }
        w.layer_norm("model.encoder.layer_norm", &x, EPS)
    }

    fn decode(&self, sound: &Tensor) -> Result<Vec<u32>> {
        let (w, heads, mut memory) =
            (&self.weights, number(&self.config, "decoder_attention_heads")?, Vec::new());
        for layer in 0..number(&self.config, "decoder_layers")? {
            let [k, v] = ["k", "v"].map(|part| {
                w.heads(
                    &format!("model.decoder.layers.{layer}.encoder_attn.{part}_proj"),
                    sound,
                    heads,
                )
            });
            let text = KvCache::new(&w.device, [1, heads, 64, sound.shape()[2] / heads.max(1)])?;
            memory.push(Memory { text, sound: [k?.contiguous()?, v?.contiguous()?] });
        }
        let id = |key| number(&self.settings, key).map(|id| id as u32);
        let logits = self.next(&[id("decoder_start_token_id")?], 0, &mut memory)?;
        let languages = self.ids("lang_to_id")?;
        let language = kernels::gather(
            &languages,
            0,
            &kernels::argmax(&kernels::gather(&logits, 0, &languages)?, kernels::keepdim(0))?,
        )?;

        let mut unread = vec![
            language.item()?,
            number(&self.settings["task_to_id"], "transcribe")? as u32,
            id("no_timestamps_token_id")?,
        ];
        let (suppressed, mut text, mut position) = (self.ids("suppress_tokens")?, Vec::new(), 1);
        let mut banned = kernels::concat(&[&suppressed, &self.ids("begin_suppress_tokens")?], 0)?;
        while position + unread.len() < number(&self.config, "max_target_positions")? {
            let (logits, never) = (
                self.next(&unread, position, &mut memory)?,
                Tensor::full(&w.device, banned.shape(), f32::NEG_INFINITY)?,
            );
            let next =
                kernels::argmax(&kernels::scatter(&logits, 0, &banned, &never)?, 0)?.item()?;
            if next == id("eos_token_id")? {
                break;
            }
            text.push(next);
            (position, unread, banned) = (position + unread.len(), vec![next], suppressed.clone());
        }
        Ok(text)
    }

    /// The logits after `ids`, which start at `position`.
    fn next(&self, ids: &[u32], position: usize, memory: &mut [Memory]) -> Result<Tensor> {
        let (w, table) = (&self.weights, self.weights.get("model.decoder.embed_tokens", "weight")?);
        let places =
            w.get("model.decoder.embed_positions", "weight")?.narrow(0, position, ids.len())?;
        let mut x =
            (kernels::embedding(&Tensor::from_slice(&w.device, ids, &[1, ids.len()])?, table)?
                + places)?;
        for (layer, Memory { text, sound: [keys, values] }) in memory.iter_mut().enumerate() {
            let (name, heads) =
                (|part: &str| format!("model.decoder.layers.{layer}.{part}"), keys.shape()[1]);
            let normed = w.layer_norm(&name("self_attn_layer_norm"), &x, EPS)?;
            let [q, k, v] = ["q", "k", "v"]
                .map(|part| w.heads(&name(&format!("self_attn.{part}_proj")), &normed, heads));
            text.append(&k?, &v?)?;
            x = w.attend(
                &name("self_attn.out_proj"),
                [&q?, &text.keys(), &text.values()],
                Attention::new().causal(),
                &x,
            )?;
            let q = w.heads(
                &name("encoder_attn.q_proj"),
                &w.layer_norm(&name("encoder_attn_layer_norm"), &x, EPS)?,
                heads,
            )?;
            x =
                w.attend(&name("encoder_attn.out_proj"), [&q, keys, values], Attention::new(), &x)?;
            x = w.mlp(
                [&name("fc1"), &name("fc2")],
                &w.layer_norm(&name("final_layer_norm"), &x, EPS)?,
                &x,
            )?;
        }
        let last = w.layer_norm(
            "model.decoder.layer_norm",
            &x.select(0, 0)?.select(0, ids.len() - 1)?,
            EPS,
        )?;
        Ok(kernels::linear(&last, table)?)
    }

    /// The tokens of a setting, which is a list or a map.
    fn ids(&self, key: &str) -> Result<Tensor<u32>> {
        let setting = &self.settings[key];
        let listed = setting
            .as_array()
            .into_iter()
            .flatten()
            .chain(setting.as_object().into_iter().flat_map(|map| map.values()));
        let ids = Vec::from_iter(listed.filter_map(Value::as_u64).map(|id| id as u32));
        Ok(Tensor::from_slice(&self.weights.device, &ids, &[ids.len()])?)
    }
}
