//! The keys and values of the tokens that the model has read.

use kernels::runtime::Recording;
use kernels::{Device, PagedKvCache, Real, Tensor};

use crate::{Config, Result};

/// What a [`Model`](crate::Model) remembers of one sequence. It grows as needed.
///
/// A clone continues on its own, and costs nothing until either is extended.
pub struct Cache<T: Real = f32> {
    pub(super) ids: Vec<u32>,
    pub(super) layers: Vec<PagedKvCache<T>>,
    pub(super) sequence: Sequence,
    pub(super) step: Option<Step>,
}

/// Where the tokens lie in each layer's cache, and how many there are.
#[derive(Clone)]
pub(super) struct Sequence {
    pub pages: Tensor<u32>,
    pub length: Tensor<u32>,
}

/// The launches that read one token, for one version of one model.
pub(super) struct Step {
    pub version: u64,
    pub token: Tensor<u32>,
    pub recording: Recording,
    pub logits: Tensor,
}

impl<T: Real> Cache<T> {
    pub(super) fn new(device: &Device, config: &Config, page_size: usize) -> Result<Self> {
        let layer = PagedKvCache::new(device, [0, config.kv_heads, page_size, config.head_dim])?;
        let sequence = Sequence {
            pages: Tensor::zeros(device, &[1, 0])?,
            length: Tensor::zeros(device, &[1])?,
        };
        Ok(Self { ids: Vec::new(), layers: vec![layer; config.layers], sequence, step: None })
    }

    /// Forgets the tokens from the first that differs from `ids`, and gives the number left.
    pub(crate) fn keep_start_of(&mut self, ids: &[u32]) -> usize {
        let same = self.ids.iter().zip(ids).take_while(|(own, id)| own == id).count();
        self.ids.truncate(same);
        same
    }

    /// Makes room for so many more tokens, and counts them on the device.
    pub(super) fn expect(&mut self, tokens: usize) -> Result<()> {
        let (length, Sequence { pages, .. }) = (self.ids.len() + tokens, &self.sequence);
        let page_size = self.layers.first().map_or(length, |layer| layer.keys().shape()[2]);
        if length > pages.len() * page_size {
            let count = length.div_ceil(page_size).next_power_of_two();
            let pages =
                Tensor::from_slice(pages.device(), &Vec::from_iter(0..count as u32), &[1, count])?;
            self.step = None;
            self.layers.iter_mut().try_for_each(|layer| layer.reserve(count))?;
            self.sequence.pages = pages;
        }
        Ok(self.sequence.length.view_mut()?.write(&[length as u32])?)
    }
}

impl<T: Real> Clone for Cache<T> {
    fn clone(&self) -> Self {
        // The step writes to this cache's tensors, so the clone records its own.
        Self {
            ids: self.ids.clone(),
            layers: self.layers.clone(),
            sequence: self.sequence.clone(),
            step: None,
        }
    }
}
