//! Writing host data at any byte offset, in order with the launches around it.

use super::WORD;
use super::batch::Transfer;
use super::context::Context;
use super::launch::Span;
use super::state::State;
use crate::backend::Allocation;
use crate::kernel::{BufferSlot, KernelParts, kernel};
use crate::{Error, Features, Kernel};

/// Writes up to this size travel with the launch parameters, and need no staging or flush.
const MAX_INLINE_BYTES: usize = 4096;

static MASKED_WRITE: Kernel = kernel(KernelParts {
    name: "masked_write",
    wgsl: include_str!("masked_write.wgsl"),
    native_f16_wgsl: None,
    has_cpu_code: false,
    workgroup_size: [1; 3],
    shared_bytes: 0,
    features: Features::NONE,
    buffers: &[BufferSlot { name: "words", writable: true }],
    parameter_words: 2,
});

impl State {
    pub fn write(
        &mut self,
        context: &Context,
        target: Allocation,
        offset: u64,
        data: &[u8],
    ) -> Result<(), Error> {
        let to_boundary = (offset.next_multiple_of(WORD) - offset) as usize;
        let (head, rest) = data.split_at(to_boundary.min(data.len()));
        let (body, tail) = rest.split_at(rest.len() - rest.len() % WORD as usize);
        let body_offset = offset + head.len() as u64;
        // The body goes first: after an edge it would need a flush.
        self.write_words(context, target, body_offset, body)?;
        self.write_edge(context, target, offset, head)?;
        self.write_edge(context, target, body_offset + body.len() as u64, tail)
    }

    fn write_words(
        &mut self,
        context: &Context,
        target: Allocation,
        offset: u64,
        words: &[u8],
    ) -> Result<(), Error> {
        if words.is_empty() {
            return Ok(());
        }
        let block = &self.blocks[&target];
        let (buffer, bytes) = (block.buffer.clone(), words.len() as u64);
        if words.len() <= MAX_INLINE_BYTES {
            let copy = Transfer::Copy {
                from: self.batch.uniforms().clone(),
                from_offset: self.batch.push_uniforms(words).into(),
                to: buffer,
                to_offset: offset,
                bytes,
            };
            return self.transfer(context, target, copy);
        }
        // A queue write runs before every command that is not submitted yet.
        if block.last_batch == Some(self.batch.number()) {
            self.flush(context)?;
        }
        context.commit("writing to a buffer", || {
            context.queue.write_buffer(&buffer, offset, words);
        })?;
        self.batch.count_queue_write(bytes);
        self.flush_if_full(context)
    }

    /// Writes part of one word. Copies cannot, so a shader does.
    fn write_edge(
        &mut self,
        context: &Context,
        target: Allocation,
        offset: u64,
        bytes: &[u8],
    ) -> Result<(), Error> {
        if bytes.is_empty() {
            return Ok(());
        }
        let skip = (offset % WORD) as usize;
        let (mut mask, mut bits) = ([0; 4], [0; 4]);
        mask[skip..][..bytes.len()].fill(0xff);
        bits[skip..][..bytes.len()].copy_from_slice(bytes);
        // Past the end of the buffer there are no neighbours to keep.
        if skip == 0 && offset + bytes.len() as u64 == self.blocks[&target].used {
            return self.write_words(context, target, offset, &bits);
        }
        let word = Span {
            allocation: Some(target),
            offset: offset - skip as u64,
            bytes: WORD,
            element_size: WORD,
        };
        let parameters = [mask, bits].map(u32::from_le_bytes);
        self.dispatch(context, &MASKED_WRITE, [1; 3], [word], &parameters)
    }
}
