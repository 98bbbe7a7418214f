//! Moving a region's elements to and from the host, and between buffers.

use super::Region;
use super::bytes::{blank, decode, plain_mut};
use crate::backend::{Command, Label, TRANSFER_PIECE, Wait};
use crate::{Error, EventKind, Storable};

/// Fills at most one batch.
const ASYNC_PIECE: usize = 4 << 20;

/// A write that is queued in pieces.
struct PartialWrite<'a> {
    to: Region<'a>,
    data: &'a [u8],
    done: usize,
    /// Whether dropping it after the first piece queues the rest, so that it writes all or nothing.
    must_finish: bool,
}

impl PartialWrite<'_> {
    fn advance(&mut self, most: usize) -> Result<(), Error> {
        let range = self.done..self.done + most.min(self.data.len() - self.done);
        self.to.slice(range.clone())?.write(&self.data[range.clone()], range.len())?;
        self.done = range.end;
        Ok(())
    }
}

impl Drop for PartialWrite<'_> {
    fn drop(&mut self) {
        if self.must_finish && (1..self.data.len()).contains(&self.done) {
            // What stops a write that has begun is a failed device, which the next call reports.
            let _ = self.advance(usize::MAX);
        }
    }
}

impl Region<'_> {
    pub fn write(self, data: &[u8], len: usize) -> Result<(), Error> {
        self.expect_len("write", len)?;
        self.change(Command::Write { to: self.span(), data: data.into() }, None)
    }

    pub async fn write_async(self, data: &[u8], len: usize) -> Result<(), Error> {
        self.expect_len("write", len)?;
        self.write_in_pieces(data, true).await
    }

    /// For a new buffer, which nobody sees if the future is dropped.
    pub async fn upload_async(self, data: &[u8]) -> Result<(), Error> {
        self.write_in_pieces(data, false).await
    }

    async fn write_in_pieces(self, data: &[u8], must_finish: bool) -> Result<(), Error> {
        let mut write = PartialWrite { to: self.cast::<u8>()?, data, done: 0, must_finish };
        for _ in 0..data.len().div_ceil(ASYNC_PIECE).max(1) {
            self.device.ready_async().await?;
            write.advance(ASYNC_PIECE)?;
        }
        Ok(())
    }

    pub fn fill(self, element: &[u8]) -> Result<(), Error> {
        self.change(Command::Fill { to: self.span(), element: element.into() }, None)
    }

    /// For a source on the same device.
    pub fn copy_from(self, source: Region<'_>) -> Result<(), Error> {
        self.expect_len("copy_from", source.len)?;
        self.change(Command::Copy { from: source.span(), to: self.span() }, Some(source))
    }

    pub async fn copy_from_anywhere(self, source: Region<'_>, wait: Wait) -> Result<(), Error> {
        if source.device == self.device {
            return self.copy_from(source);
        }
        self.expect_len("copy_from", source.len)?;
        self.device.refuse_in_recording("a copy between devices")?;
        self.device.backend().check()?;
        let (source, target) = (source.cast::<u8>()?, self.cast::<u8>()?);
        // A future may be dropped at any wait, so it must have read all before it writes any.
        let step = if matches!(wait, Wait::Yield) { source.len.max(1) } else { TRANSFER_PIECE };
        let mut piece = blank::<u8>(source.len.min(step))?;
        for start in (0..source.len.max(1)).step_by(step) {
            let range = start..source.len.min(start + step);
            let piece = &mut piece[..range.len()];
            source.slice(range.clone())?.read_into(piece, wait).await?;
            target.slice(range)?.write_async(piece, piece.len()).await?;
        }
        Ok(())
    }

    pub async fn read<T: Storable>(self, wait: Wait) -> Result<Vec<T>, Error> {
        let mut values = blank(self.len)?;
        self.read_into(&mut values, wait).await?;
        Ok(values)
    }

    pub async fn read_into<T: Storable>(self, into: &mut [T], wait: Wait) -> Result<(), Error> {
        self.expect_len("read_into", into.len())?;
        if let Some(bytes) = plain_mut(into) {
            return self.read_bytes(bytes, wait).await;
        }
        let mut bytes = blank(size_of_val(into))?;
        self.read_bytes(&mut bytes, wait).await?;
        decode(&bytes, into)
    }

    async fn read_bytes(self, into: &mut [u8], wait: Wait) -> Result<(), Error> {
        let device = self.device;
        device.refuse_in_recording("a read")?;
        self.handle.check_thread()?;
        let snapshot = self.handle.snapshot(device);
        let from = Region { handle: snapshot.as_ref().unwrap_or(self.handle), ..self }.span();
        // Every read reports deferred errors, whatever its size.
        if from.bytes == 0 {
            return device.backend().sync(wait).await;
        }
        let label = device.is_profiling().then(|| Label::transfer(EventKind::Download, from.bytes));
        device.backend().read(from, into, label, wait).await
    }

    fn change(self, command: Command<'_>, source: Option<Region<'_>>) -> Result<(), Error> {
        if self.bytes() == 0 {
            return self.device.backend().check();
        }
        self.device.submit(command, source.into_iter().chain([self]).map(|region| region.handle))
    }

    fn expect_len(self, operation: &str, len: usize) -> Result<(), Error> {
        if len == self.len {
            return Ok(());
        }
        let message = format!("expected {} elements, but got {len}", self.len);
        Err(Error::invalid_argument(operation, message))
    }
}
