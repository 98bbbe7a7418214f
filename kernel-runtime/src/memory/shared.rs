use std::fmt;
use std::ops::{Deref, RangeBounds};

use crate::{Buffer, Error, Storable, ViewMut};

/// A copy-on-write [`Buffer`], whose clones share memory until one is written. Tensors keep their data in these.
///
/// Each clone is an independent value: neither a write to another clone nor a
/// [replay](crate::Recording::replay) changes it. A recording stays tied to the particular clone that it used.
pub struct SharedBuffer<T: Storable>(Buffer<T>);

impl<T: Storable> SharedBuffer<T> {
    /// Whether a clone shares this buffer's memory, so that a write would first copy all of it.
    pub fn is_shared(&self) -> bool {
        self.0.handle.with_block(|block| block.owners() > 1) == Some(true)
    }

    /// A writable view of the elements in `range`.
    ///
    /// # Errors
    ///
    /// If the range is reversed or extends past the end, or the memory is shared and cannot be copied.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        self.0.handle.unshare(&self.0.device)?;
        self.0.slice_mut(range)
    }

    /// Replaces this buffer with `new`, and makes the recordings that used the old one fail to replay.
    ///
    /// Use it when the layout of the elements changes, which those recordings could not follow.
    pub fn replace(&mut self, new: Self) {
        let Buffer { device, handle, len, .. } = new.0;
        self.0.handle.replace(&self.0.device, handle);
        (self.0.device, self.0.len) = (device, len);
    }
}

impl<T: Storable> From<Buffer<T>> for SharedBuffer<T> {
    fn from(mut buffer: Buffer<T>) -> Self {
        buffer.handle.make_shareable();
        Self(buffer)
    }
}

impl<T: Storable> Clone for SharedBuffer<T> {
    fn clone(&self) -> Self {
        let device = self.device();
        Self(Buffer::from_handle(device, self.0.handle.share(device), self.len()))
    }
}

impl<T: Storable> Deref for SharedBuffer<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.0
    }
}

impl<T: Storable> fmt::Debug for SharedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared{:?}", self.0)
    }
}
