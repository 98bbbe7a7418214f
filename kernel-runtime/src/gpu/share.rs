//! Blocks and launches that the program's own wgpu calls use too.

use wgpu::BufferUsages;

use super::Gpu;
use super::allocate::BLOCK_USAGE;
use super::batch::List;
use super::binder::RECORD_USAGE;
use super::block::Block;
use super::context::Context;
use super::encode::{Steps, Transfer};
use super::faults::Activity;
use super::split::split;
use crate::Error;
use crate::backend::{Launch, Span, WORD};
use crate::kernel::{HEADER_WORDS, RECORD_STEP};
use crate::pool::Allocation;

const SHARED_USAGE: BufferUsages = BLOCK_USAGE
    .union(BufferUsages::UNIFORM)
    .union(BufferUsages::VERTEX)
    .union(BufferUsages::INDEX)
    .union(BufferUsages::INDIRECT);

impl Gpu {
    pub fn handles(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.context.device, &self.context.queue)
    }

    pub fn adopt_buffer(&self, buffer: wgpu::Buffer) -> Result<Allocation, Error> {
        let invalid = |message| Error::invalid_argument("from_wgpu", message);
        if !buffer.usage().contains(BufferUsages::STORAGE) {
            return Err(invalid(format!(
                "the buffer needs STORAGE usage, but has {:?}",
                buffer.usage()
            )));
        }
        // A submission that fails later would take other work with it, so this one tries first.
        let Context { device, queue, .. } = &self.context;
        let trial = self.context.attempt(Activity::Other("adopting a buffer"), || {
            let mut encoder = device.create_command_encoder(&Default::default());
            let state = wgpu::BufferUses::STORAGE_READ_ONLY;
            let transition = wgpu::BufferTransition { buffer: &buffer, state };
            encoder.transition_resources([transition].into_iter(), std::iter::empty());
            queue.submit([encoder.finish()]);
        });
        if let Err(Error::Driver { message, .. }) = trial {
            return Err(invalid(format!("wgpu refuses the buffer: {message}")));
        }
        self.record(|state, context| {
            let allocation = context.pool().new_name();
            state.binder.blocks.insert(allocation, Block { is_shared: true, ..Block::new(buffer) });
            Ok(allocation)
        })
    }

    /// Moves a block's first `bytes` to a buffer of that size, unless it is shared already.
    ///
    /// A pooled block would show the wrong length, and what its earlier owners left past the end.
    pub fn share_buffer(&self, allocation: Allocation, bytes: u64) -> Result<wgpu::Buffer, Error> {
        self.record(|state, context| {
            let old = &state.binder.blocks[&allocation];
            let from = old.buffer.clone();
            if old.is_shared {
                return Ok(from);
            }
            let to = state.create_within_budget(context, "shared", bytes, SHARED_USAGE)?;
            let copy = Transfer::Copy { from, from_offset: 0, to: to.clone(), to_offset: 0, bytes };
            state.push_transfer(copy, &[allocation]);
            let last_batch = Some(state.batch.number);
            let new = Block { buffer: to.clone(), last_batch, is_shared: true };
            let (blocks, renamed) =
                (&mut state.binder.blocks, context.pool().replace(allocation, bytes));
            let old = blocks.insert(allocation, new);
            blocks.extend(old.map(|old| (renamed, old)));
            let is_kept = context.pool().release(renamed);
            context.abandon((!is_kept).then_some(renamed));
            state.binder.moves += 1;
            state.binder.bind_groups.retain(|other| other != allocation);
            state.flush_if_full(context)?;
            Ok(to)
        })
    }

    pub fn empty_buffer(&self) -> Result<wgpu::Buffer, Error> {
        self.context.create_buffer("shared", 0, SHARED_USAGE)
    }

    /// The launch's dispatches, with records of their own that never change.
    pub fn bind(&self, launch: &Launch<'_>) -> Result<Steps, Error> {
        let launch = &Launch { is_guest: true, ..launch.clone() };
        self.record_with(launch, |state, context| {
            let pieces = || split(launch.group_count, context.info.limits.max_groups_per_dispatch);
            let given = HEADER_WORDS + 2 * launch.buffers.len() + launch.parameters.len();
            let words = given.max(launch.kernel.record_words());
            let record_bytes = (words as u64 * WORD).next_multiple_of(RECORD_STEP);
            // Each dispatch that sizes an indirect one has a short record, and sizes 64 words.
            let sizing_bytes = if launch.indirect.is_some() { record_bytes } else { 0 };
            let bytes = pieces().count() as u64 * (record_bytes + sizing_bytes);
            let records =
                state.create_buffer(context, launch.kernel.name(), bytes, RECORD_USAGE)?;
            let name = state.binder.add_unpooled(context, records);

            let mut list = List::new(context, name, false);
            let pushed =
                pieces().try_for_each(|piece| state.binder.push(context, &mut list, launch, piece));
            let written = pushed.and_then(|()| {
                let to = Span {
                    allocation: name,
                    offset: 0,
                    bytes: list.data.len() as u64,
                    element_size: 1,
                };
                state.write(context, to, &list.data)
            });
            state.binder.blocks.remove(&name);
            written.map(|()| list.into_steps())
        })
    }
}
