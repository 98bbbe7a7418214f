//! How a block is found, and gets its first contents.

use std::sync::Arc;

use super::{Block, Device, capture};
use crate::Error;
use crate::backend::{Command, Contents, WORD};

/// What a new buffer must hold.
#[derive(Clone, Copy)]
pub(crate) enum Initial<'a> {
    Anything,
    Zeros,
    Data(&'a [u8]),
}

impl Block {
    /// A buffer that is made in a recording gets its contents now, and again in each replay.
    pub fn allocate(device: &Device, bytes: u64, initial: Initial) -> Result<Arc<Self>, Error> {
        // Past the end there are no neighbours to keep, and whole words are faster.
        let bytes = bytes.next_multiple_of(WORD);
        // An upload may be a table that outlives the call, so no other step may write its block.
        let is_upload = matches!(initial, Initial::Data(_));
        let spare = (!is_upload).then(|| capture::spare_block(device, bytes)).flatten();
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
                capture::note_new_block(device, &block);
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
            capture::add(device, command, [&block])?;
        }
        Ok(block)
    }
}
