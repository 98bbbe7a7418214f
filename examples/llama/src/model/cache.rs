//! The keys and values of the tokens that the model has read.

use kernels::{Device, Tensor};

use crate::{Config, Result};

/// What a [`Model`](crate::Model) remembers of one sequence. It grows as needed.
///
/// A clone continues on its own, and costs nothing until either is extended.
#[derive(Clone)]
pub struct Cache {
    /// The tokens read so far.
    pub(super) len: usize,
    pub(super) layers: Vec<LayerCache>,
}

/// Each tensor is `[1, kv_heads, capacity, head_dim]`.
#[derive(Clone)]
pub(super) struct LayerCache {
    keys: Tensor,
    values: Tensor,
}

impl Cache {
    pub(super) fn new(device: &Device, config: &Config) -> Result<Self> {
        let empty = Tensor::empty(device, &[1, config.kv_heads, 0, config.head_dim])?;
        let layer = LayerCache { keys: empty.clone(), values: empty };
        Ok(Self { len: 0, layers: vec![layer; config.layers] })
    }
}

impl LayerCache {
    /// Stores `k` and `v` from position `start`, and gives all keys and values up to their end.
    pub fn append(&mut self, start: usize, k: &Tensor, v: &Tensor) -> Result<(Tensor, Tensor)> {
        Ok((append(&mut self.keys, start, k)?, append(&mut self.values, start, v)?))
    }
}

fn append(store: &mut Tensor, start: usize, new: &Tensor) -> Result<Tensor> {
    let end = start + new.shape()[2];
    if end > store.shape()[2] {
        let mut shape = store.shape().to_vec();
        shape[2] = end.next_power_of_two();
        let mut grown = Tensor::empty(store.device(), &shape)?;
        grown.write_at(2, 0, &store.narrow(2, 0, start)?)?;
        *store = grown;
    }
    store.write_at(2, start, new)?;
    Ok(store.narrow(2, 0, end)?)
}
