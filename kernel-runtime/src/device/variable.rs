//! A buffer as recordings know it. They follow it when it moves to another block.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Block, Device};
use crate::Error;
use crate::backend::lock;

/// It counts as its block's owner in the buffer's place, and so keeps the elements of a buffer
/// that was dropped.
#[derive(Debug, Default)]
pub(crate) struct Variable {
    /// `None` if the buffer is empty, or was replaced. It changes only within [`Device::moving`].
    block: Mutex<Option<Arc<Block>>>,
    pub is_dropped: AtomicBool,
    pub is_replaced: AtomicBool,
    /// The epoch of the recording in which the buffer was made, or 0.
    pub(super) born: u64,
    /// Its slot in that recording.
    pub(super) slot: AtomicUsize,
}

impl Variable {
    /// Takes over one of the block's owners.
    pub(super) fn new(block: Option<Arc<Block>>, born: u64) -> Arc<Self> {
        let mut variable = Self::default();
        (variable.block, variable.born) = (Mutex::new(block), born);
        Arc::new(variable)
    }

    pub fn block(&self) -> Option<Arc<Block>> {
        lock(&self.block).clone()
    }

    /// Looks at the block, with no count of references.
    pub fn with_block<T>(&self, look: impl FnOnce(&Block) -> T) -> Option<T> {
        lock(&self.block).as_deref().map(look)
    }

    pub(super) fn move_to(&self, device: &Device, block: Option<Arc<Block>>) {
        block.iter().for_each(|block| block.add_owner());
        let old = device.moving(|| std::mem::replace(&mut *lock(&self.block), block));
        old.iter().for_each(|old| old.remove_owner());
    }

    /// Moves it to a copy, if other buffers have their elements in its block too.
    pub fn unshare(&self, device: &Device) -> Result<(), Error> {
        let is_shared = || self.with_block(|block| block.owners() > 1) == Some(true);
        if !is_shared() {
            return Ok(());
        }
        device.moving(|| {
            if let Some(block) = self.block().filter(|_| is_shared()) {
                self.move_to(device, Some(block.duplicate()?));
            }
            Ok(())
        })
    }

    /// Refuses a recorded write that would move it out of a wgpu buffer which the program knows.
    pub fn check_movable(&self, operation: &str) -> Result<(), Error> {
        if self.with_block(|block| block.is_shared() && block.owners() > 1) != Some(true) {
            return Ok(());
        }
        let message = "the recording writes a tensor that is stored in your own wgpu buffer, while \
            a clone or a view of that tensor is alive: drop the clone or view, or keep a `copy()` \
            instead";
        Err(Error::invalid_argument(operation, message))
    }

    pub fn has_buffer(&self) -> bool {
        !self.is_dropped.load(Ordering::Relaxed)
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        lock(&self.block).iter().for_each(|block| block.remove_owner());
    }
}

thread_local! {
    /// The address of the device whose lock on moves this thread holds.
    static LOCKED: Cell<usize> = const { Cell::new(0) };
}

impl Device {
    /// Runs `work` while no variable moves, and no replay runs.
    pub(crate) fn still<T>(&self, work: impl FnOnce() -> T) -> T {
        self.locked(|| self.shared.moves.read().unwrap_or_else(PoisonError::into_inner), work)
    }

    /// Runs `work` while no other thread uses or clones a variable's buffer.
    pub(crate) fn moving<T>(&self, work: impl FnOnce() -> T) -> T {
        self.locked(|| self.shared.moves.write().unwrap_or_else(PoisonError::into_inner), work)
    }

    /// The lock is reentrant. Only one of wgpu's callbacks can move a variable within `still`.
    /// A callback does without it, since a replay may hold it while it waits for that callback.
    fn locked<G, T>(&self, lock: impl FnOnce() -> G, work: impl FnOnce() -> T) -> T {
        struct Restore(usize);

        impl Drop for Restore {
            fn drop(&mut self) {
                LOCKED.set(self.0);
            }
        }

        let address = Arc::as_ptr(&self.shared).addr();
        let _guard = (LOCKED.get() != address && !self.backend().is_calling_back()).then(lock);
        let _restore = Restore(LOCKED.replace(address));
        work()
    }
}
