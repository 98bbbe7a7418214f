//! The settings of attention.

use crate::{Precision, Tensor};

/// The options of [`attention`](fn@crate::attention). A key must pass all that are set.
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

    /// Makes each scaled dot product `cap · tanh(score / cap)` before any mask, as Gemma 2 does.
    pub fn soft_cap(self, cap: f32) -> Self {
        Self { soft_cap: Some(cap), ..self }
    }

    /// Sequence `i` of the batch has only its first `lengths[i]` keys, and the rest may hold anything.
    ///
    /// With [`Attention::causal`], the queries are the newest of those tokens. A length past the keys
    /// that there are gives NaN, if there are any.
    pub fn lengths(self, lengths: &Tensor<u32>) -> Self {
        Self { lengths: Some(lengths.clone()), ..self }
    }

    /// `k` and `v` are `[pages, heads, page_size, dim]`, as in a [`PagedKvCache`](crate::PagedKvCache).
    ///
    /// Row `i` of `table` lists the pages of sequence `i`. One that does not exist gives NaN, unless it
    /// is past the sequence's [length](Attention::lengths).
    pub fn pages(self, table: &Tensor<u32>) -> Self {
        Self { pages: Some(table.clone()), ..self }
    }

    /// Lets a GPU round `f32` inputs, to be faster.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// A query sees the keys where `mask` is not 0, as with PyTorch's boolean `attn_mask`.
    ///
    /// It must broadcast to `[batch, heads, queries, keys]`, and replaces any earlier mask.
    pub fn mask(self, mask: &Tensor<u8>) -> Self {
        Self { mask: Some(Mask::Boolean(mask.clone())), ..self }
    }

    /// As [`Attention::mask`], but it is added to the scaled scores. `-∞` masks a key.
    pub fn additive_mask(self, mask: &Tensor<f32>) -> Self {
        Self { mask: Some(Mask::Additive(mask.clone())), ..self }
    }
}
