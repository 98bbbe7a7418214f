//! Idle buffers that the host can map, kept for the next read.

use super::context::Context;

const SMALLEST: u64 = 4096;

/// Enough for a few large reads at once, or many small ones.
const MAX_IDLE_BYTES: u64 = 64 << 20;
const MAX_IDLE_BUFFERS: usize = 64;

#[derive(Default)]
pub(super) struct Downloads {
    /// The longest idle first.
    idle: Vec<wgpu::Buffer>,
}

impl Downloads {
    /// The size of the buffer for a read of `bytes`.
    pub fn size_for(bytes: u64, limit: u64) -> u64 {
        bytes.max(SMALLEST).next_power_of_two().min(limit)
    }

    pub fn take(&mut self, size: u64) -> Option<wgpu::Buffer> {
        let index = self.idle.iter().rposition(|idle| idle.size() == size)?;
        Some(self.idle.remove(index))
    }

    /// `buffer` must be unmapped.
    pub fn put(&mut self, context: &Context, buffer: wgpu::Buffer) {
        self.idle.push(buffer);
        self.shrink_to(context, MAX_IDLE_BYTES);
    }

    pub fn shrink_to(&mut self, context: &Context, bytes: u64) {
        while self.idle.len() > MAX_IDLE_BUFFERS
            || self.idle.iter().map(wgpu::Buffer::size).sum::<u64>() > bytes
        {
            let buffer = self.idle.remove(0);
            context.pool().remove_staging(buffer.size());
            buffer.destroy();
        }
    }
}
