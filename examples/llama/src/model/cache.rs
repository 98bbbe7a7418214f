//! The keys and values of the tokens that the model has read.

use kernels::{Device, KvCache};

use crate::{Config, Result};

/// What a [`Model`](crate::Model) remembers of one sequence. It grows as needed.
///
/// A clone continues on its own, and costs nothing until either is extended.
#[derive(Clone)]
pub struct Cache {
    pub(super) ids: Vec<u32>,
    pub(super) layers: Vec<KvCache>,
}

impl Cache {
    pub(super) fn new(device: &Device, config: &Config) -> Result<Self> {
        let layer = KvCache::new(device, [1, config.kv_heads, 0, config.head_dim])?;
        Ok(Self { ids: Vec::new(), layers: vec![layer; config.layers] })
    }

    /// Forgets the tokens from the first that differs from `ids`, and gives the number left.
    pub(crate) fn keep_start_of(&mut self, ids: &[u32]) -> usize {
        let same = self.ids.iter().zip(ids).take_while(|(own, id)| own == id).count();
        self.ids.truncate(same);
        same
    }
}
