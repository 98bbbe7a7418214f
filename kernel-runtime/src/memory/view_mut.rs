use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::Region;
use crate::{Device, Element, Error, View};

/// A writable part of a [`Buffer`](crate::Buffer), as `&mut [T]` is of a `Vec<T>`.
///
/// It borrows the whole buffer and cannot be split in two, because a device cannot bind one
/// buffer as both an input and an output, even in separate ranges.
pub struct ViewMut<'a, T: Element> {
    region: Region<'a>,
    element: PhantomData<T>,
}

impl<'a, T: Element> ViewMut<'a, T> {
    pub(super) fn new(region: Region<'a>) -> Self {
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

    /// A shorter borrow of the same elements, to pass on while keeping this view.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.region)
    }

    /// A read-only view of `range`, which counts from the start of this view.
    ///
    /// # Errors
    ///
    /// If the range is reversed or passes the end.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>, Error> {
        self.region.slice(range).map(View::new)
    }

    /// A writable view of `range`, which counts from the start of this view.
    ///
    /// # Errors
    ///
    /// If the range is reversed or passes the end.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>, Error> {
        self.region.slice(range).map(ViewMut::new)
    }

    /// The same bytes as elements of another type, such as `[f32; 4]` for `f32`.
    ///
    /// # Errors
    ///
    /// As for [`View::cast`].
    pub fn cast<U: Element>(self) -> Result<ViewMut<'a, U>, Error> {
        self.region.cast::<U>().map(ViewMut::new)
    }

    /// Replaces the view's elements, and no others. Earlier launches still see the old ones.
    ///
    /// # Errors
    ///
    /// If `data` has another length, or the device has failed.
    pub fn write(&mut self, data: &[T]) -> Result<(), Error> {
        self.region.write(data)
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
}

impl<T: Element> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ViewMut<{}>(len {})", type_name::<T>(), self.len())
    }
}
