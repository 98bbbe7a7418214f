//! The memory behind a buffer, and how it gets its first contents.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::backend::{Command, Contents, Span, WORD};
use crate::pool::Allocation;
use crate::{Device, Error, record};

/// Owned by one buffer, and by each recording that uses it. The last of them releases it.
#[derive(Debug)]
pub(crate) struct Block {
    device: Device,
    pub allocation: Allocation,
    /// In a recording, one buffer may follow another in the same block.
    used_bytes: AtomicU64,
    /// Whether the program has had wgpu's own handle to it.
    is_shared: AtomicBool,
}

/// What a new buffer must hold.
#[derive(Clone, Copy)]
pub(crate) enum Initial<'a> {
    Anything,
    Zeros,
    Data(&'a [u8]),
}

impl Block {
    pub fn new(device: &Device, allocation: Allocation) -> Arc<Self> {
        let (used_bytes, is_shared) = Default::default();
        Arc::new(Self { device: device.clone(), allocation, used_bytes, is_shared })
    }

    /// A buffer that is made in a recording gets its contents now, and again in each replay.
    pub fn allocate(device: &Device, bytes: u64, initial: Initial) -> Result<Arc<Self>, Error> {
        // An upload may be a table that outlives the call, so no other step may write its block.
        let is_upload = matches!(initial, Initial::Data(_));
        let spare = (!is_upload).then(|| record::spare_block(device, bytes)).flatten();
        let (block, contents) = match spare {
            Some(block) => (block, Contents::Stale),
            None => {
                let (allocation, contents) = device.backend().allocate(bytes)?;
                let block = Self::new(device, allocation);
                record::note_new_block(device, &block, bytes);
                (block, contents)
            }
        };
        // Past the end there are no neighbours to keep, and whole words are faster.
        let (allocation, bytes) = (block.allocation, bytes.next_multiple_of(WORD));
        block.used_bytes.fetch_max(bytes, Ordering::Relaxed);
        let to = Span { allocation, offset: 0, bytes, element_size: 1 };
        let (command, is_done) = match initial {
            Initial::Anything => return Ok(block),
            Initial::Zeros => {
                (Command::Fill { to, element: (&[0]).into() }, contents == Contents::Zeros)
            }
            Initial::Data(data) => (Command::Write { to, data: data.into() }, false),
        };
        if !is_done {
            device.run_now(&command)?;
        }
        if device.is_recording() {
            record::add(device, command, [&block])?;
        }
        Ok(block)
    }

    /// The most that any of its buffers has used.
    pub fn used_bytes(&self) -> u64 {
        self.used_bytes.load(Ordering::Relaxed)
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
