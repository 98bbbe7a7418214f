//! Making buffers.

use super::bytes::{check_zero, encode};
use crate::device::Initial;
use crate::{Buffer, Device, Error, Storable};

impl Device {
    /// Makes a buffer that holds a copy of `data`.
    ///
    /// # Errors
    ///
    /// As for [`Device::zeros`], except that `T` need not have a zero value.
    pub fn upload<T: Storable>(&self, data: &[T]) -> Result<Buffer<T>, Error> {
        Buffer::new(self, "upload", data.len(), Initial::Data(&encode(data)?))
    }

    /// The async form of [`Device::upload`], which yields instead of blocking when the device's queue is full.
    ///
    /// # Errors
    ///
    /// As for [`Device::zeros`], except that `T` need not have a zero value.
    pub async fn upload_async<T: Storable>(&self, data: &[T]) -> Result<Buffer<T>, Error> {
        let buffer = Buffer::new(self, "upload", data.len(), Initial::Anything)?;
        buffer.view().region.upload_async(&encode(data)?).await?;
        Ok(buffer)
    }

    /// Uploads a constant, such as a lookup table that a function builds on its first call and then caches.
    ///
    /// Unlike [`Device::upload`], it is never part of a [recording](Device::record), so any thread
    /// can use the buffer immediately.
    ///
    /// # Errors
    ///
    /// As for [`Device::zeros`], except that `T` need not have a zero value.
    pub fn upload_constant<T: Storable>(&self, data: &[T]) -> Result<Buffer<T>, Error> {
        Buffer::new(self, "upload", data.len(), Initial::Constant(&encode(data)?))
    }

    /// Makes a buffer of `len` zeros.
    ///
    /// # Errors
    ///
    /// If the size is over [`Limits::max_buffer_bytes`](crate::Limits::max_buffer_bytes), memory
    /// runs out, or the device has failed. Also if `T` holds an enum that has no variant 0.
    pub fn zeros<T: Storable>(&self, len: usize) -> Result<Buffer<T>, Error> {
        check_zero::<T>()?;
        Buffer::new(self, "zeros", len, Initial::Zeros)
    }

    /// Makes a buffer of `len` unspecified values, for an output that a kernel overwrites.
    ///
    /// It may hold the contents of a buffer that was dropped on this device. If those are not valid
    /// values of `T`, reading them is an error.
    ///
    /// # Errors
    ///
    /// As for [`Device::zeros`], except that `T` need not have a zero value.
    pub fn empty<T: Storable>(&self, len: usize) -> Result<Buffer<T>, Error> {
        Buffer::new(self, "empty", len, Initial::Anything)
    }
}
