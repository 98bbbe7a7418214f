//! The settings of attention.

use crate::{Precision, Tensor};

/// The options of [`attention`](fn@crate::attention). A query sees a key only if none of the options masks it.
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct Attention {
    /// With a window, the attention is causal.
    pub(super) window: Option<usize>,
    pub(super) scale: Option<f32>,
    pub(super) soft_cap: Option<f32>,
    pub(super) mask: Option<Mask>,
    pub(super) lengths: Option<Tensor<u32>>,
    pub(super) pages: Option<Tensor<u32>>,
    pub(super) precision: Precision,
}

#[derive(Clone, Debug)]
pub(super) enum Mask {
    Boolean(Tensor<u8>),
    Additive(Tensor<f32>),
}

impl Attention {
    /// The default options: no key is masked, and the scale is `1 / √dim`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Applies a causal mask: the last query sees every key, and each earlier query sees one fewer.
    ///
    /// The queries are therefore the newest tokens, as when decoding with a KV cache. This is PyTorch's
    /// `causal_lower_right`, which differs from `is_causal` when the numbers of queries and keys differ.
    pub fn causal(self) -> Self {
        Self { window: self.window.or(Some(usize::MAX)), ..self }
    }

    /// Applies a sliding window: each query sees only the last `keys` of the keys that [`Attention::causal`]
    /// allows, including its own.
    pub fn sliding_window(self, keys: usize) -> Self {
        Self { window: Some(keys), ..self }
    }

    /// Scales the dot products by `scale` instead of `1 / √dim`.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Replaces each scaled score with `cap · tanh(score / cap)` before any mask, as Gemma 2 does.
    pub fn soft_cap(self, cap: f32) -> Self {
        Self { soft_cap: Some(cap), ..self }
    }

    /// Sets each sequence's length: sequence `i` of the batch has only its first `lengths[i]` keys, and the
    /// rest may hold anything.
    ///
    /// With [`Attention::causal`], the queries are the newest of those tokens. A length greater than the number
    /// of keys gives NaN, unless there are no keys at all.
    pub fn lengths(self, lengths: &Tensor<u32>) -> Self {
        Self { lengths: Some(lengths.clone()), ..self }
    }

    /// Uses paged attention, in which `k` and `v` are `[pages, heads, page_size, dim]`, as in a
    /// [`PagedKvCache`](crate::PagedKvCache).
    ///
    /// Row `i` of `table` lists the pages of sequence `i`. An out-of-range page index gives NaN, unless that
    /// page is past the sequence's [length](Attention::lengths).
    pub fn pages(self, table: &Tensor<u32>) -> Self {
        Self { pages: Some(table.clone()), ..self }
    }

    /// Sets whether a GPU may round `f32` inputs to run faster.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Sets a boolean mask, like PyTorch's boolean `attn_mask`: a query sees the keys where `mask` is not 0.
    ///
    /// It must broadcast to `[batch, heads, queries, keys]`, and replaces any earlier mask.
    pub fn mask(self, mask: &Tensor<u8>) -> Self {
        Self { mask: Some(Mask::Boolean(mask.clone())), ..self }
    }

    /// Sets a mask that is added to the scaled scores, like PyTorch's float `attn_mask`. `-∞` masks a key.
    ///
    /// As with [`Attention::mask`], it must broadcast to `[batch, heads, queries, keys]`, and replaces any
    /// earlier mask.
    pub fn additive_mask(self, mask: &Tensor<f32>) -> Self {
        Self { mask: Some(Mask::Additive(mask.clone())), ..self }
    }
}
