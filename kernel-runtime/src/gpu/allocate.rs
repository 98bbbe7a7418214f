//! Blocks of device memory, each a whole wgpu buffer.
//!
//! wgpu tracks hazards for whole buffers, and cannot bind one as both input and output, so parts
//! of an arena would not do. A released block can be handed out at once, because whatever its
//! next owner does is ordered after the work that is already queued.

use wgpu::BufferUsages;

use super::batch::Transfer;
use super::context::Context;
use super::state::State;
use super::{WORD, waiter};
use crate::Error;
use crate::backend::{Allocation, Contents};
use crate::pool::size_class;

pub(super) struct Block {
    pub buffer: wgpu::Buffer,
    pub size: u64,
    /// How many bytes its present owner asked for.
    pub used: u64,
    /// The number of the last batch with a command that uses it.
    pub last_batch: Option<u64>,
}

/// Names a zeroed block that is bound in place of an empty view, since no binding can be empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Placeholder {
    /// Read-only slots can share a block, but a writable one needs its own.
    pub writable_slot: Option<usize>,
    pub size: u64,
}

impl State {
    pub fn allocate(
        &mut self,
        context: &Context,
        bytes: u64,
        contents: Contents,
    ) -> Result<Allocation, Error> {
        let size = size_class(bytes, &context.info.limits);
        let Some(allocation) = self.pool.reuse(size) else {
            let surplus = self.pool.make_room(size);
            self.free(context, &surplus)?;
            // wgpu zeroes new buffers itself.
            let allocation = self.create_block(context, size, bytes)?;
            self.pool.add_new(size);
            return Ok(allocation);
        };
        let block = self.blocks.get_mut(&allocation);
        let block = block.expect("the pool holds only blocks that exist");
        block.used = bytes;
        if contents == Contents::Zeros {
            let clear = Transfer::Clear {
                buffer: block.buffer.clone(),
                bytes: bytes.next_multiple_of(WORD),
            };
            self.transfer(context, allocation, clear).inspect_err(|_| self.release(allocation))?;
        }
        Ok(allocation)
    }

    pub fn release(&mut self, allocation: Allocation) {
        self.pool.release(allocation, self.blocks[&allocation].size);
    }

    pub fn placeholder(
        &mut self,
        context: &Context,
        key: Placeholder,
    ) -> Result<Allocation, Error> {
        if let Some(&allocation) = self.placeholders.get(&key) {
            return Ok(allocation);
        }
        let allocation = self.create_block(context, key.size, key.size)?;
        self.placeholders.insert(key, allocation);
        Ok(allocation)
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
                let idle = self.pool.shrink_to(0);
                self.free(context, &idle)?;
                // The driver gets the memory back only when the work that uses it is done.
                waiter::block_until(context, None);
                context.create_buffer(label, size, usage)
            }
            result => result,
        }
    }

    fn create_block(
        &mut self,
        context: &Context,
        size: u64,
        used: u64,
    ) -> Result<Allocation, Error> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let block = Block {
            buffer: self.create_buffer(context, "pooled block", size, usage)?,
            size,
            used,
            last_batch: None,
        };
        let allocation = Allocation(self.blocks_made);
        self.blocks_made += 1;
        self.blocks.insert(allocation, block);
        Ok(allocation)
    }

    fn free(&mut self, context: &Context, allocations: &[Allocation]) -> Result<(), Error> {
        if allocations.is_empty() {
            return Ok(());
        }
        // A destroyed buffer may finish submitted work, but may not be in a new submission.
        self.flush(context)?;
        for block in allocations.iter().filter_map(|id| self.blocks.remove(id)) {
            // Merely dropping it would leave the memory to a browser's garbage collector.
            block.buffer.destroy();
        }
        self.bind_groups.forget_freed(&self.blocks);
        Ok(())
    }
}
