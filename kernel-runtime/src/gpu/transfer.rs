//! Writes, fills and copies at any byte offset, in order with the launches around them.
//!
//! wgpu moves whole words. Kernels do the rest.

use wgpu::BufferUsages;

use super::context::Context;
use super::encode::{Entry, Transfer};
use super::helpers::{copy_bytes, repeat_words, set_bits};
use super::state::State;
use crate::backend::{Command, Launch, Span, WORD};
use crate::kernel::KernelRef;
use crate::pool::Allocation;
use crate::{Error, Kernel};

/// Writes up to this size travel with the launch parameters.
const MAX_INLINE_BYTES: usize = 4096;

/// In the bound on a batch's work, a transfer counts as a kernel that moves vectors.
const BYTES_PER_INVOCATION: u64 = 16;

impl State {
    /// The block's buffer, unless it was adopted without a usage that `operation` needs.
    pub fn usable(
        &self,
        allocation: Allocation,
        usage: BufferUsages,
        operation: &str,
    ) -> Result<&wgpu::Buffer, Error> {
        let buffer = &self.binder.blocks[&allocation].buffer;
        if buffer.usage().contains(usage) {
            return Ok(buffer);
        }
        let message = format!(
            "the wgpu buffer needs {usage:?} among its usages, but has {:?}",
            buffer.usage()
        );
        Err(Error::invalid_argument(operation, message))
    }

    pub fn check_transfer(&self, command: &Command<'_>) -> Result<(), Error> {
        let target = |to: &Span, name| self.usable(to.allocation, BufferUsages::COPY_DST, name);
        match command {
            Command::Launch(_) => Ok(()),
            Command::Write { to, .. } => target(to, "write").map(drop),
            Command::Fill { to, .. } => target(to, "fill").map(drop),
            Command::Copy { from, to } => {
                const NAME: &str = "copy_from";
                if self.usable(from.allocation, BufferUsages::COPY_SRC, NAME)? == target(to, NAME)?
                {
                    let message = "the source and the target are the same wgpu buffer";
                    return Err(Error::invalid_argument(NAME, message));
                }
                Ok(())
            }
        }
    }

    pub fn write(&mut self, context: &Context, to: Span, data: &[u8]) -> Result<(), Error> {
        let [head, body, tail] = by_words(Span { bytes: data.len() as u64, ..to });
        let part = |span: Span| &data[(span.offset - to.offset) as usize..][..span.bytes as usize];
        self.write_words(context, body, part(body))?;
        self.write_edge(context, head, part(head))?;
        if tail.bytes > 0 && to.end() == tail.offset + WORD {
            let mut word = [0; WORD as usize];
            word[..tail.bytes as usize].copy_from_slice(part(tail));
            return self.write_words(context, tail, &word);
        }
        self.write_edge(context, tail, part(tail))
    }

    fn write_words(&mut self, context: &Context, to: Span, mut words: &[u8]) -> Result<(), Error> {
        let (target, mut to_offset) = (self.buffer(to), to.offset);
        let is_inline = words.len() <= MAX_INLINE_BYTES;
        while !words.is_empty() {
            self.flush_if_full(context)?;
            let (copy, rest) = if is_inline {
                let data = &mut self.batch.list.data;
                let (from_offset, bytes) = (data.len() as u64, words.len() as u64);
                data.extend_from_slice(words);
                let (from, to) = (self.batch.records.clone(), target.clone());
                (Transfer::Copy { from, from_offset, to, to_offset, bytes }, &[][..])
            } else {
                self.stage(context, words, (&target, to_offset))?
            };
            self.push_transfer(copy, &[to.allocation]);
            to_offset += (words.len() - rest.len()) as u64;
            words = rest;
        }
        Ok(())
    }

