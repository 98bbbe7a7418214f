use std::fmt;
use std::ops::{Deref, RangeBounds};

use crate::{Buffer, Error, Storable, ViewMut};

/// A [`Buffer`] whose clones share its memory until one of them is written. A tensor is made of one.
///
/// Each clone is a value of its own: neither a write to another nor a
/// [replay](crate::Recording::replay) changes it. A recording follows the clone that it used.
pub struct SharedBuffer<T: Storable>(Buffer<T>);

impl<T: Storable> SharedBuffer<T> {
    /// Whether a clone shares its memory, so that a write would first copy all of it.
    pub fn is_shared(&self) -> bool {
        self.0.handle.with_block(|block| block.owners() > 1) == Some(true)
    }

    /// A writable view of the elements in `range`.
    ///
    /// # Errors
    ///
    /// If the range is reversed or passes the end, or the memory is shared and cannot be copied.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        self.0.handle.unshare(&self.0.device)?;
        self.0.slice_mut(range)
    }

    /// Assigns `new`, for an owner that lays out its elements differently from now on. The
    /// recordings that used this buffer then refuse to replay.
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
