//! The settings of attention, and the check of its arguments.

use kernel_runtime::Error;

use super::NAME;
use crate::Tensor;

const MAX_DIM: usize = 256;

/// The options of [`attention`](crate::attention).
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct Attention {
    pub(super) causal: bool,
}

impl Attention {
    /// Every query sees every key.
    pub fn new() -> Self {
        Self::default()
    }

    /// The last query sees every key, and each query before it one fewer.
    ///
    /// So the queries are the newest tokens, as with a key-value cache. (PyTorch's `is_causal`
    /// differs when the lengths do: this is its `causal_lower_right`.)
    pub fn causal(mut self) -> Self {
        self.causal = true;
        self
    }
}

/// The sizes of `q`, which is `[batch, heads, queries, dim]`, and of `k` and `v`, which are
/// `[batch, key_heads, keys, dim]`.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub batch: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub queries: usize,
    pub keys: usize,
    pub dim: usize,
}

impl Sizes {
    pub fn of(q: &Tensor<f32>, k: &Tensor<f32>, v: &Tensor<f32>) -> Result<Self, Error> {
        q.same_device(NAME, k)?;
        q.same_device(NAME, v)?;
        let (q, k, v) = (q.shape(), k.shape(), v.shape());
        let explain = |rule: &str| format!("q is {q:?}, k is {k:?} and v is {v:?}, but {rule}");
        let refuse = |rule| Err(Error::invalid_argument(NAME, explain(rule)));
        let (&[batch, heads, queries, dim], &[key_batch, key_heads, keys, key_dim]) = (q, k) else {
            return refuse("each must be [batch, heads, seq, dim]");
        };
        if k != v {
            return refuse("k and v must have the same shape");
        }
        if (batch, dim) != (key_batch, key_dim) {
            return refuse("they must have the same batch and dim");
        }
        if !heads.is_multiple_of(key_heads) {
            return refuse("the heads of q must be a multiple of those of k");
        }
        if dim > MAX_DIM {
            return Err(Error::unsupported(
                NAME,
                explain(&format!("dim can be at most {MAX_DIM}")),
            ));
        }
        Ok(Self { batch, heads, key_heads, queries, keys, dim })
    }

    /// The pairs of a query and a key that it sees, in one head.
    pub fn visible_pairs(self, options: &Attention) -> usize {
        let steps = self.queries.min(self.keys);
        match options.causal {
            true => steps.saturating_mul(2 * self.keys - steps + 1) / 2,
            false => self.queries.saturating_mul(self.keys),
        }
    }

    /// The queries, of all heads, that read each key head.
    pub fn rows(self) -> usize {
        self.heads / self.key_heads * self.queries
    }
}
