//! Blocks of device memory, each a whole wgpu buffer.
//!
//! wgpu tracks hazards for whole buffers, and cannot bind one as both input and output, so parts
//! of an arena would not do. A released block can be handed out at once, because whatever its
//! next owner does is ordered after the work that is already queued.

use wgpu::BufferUsages;

use super::block::Block;
use super::context::Context;
use super::state::State;
use super::waiter;
use crate::Error;
use crate::pool::Allocation;

pub(super) const BLOCK_USAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

impl State {
    pub fn allocate(&mut self, context: &Context, size: u64) -> Result<Allocation, Error> {
        let buffer = self.create_within_budget(context, "pooled block", size, BLOCK_USAGE)?;
        let allocation = context.pool().add_new(size);
        self.binder.blocks.insert(allocation, Block::new(buffer));
        Ok(allocation)
    }

    pub fn create_within_budget(
        &mut self,
        context: &Context,
        label: &str,
        size: u64,
        usage: BufferUsages,
    ) -> Result<wgpu::Buffer, Error> {
        let surplus = context.pool().make_room(size)?;
        context.abandon(surplus);
        self.collect(context)?;
        self.create_buffer(context, label, size, usage)
    }

    /// Makes a wgpu buffer. If memory runs out, empties the pool and tries once more.
    pub fn create_buffer(
        &mut self,
        context: &Context,
        label: &str,
        size: u64,
        usage: BufferUsages,
    ) -> Result<wgpu::Buffer, Error> {
        match context.create_buffer(label, size, usage) {
            Err(Error::OutOfMemory { .. }) => {
                self.flush_if_any(context)?;
                // The driver gets memory back only when the work that uses it is done.
                waiter::block_under_lock(context, None);
                self.trim(context)?;
                context.create_buffer(label, size, usage)
            }
            result => result,
        }
    }

    pub fn trim(&mut self, context: &Context) -> Result<(), Error> {
        let idle = context.pool().shrink_to(0);
        context.abandon(idle);
        self.collect(context)?;
        // wgpu frees memory, and maps the staging of finished batches, only in a poll.
        waiter::poll_under_lock(context);
        self.binder.pipelines.forget_dropped();
        self.downloads.shrink_to(context, 0);
        context.drop_discarded();
        self.batch.uploads.trim(context);
        Ok(())
    }

    /// Lets go of the abandoned blocks.
    pub fn collect(&mut self, context: &Context) -> Result<(), Error> {
        let abandoned = context.take_abandoned();
        let is_queued = abandoned.iter().any(|&allocation| self.is_queued(allocation));
        // A destroyed buffer may finish submitted work, but may not be in a new submission.
        let flushed = if is_queued { self.flush(context).map(drop) } else { Ok(()) };
        self.forget(abandoned);
        flushed
    }

    /// The batch must not use these blocks.
    pub fn forget(&mut self, allocations: Vec<Allocation>) {
        if allocations.is_empty() {
            return;
        }
        for block in allocations.iter().filter_map(|id| self.binder.blocks.remove(id)) {
            // Merely dropping it would leave the memory to a browser's garbage collector.
            if !block.is_shared {
                block.buffer.destroy();
            }
        }
        self.binder.bind_groups.retain(|allocation| self.binder.blocks.contains_key(&allocation));
    }

    fn is_queued(&self, allocation: Allocation) -> bool {
        let block = self.binder.blocks.get(&allocation);
        block.is_some_and(|block| block.last_batch == Some(self.batch.number))
    }
}
