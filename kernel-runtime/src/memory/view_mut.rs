use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::{Region, encode};
use crate::backend::Wait;
use crate::{Device, Error, IntoView, Storable, View};

/// A writable slice of a [`Buffer`](crate::Buffer), as `&mut [T]` is a slice of a `Vec<T>`.
///
/// It borrows the whole buffer and cannot be split in two, because a device cannot bind one
/// buffer as both an input and an output, even in separate ranges.
pub struct ViewMut<'a, T: Storable> {
    region: Region<'a>,
    element: PhantomData<T>,
}

impl<'a, T: Storable> ViewMut<'a, T> {
    pub(crate) fn new(region: Region<'a>) -> Self {
        Self { region, element: PhantomData }
    }

    pub(crate) fn into_region(self) -> Region<'a> {
        self.region
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.region.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds the buffer.
    pub fn device(&self) -> &'a Device {
        self.region.device
    }

    /// A read-only view of the same elements.
    pub fn view(&self) -> View<'_, T> {
        View::new(self.region)
    }

    /// Reborrows the view, so that you can pass it to a call and use it again afterwards.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.region)
    }

    /// A read-only view of `range`, which counts from the start of this view.
    ///
    /// # Errors
    ///
    /// If the range is reversed or extends past the end.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>, Error> {
        self.region.slice(range).map(View::new)
    }

    /// A writable view of `range`, which counts from the start of this view.
    ///
    /// # Errors
    ///
    /// If the range is reversed or extends past the end.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        self.region.slice(range).map(ViewMut::new)
    }

    /// Reinterprets the view's bytes as elements of another type, such as `[f32; 4]` in place of `f32`.
    ///
    /// # Errors
    ///
    /// As for [`View::cast`].
    pub fn cast<U: Storable>(self) -> Result<ViewMut<'a, U>, Error> {
        self.region.cast::<U>().map(ViewMut::new)
    }

    /// Overwrites the view's elements with `data`. Launches that were queued earlier still see the old values.
    ///
    /// # Errors
    ///
    /// If `data` has a different length, or the device has failed.
    pub fn write(&mut self, data: &[T]) -> Result<(), Error> {
        self.region.write(&encode(data)?, data.len())
    }

    /// The async form of [`ViewMut::write`], which yields instead of blocking when the device's queue is full.
    ///
    /// # Errors
    ///
    /// As for [`ViewMut::write`]. If you drop the future, it writes either everything or nothing.
    pub async fn write_async(&mut self, data: &[T]) -> Result<(), Error> {
        self.region.write_async(&encode(data)?, data.len()).await
    }

    /// Sets each of the view's elements to `value`.
    ///
    /// # Errors
    ///
    /// If the device has failed.
    pub fn fill(&mut self, value: T) -> Result<(), Error> {
        self.region.fill(&encode(&[value])?)
    }

    /// Replaces the view's elements with those of `source`.
    ///
    /// A copy within one device is queued. A copy from another device goes through the host, and
    /// waits for that device's earlier work.
    ///
    /// # Errors
    ///
    /// If `source` has a different length, or a device has failed. On `wasm32`, also if it is on
    /// another device, because only [`ViewMut::copy_from_async`] can wait.
    pub fn copy_from<'s>(&mut self, source: impl IntoView<'s, T>) -> Result<(), Error> {
        let source = source.into_view().region;
        if source.device == self.region.device {
            return self.region.copy_from(source);
        }
        #[cfg(not(target_arch = "wasm32"))]
        return pollster::block_on(self.region.copy_from_anywhere(source, Wait::Block));
        #[cfg(target_arch = "wasm32")]
        Err(Error::unsupported(
            "copy_from",
            "on wasm32, a copy between devices needs `copy_from_async`",
        ))
    }

    /// The async form of [`ViewMut::copy_from`].
    ///
    /// # Errors
    ///
    /// If `source` has a different length, or a device has failed.
    pub async fn copy_from_async<'s>(&mut self, source: impl IntoView<'s, T>) -> Result<(), Error> {
        self.region.copy_from_anywhere(source.into_view().region, Wait::Yield).await
    }

    /// Waits for all earlier work, and copies the elements to the host.
    ///
    /// # Errors
    ///
    /// As for [`View::to_vec`].
    #[cfg(not(target_arch = "wasm32"))]
    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        self.view().to_vec()
    }

    /// The async form of [`ViewMut::to_vec`].
    ///
    /// # Errors
    ///
    /// As for [`View::to_vec`].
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

    /// The async form of [`ViewMut::read_into`].
    ///
    /// # Errors
    ///
    /// As for [`View::read_into`].
    pub async fn read_into_async(&self, into: &mut [T]) -> Result<(), Error> {
        self.view().read_into_async(into).await
    }
}

impl<T: Storable> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ViewMut<{}>(len {})", type_name::<T>(), self.len())
    }
}

/// An argument for a kernel's `&mut [T]` parameter: a mutably borrowed buffer, or a writable view.
#[diagnostic::on_unimplemented(
    message = "expected a writable buffer of `{T}`, found `{Self}`",
    label = "this parameter writes elements of `{T}`",
    note = "pass `&mut buffer` or `buffer.slice_mut(range)?`, where the buffer is a `Buffer<{T}>`",
    note = "`&buffer` and `buffer.slice(range)?` are read-only, and a `Tensor` has `view_mut()`"
)]
pub trait IntoViewMut<'a, T: Storable> {
    /// A writable view of all elements.
    fn into_view_mut(self) -> ViewMut<'a, T>;
}

impl<'a, T: Storable> IntoView<'a, T> for ViewMut<'a, T> {
    fn into_view(self) -> View<'a, T> {
        View::new(self.into_region())
    }
}

impl<'a, T: Storable> IntoView<'a, T> for &'a ViewMut<'_, T> {
    fn into_view(self) -> View<'a, T> {
        self.view()
    }
}

impl<'a, T: Storable> IntoView<'a, T> for &'a mut ViewMut<'_, T> {
    fn into_view(self) -> View<'a, T> {
        self.view()
    }
}

impl<'a, T: Storable> IntoViewMut<'a, T> for ViewMut<'a, T> {
    fn into_view_mut(self) -> ViewMut<'a, T> {
        self
    }
}

impl<'a, T: Storable> IntoViewMut<'a, T> for &'a mut ViewMut<'_, T> {
    fn into_view_mut(self) -> ViewMut<'a, T> {
        self.reborrow()
    }
}
