//! The wgpu buffer behind an allocation.

pub(super) struct Block {
    pub buffer: wgpu::Buffer,
    /// The number of the last batch with a command that uses it.
    pub last_batch: Option<u64>,
    /// Whether the program has a handle to it too.
    pub is_shared: bool,
}

impl Block {
    pub fn new(buffer: wgpu::Buffer) -> Self {
        Self { buffer, last_batch: None, is_shared: false }
    }
}
