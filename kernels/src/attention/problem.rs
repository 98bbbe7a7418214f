//! What the attention kernels share: where a workgroup's queries, keys and results lie.
//!
//! Heads are read in quads of four numbers. The query heads that share a key head are taken
//! together, as the *rows* of one problem, so each key is loaded once for all of them. The grid has
//! tiles of rows along `x`, the key heads of every batch along `y`, and splits of the keys along `z`.

use kernel_runtime::prelude::*;

pub use on_device::{Problem, Strides};

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    /// The strides of `[batch, heads, seq, dim]`, in quads.
    #[derive(Clone, Copy)]
    pub struct Strides {
        pub batch: usize,
        pub head: usize,
        pub token: usize,
    }

    #[derive(Clone, Copy)]
    pub struct Problem {
        pub q: Strides,
        pub k: Strides,
        pub v: Strides,
        pub key_heads: usize,
        /// The query heads for each key head.
        pub share: usize,
        pub queries: usize,
        pub keys: usize,
        /// The size of a head.
        pub quads: usize,
        /// The keys in each split.
        pub split_len: usize,
        pub causal: bool,
        /// Turns a dot product into a power of two.
        pub scale: f32,
    }

    /// One query of one head.
    #[derive(Clone, Copy)]
    pub struct Row {
        /// False in the part of a tile past the last row, which repeats that row.
        pub exists: bool,
        /// The query's first quad.
        pub query: usize,
        /// The index of the result in `[split, batch, heads, seq]`.
        pub result: usize,
        /// The end of the keys that the row sees in this split.
        pub end: usize,
    }

    impl Problem {
        pub fn rows(self) -> usize {
            self.queries * self.share
        }

        /// Rows go by query first, so a later row never sees fewer keys.
        pub fn row(self, index: usize) -> Row {
            let row = index.min(self.rows() - 1);
            let (token, member) = (row / self.share, row % self.share);
            let (batch, key_head) = (group_id().y / self.key_heads, group_id().y % self.key_heads);
            let head = key_head * self.share + member;
            let group = group_id().z * group_count().y + group_id().y;
            let hidden = if self.causal { self.queries - 1 - token } else { 0 };
            Row {
                exists: index < self.rows(),
                query: batch * self.q.batch + head * self.q.head + token * self.q.token,
                result: (group * self.share + member) * self.queries + token,
                end: self.keys.saturating_sub(hidden).min(self.first_key() + self.split_len),
            }
        }

        pub fn first_key(self) -> usize {
            group_id().z * self.split_len
        }

        /// The first quad of this workgroup's key head, in the keys or the values.
        pub fn head_in(self, strides: Strides) -> usize {
            group_id().y / self.key_heads * strides.batch
                + group_id().y % self.key_heads * strides.head
        }
    }
}

/// The softmax weight of `score` when the greatest score is `max`, before normalising.
#[device]
pub fn weight(score: f32, max: f32) -> f32 {
    (score - max).exp2()
}

/// What turns a weighted sum into a mean. A row that saw no key becomes zeros.
#[device]
pub fn normaliser(total_weight: f32) -> f32 {
    if total_weight == 0.0 { 0.0 } else { total_weight.recip() }
}

/// `sum + weight · quad`.
#[device]
pub fn add_weighted(sum: Vec4<f32>, weight: f32, quad: Vec4<f32>) -> Vec4<f32> {
    quad.mul_add(Vec4::splat(weight), sum)
}
