//! Counting on the device what it has run, for a driver that drops work and reports nothing.
//!
//! Metal aborts a command buffer that takes too long or finds no memory, and goes on with the next.
//! wgpu makes one of each pass and each run of transfers, and completes them whatever became of
//! them. So each must count itself: a pass by a last dispatch, and transfers by clearing a word,
//! which the next pass sees.

use super::encode::Steps;
use crate::backend::WORD;

pub(super) struct Tally {
    /// The count, and then a word that is 0 if transfers have run since the last pass.
    pub words: wgpu::Buffer,
    /// The count once all that is encoded has run.
    pub expected: u32,
    step: Steps,
}

impl Tally {
    /// `step` runs `count_pass` on `words`, which holds zeros.
    pub fn new(queue: &wgpu::Queue, words: wgpu::Buffer, step: Steps) -> Self {
        queue.write_buffer(&words, WORD, &1u32.to_le_bytes());
        Self { words, expected: 0, step }
    }

    /// A pass must come next.
    pub fn end_transfers(&mut self, encoder: &mut wgpu::CommandEncoder) {
        encoder.clear_buffer(&self.words, WORD, Some(WORD));
        self.expected = self.expected.wrapping_add(1);
    }

    pub fn end_pass(&mut self, pass: &mut wgpu::ComputePass<'_>) {
        self.step.encode(pass);
        self.expected = self.expected.wrapping_add(1);
    }
}
