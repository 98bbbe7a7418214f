//! Copying bytes back to the host.

use futures_channel::oneshot;
use wgpu::BufferUsages;

use super::Gpu;
use super::context::Context;
use super::downloads::Downloads;
use super::encode::{Entry, Transfer};
use super::faults::Activity;
use super::receipt::Receipt;
use super::state::State;
use crate::Error;
use crate::backend::{Label, Span, TRANSFER_PIECE, WORD, Wait};

/// A staging buffer in use. If its read fails or is cancelled, it is never reused.
struct Lease<'a> {
    context: &'a Context,
    /// Until it is returned.
    buffer: Option<wgpu::Buffer>,
    /// The batch that fills it.
    batch: u64,
    /// What must stand before the data.
    receipt: Receipt,
}

impl Lease<'_> {
    fn buffer(&self) -> &wgpu::Buffer {
        self.buffer.as_ref().expect("a lease ends with its buffer's return")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take() {
            self.context.discard_staging(buffer);
        }
    }
}

impl Gpu {
    pub(super) async fn read_span(
        &self,
        from: Span,
        into: &mut [u8],
        label: Option<Label>,
        wait: Wait,
    ) -> Result<(), Error> {
        // With its receipt and the bytes around it that make whole words, a piece fits its staging.
        let room = self.context.info.limits.max_buffer_bytes.min(TRANSFER_PIECE as u64);
        let extra = Receipt::bytes(&self.context) + (from.offset % WORD).next_multiple_of(WORD);
        let step = (room - extra) as usize;
        for (piece, offset) in into.chunks_mut(step).zip((from.offset..).step_by(step)) {
            let source = |state: &State| {
                state.usable(from.allocation, BufferUsages::COPY_SRC, "read").cloned()
            };
            let label = label.as_ref().map(|label| label.piece(piece.len()));
            self.read_piece(source, offset, piece, label, wait).await?;
        }
        Ok(())
    }

    /// A small read, because only mapping tells a finished queue from a lost device without
    /// taking over the handlers of an adopted one.
    pub(super) async fn wait_for_all(&self, wait: Wait) -> Result<(), Error> {
        self.read_piece(|state| Ok(state.batch.records.clone()), 0, &mut [0], None, wait).await
    }

    pub(super) async fn wait_for_room(&self, wait: Wait) -> Result<(), Error> {
        loop {
            self.context.check()?;
            let Some((batch, submission)) = self.lock()?.in_the_way() else { return Ok(()) };
            self.waiter.until(&self.context, Some(submission), wait).await;
            self.lock()?.retire(batch);
        }
    }

    pub(super) async fn read_piece(
        &self,
        source: impl FnOnce(&State) -> Result<wgpu::Buffer, Error>,
        offset: u64,
        into: &mut [u8],
        label: Option<Label>,
        wait: Wait,
    ) -> Result<(), Error> {
        let (context, faults) = (&self.context, &self.context.faults);
        let skip = offset % WORD;
        let bytes = (skip + into.len() as u64).next_multiple_of(WORD);
        self.wait_for_room(wait).await?;
        let (mut staging, submission) = self.submit_copy(source, offset - skip, bytes, label)?;
        let (start, end) = (Receipt::bytes(context), Receipt::bytes(context) + bytes);

        let activity = Activity::Other("reading a buffer");
        let (done, mapped) = oneshot::channel();
        context.attempt(activity.clone(), || {
            staging.buffer().map_async(wgpu::MapMode::Read, ..end, |result| {
                // Nobody listens if the read was cancelled.
                let _ = done.send(result);
            });
        })?;
        self.waiter.until(context, submission, wait).await;
        // After a failed wait, the callback may never run.
        context.check()?;
        let mapped = mapped.await;
        // Mapping works even if the submission was refused, and would show an earlier read.
        faults.settle().await?;
        if mapped != Ok(Ok(())) {
            return Err(faults.lose("a buffer could not be mapped for reading"));
        }

        let access = context.begin_mapped_access();
        let view = staging.buffer().get_mapped_range(..end);
        let view = view.map_err(|error| faults.lose(error.to_string()))?;
        let (receipt, data) = view.split_at(start as usize);
        staging.receipt.check(context, receipt)?;
        into.copy_from_slice(&data[skip as usize..][..into.len()]);
        drop((view, access));
        context.attempt(activity, || staging.buffer().unmap())?;
        let mut state = self.lock()?;
        state.retire(staging.batch);
        staging.buffer.take().into_iter().for_each(|buffer| state.downloads.put(context, buffer));
        faults.take_stray()
    }

    /// Submits all recorded work, followed by a copy into a staging buffer.
    fn submit_copy(
        &self,
        source: impl FnOnce(&State) -> Result<wgpu::Buffer, Error>,
        from_offset: u64,
        bytes: u64,
        label: Option<Label>,
    ) -> Result<(Lease<'_>, Option<wgpu::SubmissionIndex>), Error> {
        let (context, mut state) = (&self.context, self.lock()?);
        context.check()?;
        let from = source(&state)?;
        let to_offset = Receipt::bytes(context);
        let size = Downloads::size_for(to_offset + bytes, context.info.limits.max_buffer_bytes);
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let buffer = match state.downloads.take(size) {
            Some(buffer) => buffer,
            None => {
                let buffer = state.create_buffer(context, "download", size, usage)?;
                context.pool().add_staging(size);
                buffer
            }
        };
        let copy = Transfer::Copy { from, from_offset, to: buffer.clone(), to_offset, bytes };
        let (batch, receipt) = Default::default();
        let mut staging = Lease { context, buffer: Some(buffer), batch, receipt };
        state.timed(context, label, |state| {
            state.batch.list.push(Entry::Transfer(copy));
            Ok(())
        })?;
        staging.batch = state.batch.number;
        state.batch.request_receipt(context, staging.buffer());
        let submission = state.flush(context)?;
        staging.receipt = state.batch.last_receipt();
        Ok((staging, submission))
    }
}
