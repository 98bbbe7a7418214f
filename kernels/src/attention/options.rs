//! The settings of attention.

use crate::Tensor;

/// The options of [`attention`](fn@crate::attention). A key must pass all that are set.
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct Attention {
    /// With a window, the attention is causal.
    pub(super) window: Option<usize>,
    pub(super) scale: Option<f32>,
    pub(super) mask: Option<Mask>,
}

#[derive(Clone, Debug)]
pub(super) enum Mask {
    Boolean(Tensor<u8>),
    Additive(Tensor<f32>),
}

impl Attention {
    /// Every query sees every key, and the scale is `1 / √dim`.
    pub fn new() -> Self {
        Self::default()
    }

    /// The last query sees every key, and each query before it one fewer.
    ///
    /// So the queries are the newest tokens, as with a key-value cache. (PyTorch's `is_causal`
    /// differs when the lengths do: this is its `causal_lower_right`.)
    pub fn causal(self) -> Self {
        Self { window: self.window.or(Some(usize::MAX)), ..self }
    }

    /// As [`Attention::causal`], but a query sees only the last `keys` of those, its own included.
    pub fn sliding_window(self, keys: usize) -> Self {
        Self { window: Some(keys), ..self }
    }

    /// Multiplies the dot products by `scale`.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// A query sees the keys where `mask` is not 0, as with PyTorch's boolean `attn_mask`.
    ///
    /// It must broadcast to `[batch, heads, queries, keys]`, and replaces any earlier mask.
    pub fn mask(self, mask: &Tensor<u8>) -> Self {
        Self { mask: Some(Mask::Boolean(mask.clone())), ..self }
    }

    /// As [`Attention::mask`], but it is added to the scaled scores. `-∞` hides a key.
    pub fn additive_mask(self, mask: &Tensor<f32>) -> Self {
        Self { mask: Some(Mask::Additive(mask.clone())), ..self }
    }
}
