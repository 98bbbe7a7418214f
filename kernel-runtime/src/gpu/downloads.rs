//! Idle buffers that the host can map, kept for the next read.

const SMALLEST: u64 = 4096;

/// Enough for a few large reads at once, or many small ones.
const MAX_IDLE_BYTES: u64 = 64 << 20;
const MAX_IDLE_BUFFERS: usize = 32;

#[derive(Default)]
pub(super) struct Staging {
    /// The longest idle first.
    idle: Vec<wgpu::Buffer>,
}

impl Staging {
    /// The size of the buffer for a read of `bytes`.
    pub fn size_for(bytes: u64, limit: u64) -> u64 {
        bytes.max(SMALLEST).next_power_of_two().min(limit)
    }

    pub fn take(&mut self, size: u64) -> Option<wgpu::Buffer> {
        let index = self.idle.iter().rposition(|idle| idle.size() == size)?;
        Some(self.idle.remove(index))
    }

    /// `buffer` must be unmapped.
    pub fn put(&mut self, buffer: wgpu::Buffer) {
        self.idle.push(buffer);
        while self.idle.len() > MAX_IDLE_BUFFERS
            || self.idle.iter().map(wgpu::Buffer::size).sum::<u64>() > MAX_IDLE_BYTES
        {
            self.idle.remove(0).destroy();
        }
    }
}
