//! The recordings that this thread is making.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Recording;
use crate::backend::Command;
use crate::memory::Block;
use crate::pool::{Allocation, FastMap};
use crate::profile::Call;
use crate::{Device, Error};

thread_local! {
    /// The innermost last.
    static DRAFTS: RefCell<Vec<Draft>> = const { RefCell::new(Vec::new()) };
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
pub(super) struct Capture<'a> {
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

    pub fn end(self) -> Recording {
        let draft = DRAFTS.with_borrow_mut(Vec::pop).expect("captures end in reverse order");
        let Draft { device, outer_call, commands, calls, blocks, .. } = draft;
        let calls = Call::copy_all(&calls, outer_call.as_ref(), None);
        let (blocks, cache) = (blocks.into_values().collect(), Default::default());
        Recording { device, commands, calls, blocks, cache }
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        self.device.shared.recorders.fetch_sub(1, Ordering::Relaxed);
        drop(DRAFTS.with_borrow_mut(|drafts| drafts.split_off(self.depth)));
    }
}

impl Device {
    /// Whether this thread is recording for this device.
    #[inline]
    pub(crate) fn is_recording(&self) -> bool {
        with_draft(self, |_| ()).is_some()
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

pub(crate) fn add<'b>(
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

pub(super) fn add_recording(recording: &Recording) -> Result<(), Error> {
    with_draft(&recording.device, |draft| {
        draft.commands.extend_from_slice(&recording.commands);
        draft.calls.extend(Call::repeat(&recording.calls));
        draft.keep(&recording.blocks);
    });
    recording.device.backend().check()
}

/// A block for `bytes` that this thread's recording made, and that no buffer owns any more.
pub(crate) fn spare_block(device: &Device, bytes: u64) -> Option<Arc<Block>> {
    with_draft(device, |draft| {
        let own = draft.own_blocks.get(&bytes)?;
        own.iter().rev().find_map(|allocation| {
            let block = draft.blocks.get_mut(allocation)?;
            Arc::get_mut(block).is_some_and(|block| !block.is_shared()).then(|| block.clone())
        })
    })?
}

pub(crate) fn note_new_block(device: &Device, block: &Arc<Block>) {
    with_draft(device, |draft| {
        draft.own_blocks.entry(block.bytes).or_default().push(block.allocation);
        draft.keep([block]);
    });
}
