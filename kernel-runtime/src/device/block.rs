//! The memory behind a buffer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Device;
use crate::backend::Span;
use crate::pool::Allocation;

/// Owned by one buffer, and by each recording that uses it. The last of them releases it.
#[derive(Debug)]
pub(crate) struct Block {
    device: Device,
    pub allocation: Allocation,
    /// The whole words that its buffer takes.
    pub bytes: u64,
    /// Whether the program has had wgpu's own handle to it.
    is_shared: AtomicBool,
}

impl Block {
    pub fn new(device: &Device, allocation: Allocation, bytes: u64) -> Arc<Self> {
        Arc::new(Self { device: device.clone(), allocation, bytes, is_shared: false.into() })
    }

    pub fn span(&self) -> Span {
        Span { allocation: self.allocation, offset: 0, bytes: self.bytes, element_size: 1 }
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::Relaxed)
    }

    pub fn mark_shared(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.device.backend().release(self.allocation);
    }
}
