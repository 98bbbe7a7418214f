use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::Region;
use crate::backend::{Allocation, Contents};
use crate::{Device, Element, Error, View, ViewMut};

/// An array of `T` in a device's memory.
///
/// Dropping it gives the memory back to the device's pool. That is safe at any time: launches
/// that are already queued still see its contents.
pub struct Buffer<T: Element> {
    device: Device,
    allocation: Option<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub(crate) fn new(
        device: &Device,
        operation: &str,
        len: usize,
        contents: Contents,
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
        let allocation =
            (bytes > 0).then(|| device.backend().allocate(bytes as u64, contents)).transpose()?;
        Ok(Self { device: device.clone(), allocation, len, element: PhantomData })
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
    /// If the range is reversed or passes the end.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>, Error> {
        self.region().slice(range).map(View::new)
    }

    /// A writable view of the elements in `range`.
    ///
    /// # Errors
    ///
    /// If the range is reversed or passes the end.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        self.region().slice(range).map(ViewMut::new)
    }

    /// Replaces all elements. Earlier launches still see the old ones.
    ///
    /// # Errors
    ///
    /// If `data` has another length, or the device has failed.
    pub fn write(&mut self, data: &[T]) -> Result<(), Error> {
        self.region().write(data)
    }

    /// Waits for all earlier work, and copies the elements to the host.
    ///
    /// # Errors
    ///
    /// If earlier work failed, the device was lost, or memory runs out.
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

    fn region(&self) -> Region<'_> {
        Region {
            device: &self.device,
            allocation: self.allocation,
            offset: 0,
            element_size: size_of::<T>() as u64,
            len: self.len,
        }
    }
}

impl<T: Element> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation {
            self.device.backend().release(allocation);
        }
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>(len {})", type_name::<T>(), self.len)
    }
}
