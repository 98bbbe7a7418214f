use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

use super::Region;
use crate::device::{Block, Handle, Initial};
use crate::lang::field::is_plain;
use crate::{Device, Error, IntoView, IntoViewMut, Storable, View, ViewMut};

/// An array of `T` in a device's memory.
///
/// Dropping it gives the memory back to the device's pool. That is safe at any time: launches
/// that are already queued still see its contents.
pub struct Buffer<T: Storable> {
    pub(super) device: Device,
    pub(super) handle: Handle,
    pub(super) len: usize,
    element: PhantomData<T>,
}

impl<T: Storable> Buffer<T> {
    pub(crate) fn new(
        device: &Device,
        operation: &str,
        len: usize,
        initial: Initial,
    ) -> Result<Self, Error> {
        let bytes = len as u128 * size_of::<T>() as u128;
        let limit = device.info().limits.max_buffer_bytes;
        if bytes > limit.into() {
            let message = format!(
                "{len} elements of `{}` take {bytes} bytes, \
                 over the device's limit of {limit} bytes for one buffer",
                type_name::<T>()
            );
            return Err(Error::unsupported(operation, message));
        }
        let block = match bytes {
            0 => device.backend().check().map(|()| None)?,
            _ => Some(Block::allocate(device, bytes as u64, initial)?),
        };
        Ok(Self::from_block(device, block, len))
    }

    pub(crate) fn from_block(device: &Device, block: Option<Arc<Block>>, len: usize) -> Self {
        Self::from_handle(device, Handle::new(device, block), len)
    }

    pub(super) fn from_handle(device: &Device, handle: Handle, len: usize) -> Self {
        // Fails the build for a generic struct with a gap.
        is_plain::<T>();
        Self { device: device.clone(), handle, len, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that holds the buffer.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Whether this thread is [recording](Device::record), and the buffer was created before the recording began.
    ///
    /// Such a buffer is an input of the recording, or state that one replay leaves for the next.
    pub fn predates_recording(&self) -> bool {
        !self.is_empty() && self.handle.predates_recording(&self.device)
    }

    /// A read-only view of all elements.
    pub fn view(&self) -> View<'_, T> {
        View::new(self.region())
    }

    /// A writable view of all elements.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.region())
    }

    /// A read-only view of the elements in `range`.
    ///
    /// # Errors
    ///
    /// If the range is reversed or extends past the end.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>, Error> {
        self.region().slice(range).map(View::new)
    }

    /// A writable view of the elements in `range`.
    ///
    /// # Errors
    ///
    /// If the range is reversed or extends past the end.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        self.region().slice(range).map(ViewMut::new)
    }

    /// Overwrites all elements with `data`. Launches that were queued earlier still see the old values.
    ///
    /// # Errors
    ///
    /// If `data` has a different length, or the device has failed.
    pub fn write(&mut self, data: &[T]) -> Result<(), Error> {
        self.view_mut().write(data)
    }

    /// The async form of [`Buffer::write`], which yields instead of blocking when the device's queue is full.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::write`]. If you drop the future, it writes either everything or nothing.
    pub async fn write_async(&mut self, data: &[T]) -> Result<(), Error> {
        self.view_mut().write_async(data).await
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    ///
    /// If the device has failed.
    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        self.view_mut().fill(value)
    }

    /// Replaces all elements with those of `source`, which may be on another device.
    ///
    /// # Errors
    ///
    /// As for [`ViewMut::copy_from`].
    pub fn copy_from<'s>(&mut self, source: impl IntoView<'s, T>) -> Result<(), Error> {
        self.view_mut().copy_from(source)
    }

    /// The async form of [`Buffer::copy_from`].
    ///
    /// # Errors
    ///
    /// As for [`ViewMut::copy_from_async`].
    pub async fn copy_from_async<'s>(&mut self, source: impl IntoView<'s, T>) -> Result<(), Error> {
        self.view_mut().copy_from_async(source).await
    }

    /// Waits for all earlier work, and copies the elements to the host.
    ///
    /// # Errors
    ///
    /// If earlier work failed, the device was lost, memory runs out, or an element is not a valid value of `T`.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        self.view().to_vec()
    }

    /// The async form of [`Buffer::to_vec`].
    ///
    /// # Errors
    ///
    /// As for [`Buffer::to_vec`].
    pub async fn to_vec_async(&self) -> Result<Vec<T>, Error> {
        self.view().to_vec_async().await
    }

    /// Waits for all earlier work, and copies the elements into `into`.
    ///
    /// # Errors
    ///
    /// If `into` has a different length, or as for [`View::to_vec`].
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read_into(&self, into: &mut [T]) -> Result<(), Error> {
        self.view().read_into(into)
    }

    /// The async form of [`Buffer::read_into`].
    ///
    /// # Errors
    ///
    /// As for [`View::read_into`].
    pub async fn read_into_async(&self, into: &mut [T]) -> Result<(), Error> {
        self.view().read_into_async(into).await
    }

    fn region(&self) -> Region<'_> {
        Region {
            device: &self.device,
            handle: &self.handle,
            offset: 0,
            element_size: size_of::<T>() as u64,
            len: self.len,
        }
    }
}

impl<T: Storable> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>(len {})", type_name::<T>(), self.len)
    }
}

impl<'a, T: Storable> IntoView<'a, T> for &'a Buffer<T> {
    fn into_view(self) -> View<'a, T> {
        self.view()
    }
}

impl<'a, T: Storable> IntoView<'a, T> for &'a mut Buffer<T> {
    fn into_view(self) -> View<'a, T> {
        self.view()
    }
}

impl<'a, T: Storable> IntoViewMut<'a, T> for &'a mut Buffer<T> {
    fn into_view_mut(self) -> ViewMut<'a, T> {
        self.view_mut()
    }
}
