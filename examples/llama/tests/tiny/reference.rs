//! A Llama in plain `f64`, one token at a time.

use std::collections::BTreeMap;

use llama::Config;

pub type Tensors = BTreeMap<String, Vec<f64>>;

/// The logits after each token of `ids`.
pub fn logits(config: &Config, tensors: &Tensors, ids: &[u32]) -> Vec<Vec<f64>> {
    let Config { hidden_size, head_dim, heads, kv_heads, .. } = *config;
    let embeddings = &tensors["model.embed_tokens.weight"];
    let output = tensors.get("lm_head.weight").unwrap_or(embeddings);
    let norm = |x: &[f64], weight: &[f64]| {
        let rms = (dot(x, x) / x.len() as f64 + f64::from(config.rms_norm_eps)).sqrt();
        Vec::from_iter(x.iter().zip(weight).map(|(x, weight)| x / rms * weight))
    };
    let mut past = vec![Vec::new(); config.layers];
    let step = |(position, &id): (usize, &u32)| {
        let mut x = embeddings[id as usize * hidden_size..][..hidden_size].to_vec();
        for (layer, past) in past.iter_mut().enumerate() {
            let weight = |name| &tensors[&format!("model.layers.{layer}.{name}.weight")];
            let h = norm(&x, weight("input_layernorm"));
            let q = rotate(config, position, linear(&h, weight("self_attn.q_proj")));
            let k = rotate(config, position, linear(&h, weight("self_attn.k_proj")));
            past.push((k, linear(&h, weight("self_attn.v_proj"))));
            let y = Vec::from_iter(q.chunks(head_dim).enumerate().flat_map(|(head, query)| {
                attend(query, past, head / (heads / kv_heads) * head_dim)
            }));
            add(&mut x, &linear(&y, weight("self_attn.o_proj")));

            let h = norm(&x, weight("post_attention_layernorm"));
            let (gate, up) =
                (linear(&h, weight("mlp.gate_proj")), linear(&h, weight("mlp.up_proj")));
            let y = Vec::from_iter(gate.iter().zip(up).map(|(g, up)| g / (1.0 + (-g).exp()) * up));
            add(&mut x, &linear(&y, weight("mlp.down_proj")));
        }
        linear(&norm(&x, &tensors["model.norm.weight"]), output)
    };
    ids.iter().enumerate().map(step).collect()
}

/// One head's result, from the keys and values that begin at `offset`.
fn attend(query: &[f64], past: &[(Vec<f64>, Vec<f64>)], offset: usize) -> Vec<f64> {
    let scale = (query.len() as f64).sqrt();
    let weights =
        Vec::from_iter(past.iter().map(|(k, _)| (dot(query, &k[offset..]) / scale).exp()));
    let total: f64 = weights.iter().sum();
    let mean =
        |i| past.iter().zip(&weights).map(|((_, v), w)| v[offset + i] * w).sum::<f64>() / total;
    (0..query.len()).map(mean).collect()
}

fn rotate(config: &Config, position: usize, mut x: Vec<f64>) -> Vec<f64> {
    let frequencies = config.rope.inverse_frequencies(config.head_dim);
    for head in x.chunks_mut(config.head_dim) {
        let (first, second) = head.split_at_mut(frequencies.len());
        for ((a, b), &frequency) in first.iter_mut().zip(second).zip(&frequencies) {
            let (sin, cos) = (position as f64 * f64::from(frequency)).sin_cos();
            (*a, *b) = (*a * cos - *b * sin, *a * sin + *b * cos);
        }
    }
    x
}

fn linear(x: &[f64], weight: &[f64]) -> Vec<f64> {
    weight.chunks(x.len()).map(|row| dot(row, x)).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(x: &mut [f64], y: &[f64]) {
    x.iter_mut().zip(y).for_each(|(x, y)| *x += y);
}
