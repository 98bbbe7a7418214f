//! The recordings that this thread is making.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::backend::{Call, Command};
use crate::device::Block;
use crate::pool::{Allocation, FastMap};
use crate::{Device, Error};

thread_local! {
    /// The innermost last.
    static DRAFTS: RefCell<Vec<Draft>> = const { RefCell::new(Vec::new()) };
}

/// What was recorded.
pub(crate) struct Steps {
    pub commands: Vec<Command<'static>>,
    /// For each command, the operation that it is part of.
    pub calls: Vec<Option<Arc<Call>>>,
    pub blocks: Vec<Arc<Block>>,
}

struct Draft {
    device: Device,
    /// The operation around the recording, which is no part of it.
    outer_call: Option<Arc<Call>>,
    commands: Vec<Command<'static>>,
    calls: Vec<Option<Arc<Call>>>,
    blocks: FastMap<Allocation, Arc<Block>>,
    /// The blocks that were allocated in the recording, by size. Only these can be reused in it,
    /// since any other holds an input.
    own_blocks: FastMap<u64, Vec<Allocation>>,
}

/// This thread records until it ends or drops.
pub(crate) struct Capture<'a> {
    device: &'a Device,
    depth: usize,
}

impl<'a> Capture<'a> {
    pub fn begin(device: &'a Device) -> Self {
        let (commands, calls, blocks, own_blocks) = Default::default();
        let (device_handle, outer_call) = (device.clone(), Call::current());
        let draft =
            Draft { device: device_handle, outer_call, commands, calls, blocks, own_blocks };
        let depth = DRAFTS.with_borrow(Vec::len);
        DRAFTS.with_borrow_mut(|drafts| drafts.push(draft));
        device.shared.recorders.fetch_add(1, Ordering::Relaxed);
        Self { device, depth }
    }

    pub fn end(self) -> Steps {
        let draft = DRAFTS.with_borrow_mut(Vec::pop).expect("captures end in reverse order");
        let Draft { outer_call, commands, calls, blocks, .. } = draft;
        let calls = Call::copy_all(&calls, outer_call.as_ref(), None);
        Steps { commands, calls, blocks: blocks.into_values().collect() }
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        self.device.shared.recorders.fetch_sub(1, Ordering::Relaxed);
        drop(DRAFTS.with_borrow_mut(|drafts| drafts.split_off(self.depth)));
    }
}

impl Device {
    /// Whether this thread is [recording](Device::record) for this device. A function whose
    /// launches depend on a count that the host keeps should then refuse, since a replay repeats it.
    #[inline]
    pub fn is_recording(&self) -> bool {
        with_draft(self, |_| ()).is_some()
    }

    pub(crate) fn refuse_in_recording(&self, what: &str) -> Result<(), Error> {
        if !self.is_recording() {
            return Ok(());
        }
        let message = format!("{what} cannot be recorded, because nothing runs until a replay");
        Err(Error::invalid_argument("record", message))
    }

    /// Makes another recording's steps part of this thread's.
    pub(crate) fn record_steps(&self, steps: &Steps) -> Result<(), Error> {
        with_draft(self, |draft| {
            draft.commands.extend_from_slice(&steps.commands);
            draft.calls.extend(Call::repeat(&steps.calls));
            draft.keep(&steps.blocks);
        });
        self.backend().check()
    }
}

#[inline]
fn with_draft<T>(device: &Device, action: impl FnOnce(&mut Draft) -> T) -> Option<T> {
    if device.shared.recorders.load(Ordering::Relaxed) == 0 {
        return None;
    }
    // A thread that is ending records nothing.
    let found = DRAFTS.try_with(|drafts| {
        drafts.borrow_mut().iter_mut().rfind(|draft| draft.device == *device).map(action)
    });
    found.ok().flatten()
}

impl Draft {
    fn keep<'b>(&mut self, blocks: impl IntoIterator<Item = &'b Arc<Block>>) {
        for block in blocks {
            self.blocks.entry(block.allocation).or_insert_with(|| block.clone());
        }
    }
}

pub(super) fn add<'b>(
    device: &Device,
    command: Command<'_>,
    blocks: impl IntoIterator<Item = &'b Arc<Block>>,
) -> Result<(), Error> {
    device.backend().validate(&command)?;
    with_draft(device, |draft| {
        draft.commands.push(command.into_owned());
        draft.calls.push(Call::current());
        draft.keep(blocks);
    });
    Ok(())
}

/// A block for `bytes` that this thread's recording made, and that no buffer owns any more.
pub(super) fn spare_block(device: &Device, bytes: u64) -> Option<Arc<Block>> {
    with_draft(device, |draft| {
        let own = draft.own_blocks.get(&bytes)?;
        own.iter().rev().find_map(|allocation| {
            let block = draft.blocks.get_mut(allocation)?;
            Arc::get_mut(block).is_some_and(|block| !block.is_shared()).then(|| block.clone())
        })
    })?
}

impl Block {
    /// Whether this thread is recording, and began after the block was made.
    pub fn predates_recording(&self, device: &Device) -> bool {
        let is_own = |draft: &mut Draft| {
            draft.own_blocks.get(&self.bytes).is_some_and(|own| own.contains(&self.allocation))
        };
        with_draft(device, is_own) == Some(false)
    }
}

pub(super) fn note_new_block(device: &Device, block: &Arc<Block>) {
    with_draft(device, |draft| {
        draft.own_blocks.entry(block.bytes).or_default().push(block.allocation);
        draft.keep([block]);
    });
}
