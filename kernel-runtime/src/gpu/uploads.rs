//! The chunks of memory through which the host's data reaches the device.
//!
//! A queue write would allocate staging each time. These are mapped again after their batch.

use std::collections::VecDeque;
use std::sync::Arc;

use wgpu::BufferUsages;

use super::context::Context;
use super::encode::Transfer;
use super::waiter;
use crate::Error;

/// The room for one batch's launch parameters.
pub(super) const RECORD_BYTES: u64 = 256 << 10;

const CHUNK_BYTES: u64 = 2 * RECORD_BYTES;

/// With the limit on batches in flight, this bounds the number of chunks.
const MAX_CHUNKS_IN_A_BATCH: usize = 16;

struct Chunk {
    buffer: wgpu::Buffer,
    /// The callback of its mapping holds the other handle. A panic in another may drop it uncalled.
    mapping: Arc<()>,
}

pub(super) struct Uploads {
    /// Those of this batch. The first begins with room for its records.
    open: Vec<Chunk>,
    /// Bytes of the last open chunk that are taken.
    used: u64,
    /// The others, from the longest submitted.
    waiting: VecDeque<Chunk>,
}

impl Uploads {
    /// There is always a chunk, so an upload can wait for it when memory runs out.
    pub fn new(context: &Context) -> Result<Self, Error> {
        Ok(Self { open: Vec::new(), used: 0, waiting: [Chunk::new(context)?].into() })
    }

    pub fn is_full(&self) -> bool {
        self.open.len() >= MAX_CHUNKS_IN_A_BATCH && self.used == CHUNK_BYTES
    }

    /// Stages the first words of `data`. Returns their copy, and the rest.
    pub fn stage<'a>(
        &mut self,
        context: &Context,
        data: &'a [u8],
        (to, to_offset): (&wgpu::Buffer, u64),
    ) -> Result<(Transfer, &'a [u8]), Error> {
        if self.open.is_empty() || self.used == CHUNK_BYTES {
            self.open_chunk(context)?;
        }
        let (data, rest) = data.split_at(data.len().min((CHUNK_BYTES - self.used) as usize));
        let copy = self.open[self.open.len() - 1].stage(context, self.used, data, to, to_offset)?;
        self.used = (self.used + data.len() as u64).next_multiple_of(wgpu::MAP_ALIGNMENT);
        Ok((copy, rest))
    }

    pub fn stage_records(
        &mut self,
        context: &Context,
        data: &[u8],
        to: &wgpu::Buffer,
    ) -> Result<Option<Transfer>, Error> {
        if data.is_empty() {
            return Ok(None);
        }
        if self.open.is_empty() {
            self.open_chunk(context)?;
        }
        self.open[0].stage(context, 0, data, to, 0).map(Some)
    }

    /// Before the batch is submitted.
    pub fn unmap(&self, context: &Context) {
        if !context.in_browser {
            self.open.iter().for_each(|chunk| chunk.buffer.unmap());
        }
    }

    /// After the batch is submitted.
    pub fn recall(&mut self, context: &Context) {
        for chunk in self.open.drain(..) {
            if !context.in_browser {
                let mapping = chunk.mapping.clone();
                // If it fails, the next write finds the device lost.
                chunk.buffer.map_async(wgpu::MapMode::Write, .., move |_| drop(mapping));
            }
            self.waiting.push_back(chunk);
        }
    }

    /// Frees all but one of the chunks that are not in use.
    pub fn trim(&mut self, context: &Context) {
        while self.waiting.len() > 1
            && let Some(chunk) = self.take_writable()
        {
            context.pool().remove_staging(CHUNK_BYTES);
            chunk.buffer.destroy();
        }
    }

    fn open_chunk(&mut self, context: &Context) -> Result<(), Error> {
        let chunk = match self.take_writable() {
            Some(chunk) => chunk,
            None => Chunk::new(context).or_else(|error| {
                waiter::block_under_lock(context, None);
                self.take_writable().ok_or(error)
            })?,
        };
        self.used = if self.open.is_empty() { RECORD_BYTES } else { 0 };
        self.open.push(chunk);
        Ok(())
    }

    fn take_writable(&mut self) -> Option<Chunk> {
        self.waiting.pop_front_if(|chunk| Arc::get_mut(&mut chunk.mapping).is_some())
    }
}

impl Chunk {
    fn new(context: &Context) -> Result<Self, Error> {
        // A browser has staging of its own, and would map these only between its events.
        let source =
            if context.in_browser { BufferUsages::COPY_DST } else { BufferUsages::MAP_WRITE };
        let buffer =
            context.create_buffer("upload", CHUNK_BYTES, source | BufferUsages::COPY_SRC)?;
        context.pool().add_staging(CHUNK_BYTES);
        Ok(Self { buffer, mapping: Arc::default() })
    }

    fn stage(
        &self,
        context: &Context,
        offset: u64,
        data: &[u8],
        to: &wgpu::Buffer,
        to_offset: u64,
    ) -> Result<Transfer, Error> {
        let bytes = data.len() as u64;
        if context.in_browser {
            context.commit("writing", || context.queue.write_buffer(&self.buffer, offset, data))?;
        } else {
            let _access = context.begin_mapped_access();
            let view = self.buffer.get_mapped_range_mut(offset..offset + bytes);
            view.map_err(|error| context.faults.lose(error.to_string()))?.copy_from_slice(data);
        }
        let (from, to) = (self.buffer.clone(), to.clone());
        Ok(Transfer::Copy { from, from_offset: offset, to, to_offset, bytes })
    }
}
