use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::Region;
use crate::backend::Wait;
use crate::{Device, Error, Storable};

/// A read-only slice of a [`Buffer`](crate::Buffer), as `&[T]` is a slice of a `Vec<T>`.
pub struct View<'a, T: Storable> {
    pub(crate) region: Region<'a>,
    element: PhantomData<T>,
}

impl<'a, T: Storable> View<'a, T> {
    pub(super) fn new(region: Region<'a>) -> Self {
        Self { region, element: PhantomData }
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

    /// A view of the elements in `range`, which counts from the start of this view.
    ///
    /// # Errors
    ///
    /// If the range is reversed or extends past the end.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'a, T>, Error> {
        self.region.slice(range).map(View::new)
    }

    /// Reinterprets the view's bytes as elements of another type, such as `[f32; 4]` in place of `f32`.
    ///
    /// # Errors
    ///
    /// If the view's length or its offset in the buffer, both in bytes, is not a multiple of the size of `U`.
    pub fn cast<U: Storable>(self) -> Result<View<'a, U>, Error> {
        self.region.cast::<U>().map(View::new)
    }

    /// Waits for all earlier work, and copies the elements to the host.
    ///
    /// # Errors
    ///
    /// If earlier work failed, the device was lost, memory runs out, or an element is not a valid value of `T`.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn to_vec(self) -> Result<Vec<T>, Error> {
        pollster::block_on(self.region.read(Wait::Block))
    }

    /// The async form of [`View::to_vec`].
    ///
    /// # Errors
    ///
    /// As for [`View::to_vec`].
    pub async fn to_vec_async(self) -> Result<Vec<T>, Error> {
        self.region.read(Wait::Yield).await
    }

    /// Waits for all earlier work, and copies the elements into `into`.
    ///
    /// # Errors
    ///
    /// If `into` has a different length, or as for [`View::to_vec`].
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read_into(self, into: &mut [T]) -> Result<(), Error> {
        pollster::block_on(self.region.read_into(into, Wait::Block))
    }

    /// The async form of [`View::read_into`].
    ///
    /// # Errors
    ///
    /// As for [`View::read_into`].
    pub async fn read_into_async(self, into: &mut [T]) -> Result<(), Error> {
        self.region.read_into(into, Wait::Yield).await
    }
}

impl<T: Storable> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Storable> Copy for View<'_, T> {}

impl<T: Storable> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View<{}>(len {})", type_name::<T>(), self.len())
    }
}

/// An argument for a kernel's `&[T]` parameter: a borrowed buffer, or any view.
#[diagnostic::on_unimplemented(
    message = "expected a buffer of `{T}`, found `{Self}`",
    label = "this parameter reads elements of `{T}`",
    note = "pass `&buffer` or `buffer.slice(range)?`, where the buffer is a `Buffer<{T}>`",
    note = "`Device::upload` makes a buffer from host data, and a `Tensor` has `view()`"
)]
pub trait IntoView<'a, T: Storable> {
    /// A read-only view of all elements.
    fn into_view(self) -> View<'a, T>;
}

impl<'a, T: Storable> IntoView<'a, T> for View<'a, T> {
    fn into_view(self) -> View<'a, T> {
        self
    }
}

impl<'a, T: Storable> IntoView<'a, T> for &View<'a, T> {
    fn into_view(self) -> View<'a, T> {
        *self
    }
}
