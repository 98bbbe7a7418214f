//! The way of a command: to the back end, or into a recording.

use std::cell::Cell;
use std::sync::Arc;

use super::{Block, Device, capture};
use crate::Error;
use crate::backend::Command;

thread_local! {
    static WORK_QUEUED: Cell<u64> = const { Cell::new(0) };
}

/// A count that grows whenever this thread queues work that can change a buffer.
pub(crate) fn work_queued() -> u64 {
    WORK_QUEUED.get()
}

#[inline]
pub(crate) fn note_work() {
    WORK_QUEUED.set(WORK_QUEUED.get() + 1);
}

impl Device {
    /// Runs a command, or adds it to this thread's recording. `blocks` are all that it uses.
    #[inline]
    pub(crate) fn submit<'b>(
        &self,
        command: Command<'_>,
        blocks: impl IntoIterator<Item = &'b Arc<Block>>,
    ) -> Result<(), Error> {
        if self.is_recording() {
            capture::add(self, command, blocks)?;
        } else {
            self.run_now(&command)?;
        }
        note_work();
        Ok(())
    }
}