    fn stage<'a>(
        &mut self,
        context: &Context,
        words: &'a [u8],
        to: (&wgpu::Buffer, u64),
    ) -> Result<(Transfer, &'a [u8]), Error> {
        match self.batch.uploads.stage(context, words, to) {
            // This batch has all the chunks, and they come back only after it.
            Err(Error::OutOfMemory { .. }) => {
                self.flush(context)?;
                self.batch.uploads.stage(context, words, to)
            }
            result => result,
        }
    }

    /// Writes part of one word.
    fn write_edge(&mut self, context: &Context, to: Span, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            return Ok(());
        }
        let skip = (to.offset % WORD) as usize;
        let (mut mask, mut bits) = ([0; 4], [0; 4]);
        mask[skip..][..bytes.len()].fill(0xff);
        bits[skip..][..bytes.len()].copy_from_slice(bytes);
        let parameters = [mask, bits].map(u32::from_le_bytes);
        self.run_helper(context, set_bits::KERNEL, &[to], &parameters)
    }

    pub fn fill(&mut self, context: &Context, to: Span, element: &[u8]) -> Result<(), Error> {
        let pattern = |span: Span| {
            let phase = (span.offset - to.offset) % element.len() as u64;
            let bytes = element.iter().cycle().skip(phase as usize);
            Vec::from_iter(bytes.take(span.bytes as usize).copied())
        };
        let [head, body, tail] = by_words(to);
        if body.bytes > 0 && element.iter().all(|&byte| byte == 0) {
            self.flush_if_full(context)?;
            let (buffer, offset, bytes) = (self.buffer(to), body.offset, body.bytes);
            self.push_transfer(Transfer::Clear { buffer, offset, bytes }, &[to.allocation]);
        } else {
            // The fewest words that hold whole elements.
            let period = (element.len() >> element.len().trailing_zeros().min(2)) as u64;
            for piece in pieces(context, body) {
                let first = piece.part(0, period * WORD);
                self.write_words(context, first, &pattern(first))?;
                if piece.bytes > first.bytes {
                    self.run_helper(context, repeat_words::KERNEL, &[piece], &[period as u32])?;
                }
            }
        }
        self.write_edge(context, head, &pattern(head))?;
        self.write_edge(context, tail, &pattern(tail))
    }

    pub fn copy(&mut self, context: &Context, from: Span, to: Span) -> Result<(), Error> {
        let source = |part: Span| from.part(part.offset - to.offset, part.bytes);
        let mut ragged = vec![to];
        if let [head, body, tail] = by_words(to)
            && body.bytes > 0
            && source(body).offset.is_multiple_of(WORD)
        {
            let copy = Transfer::Copy {
                from: self.buffer(from),
                from_offset: source(body).offset,
                to: self.buffer(to),
                to_offset: body.offset,
                bytes: body.bytes,
            };
            self.flush_if_full(context)?;
            self.push_transfer(copy, &[from.allocation, to.allocation]);
            ragged = vec![head, tail];
        }
        for to in ragged.into_iter().flat_map(|part| pieces(context, part)) {
            let from = source(to);
            let parameters = [from.offset % WORD, to.offset % WORD, to.bytes].map(|n| n as u32);
            self.run_helper(context, copy_bytes::KERNEL, &[from, to], &parameters)?;
        }
        Ok(())
    }

    /// Runs a kernel on the words that the spans touch, with an invocation for each of the last's.
    fn run_helper(
        &mut self,
        context: &Context,
        kernel: &'static Kernel,
        spans: &[Span],
        parameters: &[u32],
    ) -> Result<(), Error> {
        let buffers = Vec::from_iter(spans.iter().map(|span| {
            let offset = span.offset - span.offset % WORD;
            let bytes = span.end().next_multiple_of(WORD) - offset;
            Span { offset, bytes, element_size: WORD, ..*span }
        }));
        let words = buffers.last().map_or(0, |span| span.bytes / WORD);
        let groups = [words.div_ceil(kernel.workgroup_invocations()) as u32, 1, 1];
        self.launch(
            context,
            &Launch::direct(KernelRef::Static(kernel), groups, &buffers, parameters),
        )
    }

    /// Puts a transfer ahead of the compute pass, where that changes nothing.
    pub fn push_transfer(&mut self, transfer: Transfer, uses: &[Allocation]) {
        if let Transfer::Clear { bytes, .. } | Transfer::Copy { bytes, .. } = transfer {
            self.batch.list.invocations += bytes / BYTES_PER_INVOCATION;
        }
        let mut is_in_order = self.stopwatch.is_some();
        for allocation in uses {
            // Another block may be the same wgpu buffer as a shared one.
            is_in_order |= self.touch(*allocation) | self.binder.blocks[allocation].is_shared;
        }
        if is_in_order {
            self.batch.list.push(Entry::Transfer(transfer));
        } else {
            self.batch.early.push(transfer);
        }
    }

    fn buffer(&self, span: Span) -> wgpu::Buffer {
        self.binder.blocks[&span.allocation].buffer.clone()
    }
}

/// The bytes before the first whole word, the whole words, and the bytes after them.
fn by_words(span: Span) -> [Span; 3] {
    let head = span.part(0, span.offset.next_multiple_of(WORD) - span.offset);
    let body = span.part(head.bytes, (span.bytes - head.bytes) / WORD * WORD);
    [head, body, span.part(head.bytes + body.bytes, WORD)]
}

/// Parts that a kernel can bind, wherever they start.
fn pieces(context: &Context, span: Span) -> impl Iterator<Item = Span> + use<> {
    let step = (context.info.limits.max_binding_bytes / 2).min(1 << 30).next_multiple_of(WORD);
    (0..span.bytes).step_by(step.max(WORD) as usize).map(move |skip| span.part(skip, step))
}
