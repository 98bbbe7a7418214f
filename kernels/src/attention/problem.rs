//! What the attention kernels share: where a workgroup's queries, keys and results lie.
//!
//! Heads are read in quads of four numbers. The query heads that share a key head are taken
//! together, as the *rows* of one problem, so each key is loaded once for all of them. The grid has
//! tiles of rows along `x`, the key heads of every batch along `y`, and splits of the keys along `z`.
//!
//! Each forward kernel takes `q`, `k`, `v` and an additive `mask`, and writes `y`. It keeps a row's
//! greatest score so far in `max`, and its weights' sum in `total`. When `max` rises, only a share
//! of the earlier sums is `kept`. `totals` gets both. An empty `mask` or `totals` is absent.

use kernel_runtime::prelude::*;

pub use on_device::{Problem, Row, Strides};

#[device]
mod on_device {
    use std::array::from_fn;
    use std::f32::consts::LOG2_E;

    use kernel_runtime::prelude::*;

    /// The strides of `[batch, heads, seq, ..]`: in quads, but for the mask.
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
        pub mask: Strides,
        /// From one key to the next.
        pub mask_step: usize,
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
        /// The most keys that a query sees.
        pub window: usize,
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
        /// The mask's value for the first key.
        pub mask: usize,
        /// The keys that the row sees in this split.
        pub start: usize,
        pub end: usize,
    }

    impl Row {
        /// `score`, or `-∞` if the key is outside the row's range.
        pub fn seen(self, key: usize, score: f32) -> f32 {
            if key >= self.start && key < self.end { score } else { f32::NEG_INFINITY }
        }
    }

    impl Problem {
        pub fn rows(self) -> usize {
            self.queries * self.share
        }

        /// Rows go by query first, so a later row's keys never start or end sooner.
        pub fn row(self, index: usize) -> Row {
            let row = index.min(self.rows() - 1);
            let (token, member) = (row / self.share, row % self.share);
            let (batch, key_head) = (group_id().y / self.key_heads, group_id().y % self.key_heads);
            let head = key_head * self.share + member;
            let group = group_id().z * group_count().y + group_id().y;
            let end =
                self.keys.saturating_sub(if self.causal { self.queries - 1 - token } else { 0 });
            let first = self.first_seen() + group_id().z * self.split_len;
            Row {
                exists: index < self.rows(),
                query: batch * self.q.batch + head * self.q.head + token * self.q.token,
                result: (group * self.share + member) * self.queries + token,
                mask: batch * self.mask.batch + head * self.mask.head + token * self.mask.token,
                start: end.saturating_sub(self.window).max(first),
                end: end.min(first + self.split_len),
            }
        }

        /// The start and the end of the keys that any of `count` rows sees.
        pub fn keys_of(self, first: usize, count: usize) -> (usize, usize) {
            (self.row(first).start, self.row(first + count - 1).end)
        }

        /// The first key that any query sees, where the splits begin.
        pub fn first_seen(self) -> usize {
            self.keys.saturating_sub(self.queries - 1).saturating_sub(if self.causal {
                self.window
            } else {
                self.keys
            })
        }

        /// Turns a dot product into a power of two.
        pub fn log2_scale(self) -> f32 {
            self.scale * LOG2_E
        }

        /// What the mask adds to a score, as a power of two.
        pub fn bias(self, mask: &[f32], row: Row, key: usize) -> f32 {
            let bias = mask[row.mask + key.min(self.keys - 1) * self.mask_step];
            // A finite bias must stay finite, since it does not hide the key.
            if bias * LOG2_E < f32::MIN && bias >= f32::MIN { f32::MIN } else { bias * LOG2_E }
        }

        /// The scores of the keys from `first` on, with the mask's biases and the row's range.
        pub fn masked<const N: usize>(
            self,
            mask: &[f32],
            row: Row,
            first: usize,
            mut scores: [f32; N],
        ) -> [f32; N] {
            if !mask.is_empty() {
                scores = from_fn(|j| scores[j] + self.bias(mask, row, first + j));
            }
            from_fn(|j| row.seen(first + j, scores[j]))
        }

        /// The first quad of this workgroup's key head, in the keys or the values.
        pub fn head_in(self, strides: Strides) -> usize {
            group_id().y / self.key_heads * strides.batch
                + group_id().y % self.key_heads * strides.head
        }
    }
}

/// The softmax weight of `score` when the greatest score is `max`, before normalising.
///
/// A `max` starts at `f32::MIN`, so that a hidden key's weight is 0 and not NaN.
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

#[device]
pub fn widen<T: Float>(quad: [T; 4]) -> Vec4<f32> {
    quad.map(T::to_f32).into()
}
