//! Copying bytes back to the host.

use futures_channel::oneshot;
use wgpu::BufferUsages;

use super::batch::Transfer;
use super::faults::Activity;
use super::staging::Staging;
use super::{Gpu, WORD, lock};
use crate::Error;
use crate::backend::Wait;

impl Gpu {
    /// If the future is dropped midway, its staging buffer is dropped too, and never reused.
    pub(super) async fn read_piece(
        &self,
        source: &wgpu::Buffer,
        offset: u64,
        into: &mut [u8],
        wait: Wait,
    ) -> Result<(), Error> {
        let (context, faults) = (&self.context, &self.context.faults);
        let skip = offset % WORD;
        let bytes = (skip + into.len() as u64).next_multiple_of(WORD);
        let (staging, submission) = self.submit_copy(source, offset - skip, bytes)?;

        let activity = Activity::Other("reading a buffer");
        let (done, mapped) = oneshot::channel();
        context.attempt(activity, || {
            staging.map_async(wgpu::MapMode::Read, ..bytes, |result| {
                // Nobody listens if the read was cancelled.
                let _ = done.send(result);
            });
        })?;
        self.waiter.until(context, submission, wait).await;
        // After a failed wait, the callback may never run.
        faults.check()?;
        let mapped = mapped.await;
        // Mapping works even if the submission was refused, and would show an earlier read.
        faults.settle().await?;
        if mapped != Ok(Ok(())) {
            return Err(faults.lose("a buffer could not be mapped for reading"));
        }

        let view = staging.get_mapped_range(..bytes);
        let view = view.map_err(|error| faults.lose(error.to_string()))?;
        into.copy_from_slice(&view[skip as usize..][..into.len()]);
        drop(view);
        context.attempt(activity, || staging.unmap())?;
        lock(&self.state).staging.put(staging);
        Ok(())
    }

    /// Submits all recorded work, followed by a copy into a staging buffer.
    fn submit_copy(
        &self,
        source: &wgpu::Buffer,
        offset: u64,
        bytes: u64,
    ) -> Result<(wgpu::Buffer, Option<wgpu::SubmissionIndex>), Error> {
        let (context, mut state) = (&self.context, lock(&self.state));
        context.faults.check()?;
        let size = Staging::size_for(bytes, context.info.limits.max_buffer_bytes);
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let staging = match state.staging.take(size) {
            Some(staging) => staging,
            None => state.create_buffer(context, "read-back", size, usage)?,
        };
        state.batch.push_transfer(Transfer::Copy {
            from: source.clone(),
            from_offset: offset,
            to: staging.clone(),
            to_offset: 0,
            bytes,
        });
        let submission = state.flush(context)?;
        // The read waits for a later submission than the overdue one.
        state.take_overdue();
        Ok((staging, submission))
    }
}
