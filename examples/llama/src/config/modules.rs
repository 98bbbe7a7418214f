//! The linear layers of a Llama, by the names that transformers gives them.

use super::Config;

/// A linear layer, whose weight is `[outputs, inputs]`.
#[derive(Clone)]
pub(crate) struct Module {
    pub name: String,
    pub outputs: usize,
    pub inputs: usize,
}

impl Config {
    /// Those of one decoder layer, in groups that share an input: the queries, keys and values, the
    /// attention's output, the gate and its partner, and the feed-forward block's output.
    pub(crate) fn layer_modules(&self, layer: usize) -> [Vec<Module>; 4] {
        let Self { hidden_size: hidden, intermediate_size: width, head_dim, .. } = *self;
        let (queries, keys) =
            (self.heads.saturating_mul(head_dim), self.kv_heads.saturating_mul(head_dim));
        let group = |inputs: usize, members: &[(&str, usize)]| {
            let module = |&(name, outputs): &(&str, usize)| Module {
                name: format!("model.layers.{layer}.{name}"),
                outputs,
                inputs,
            };
            members.iter().map(module).collect()
        };
        [
            group(
                hidden,
                &[
                    ("self_attn.q_proj", queries),
                    ("self_attn.k_proj", keys),
                    ("self_attn.v_proj", keys),
                ],
            ),
            group(queries, &[("self_attn.o_proj", hidden)]),
            group(hidden, &[("mlp.gate_proj", width), ("mlp.up_proj", width)]),
            group(width, &[("mlp.down_proj", hidden)]),
        ]
    }

    /// Those of all decoder layers.
    pub(crate) fn modules(&self) -> impl Iterator<Item = Module> {
        (0..self.layers).flat_map(|layer| self.layer_modules(layer)).flatten()
    }

    pub(crate) fn output_module(&self) -> Module {
        Module { name: "lm_head".into(), outputs: self.vocab_size, inputs: self.hidden_size }
    }
}
