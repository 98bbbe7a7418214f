//! The host memory behind buffers.

use crate::backend::{Contents, Span};
use crate::bytes::Bytes;
use crate::pool::{Allocation, FastMap, Pool, size_class};
use crate::{Error, Limits, MemoryStats};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;

/// WebAssembly's memory does run out, and then the next small allocation would be a trap. So a block
/// must leave room for those, and for a kernel's stack.
fn try_allocate(bytes: usize) -> Result<Vec<u8>, ()> {
    let block = bytemuck::try_zeroed_vec(bytes)?;
    if cfg!(target_arch = "wasm32") {
        let mut headroom = Vec::<u8>::new();
        headroom.try_reserve_exact(16 << 20).map_err(drop)?;
        std::hint::black_box(headroom);
    }
    Ok(block)
}

#[derive(Default)]
pub(super) struct Blocks {
    /// Each has [`ALIGNMENT`] spare bytes, because an aligned allocation would be zeroed by hand
    /// and not by fresh pages.
    blocks: FastMap<Allocation, Vec<u8>>,
    pool: Pool,
}

impl Blocks {
    pub fn stats(&self) -> MemoryStats {
        self.pool.stats()
    }

    pub fn allocate(
        &mut self,
        bytes: u64,
        limits: &Limits,
    ) -> Result<(Allocation, Contents), Error> {
        let size = size_class(bytes, limits);
        if let Some(allocation) = self.pool.reuse(size) {
            return Ok((allocation, Contents::Stale));
        }
        let surplus = self.pool.make_room(size)?;
        self.free(surplus);
        let attempt = || try_allocate(size as usize + ALIGNMENT);
        let block = attempt().or_else(|()| {
            self.trim();
            attempt().map_err(|()| Error::out_of_host_memory(size))
        })?;
        let allocation = self.pool.add_new(size);
        self.blocks.insert(allocation, block);
        Ok((allocation, Contents::Zeros))
    }

    pub fn release(&mut self, allocation: Allocation) {
        if !self.pool.release(allocation) {
            self.blocks.remove(&allocation);
        }
    }

    pub fn set_budget(&mut self, bytes: Option<u64>) {
        let surplus = self.pool.set_budget(bytes);
        self.free(surplus);
    }

    pub fn trim(&mut self) {
        let idle = self.pool.shrink_to(0);
        self.free(idle);
    }

    /// The span must not be empty.
    pub fn bytes(&mut self, Span { allocation, offset, bytes, .. }: Span) -> Bytes {
        let block = self.blocks.get_mut(&allocation).expect("a buffer's block exists");
        assert!(offset + bytes <= (block.len() - ALIGNMENT) as u64, "a view is in its block");
        // This makes no reference to the contents, which other threads may be using.
        let start = block.as_mut_ptr();
        let padding = start.addr().wrapping_neg() % ALIGNMENT;
        Bytes { start: start.wrapping_add(padding + offset as usize), len: bytes as usize }
    }

    fn free(&mut self, allocations: Vec<Allocation>) {
        for allocation in allocations {
            self.blocks.remove(&allocation);
        }
    }
}
