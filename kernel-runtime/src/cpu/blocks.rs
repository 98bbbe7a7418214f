//! The host memory behind buffers.

use crate::backend::{Allocation, FastMap};
use crate::pool::{Pool, size_class};
use crate::{Error, Limits, MemoryStats};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;

/// Initialised bytes within one block. They stay valid until the block is released.
#[derive(Clone, Copy)]
pub(super) struct Bytes {
    pub start: *mut u8,
    pub len: usize,
}

#[derive(Default)]
pub(super) struct Blocks {
    /// Each has [`ALIGNMENT`] spare bytes, because an aligned allocation would be zeroed by hand
    /// and not by fresh pages.
    blocks: FastMap<Allocation, Vec<u8>>,
    pool: Pool,
    made: u64,
}

impl Blocks {
    pub fn stats(&self) -> MemoryStats {
        self.pool.stats()
    }

    /// A block of at least `bytes`, and whether it is new and so holds zeros.
    pub fn allocate(&mut self, bytes: u64, limits: &Limits) -> Result<(Allocation, bool), Error> {
        let size = size_class(bytes, limits);
        if let Some(allocation) = self.pool.reuse(size) {
            return Ok((allocation, false));
        }
        let surplus = self.pool.make_room(size);
        self.free(surplus);
        let attempt = || bytemuck::try_zeroed_vec(size as usize + ALIGNMENT);
        let block = attempt().or_else(|()| {
            let idle = self.pool.shrink_to(0);
            self.free(idle);
            attempt().map_err(|()| Error::OutOfMemory { bytes })
        })?;
        self.made += 1;
        self.blocks.insert(Allocation(self.made), block);
        self.pool.add_new(size);
        Ok((Allocation(self.made), true))
    }

    pub fn release(&mut self, allocation: Allocation) {
        let size = self.blocks[&allocation].len() - ALIGNMENT;
        self.pool.release(allocation, size as u64);
    }

    pub fn bytes(&mut self, allocation: Allocation, offset: u64, len: usize) -> Bytes {
        let block = self.blocks.get_mut(&allocation).expect("a buffer's block exists");
        assert!(offset + len as u64 <= (block.len() - ALIGNMENT) as u64, "a view is in its block");
        // This makes no reference to the contents, which other threads may be using.
        let start = block.as_mut_ptr();
        let padding = start.addr().wrapping_neg() % ALIGNMENT;
        Bytes { start: start.wrapping_add(padding + offset as usize), len }
    }

    fn free(&mut self, allocations: Vec<Allocation>) {
        for allocation in allocations {
            self.blocks.remove(&allocation);
        }
    }
}
