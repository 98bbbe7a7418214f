//! The memory behind a buffer, and how it gets its first contents.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::backend::{Command, Contents, Span, WORD};
use crate::pool::Allocation;
use crate::{Device, Error, record};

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

/// What a new buffer must hold.
#[derive(Clone, Copy)]
pub(crate) enum Initial<'a> {
    Anything,
    Zeros,
    Data(&'a [u8]),
}

impl Block {
    pub fn new(device: &Device, allocation: Allocation, bytes: u64) -> Arc<Self> {
        Arc::new(Self { device: device.clone(), allocation, bytes, is_shared: false.into() })
    }

    /// A buffer that is made in a recording gets its contents now, and again in each replay.
    pub fn allocate(device: &Device, bytes: u64, initial: Initial) -> Result<Arc<Self>, Error> {
        // Past the end there are no neighbours to keep, and whole words are faster.
        let bytes = bytes.next_multiple_of(WORD);
        // An upload may be a table that outlives the call, so no other step may write its block.
        let is_upload = matches!(initial, Initial::Data(_));
        let spare = (!is_upload).then(|| record::spare_block(device, bytes)).flatten();
        let (block, contents) = match spare {
            Some(block) => (block, Contents::Stale),
            None => {
                let (allocation, contents) = match device.backend().allocate(bytes) {
                    Err(Error::OutOfMemory { .. }) if device.give_up_trials() => {
                        device.backend().allocate(bytes)
                    }
                    result => result,
                }?;
                let block = Self::new(device, allocation, bytes);
                record::note_new_block(device, &block);
                (block, contents)
            }
        };
        let to = block.span();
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
