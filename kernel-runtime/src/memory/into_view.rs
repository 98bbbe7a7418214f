use crate::{Buffer, Element, View, ViewMut};

/// What can be passed to a kernel's `&[T]` parameter: a borrowed buffer, or any view.
#[diagnostic::on_unimplemented(
    message = "expected a buffer of `{T}`, found `{Self}`",
    label = "this parameter reads elements of `{T}`",
    note = "pass `&buffer` or `buffer.slice(range)?`, where the buffer is a `Buffer<{T}>`",
    note = "`Device::upload` makes a buffer from host data"
)]
pub trait IntoView<'a, T: Element> {
    /// A read-only view of all elements.
    fn into_view(self) -> View<'a, T>;
}

/// What can be passed to a kernel's `&mut [T]` parameter: a mutably borrowed buffer, or a
/// writable view.
#[diagnostic::on_unimplemented(
    message = "expected a writable buffer of `{T}`, found `{Self}`",
    label = "this parameter writes elements of `{T}`",
    note = "pass `&mut buffer` or `buffer.slice_mut(range)?`, where the buffer is a `Buffer<{T}>`",
    note = "`&buffer` and `buffer.slice(range)?` are read-only"
)]
pub trait IntoViewMut<'a, T: Element> {
    /// A writable view of all elements.
    fn into_view_mut(self) -> ViewMut<'a, T>;
}

impl<'a, T: Element> IntoView<'a, T> for &'a Buffer<T> {
    fn into_view(self) -> View<'a, T> {
        self.view()
    }
}

impl<'a, T: Element> IntoView<'a, T> for &'a mut Buffer<T> {
    fn into_view(self) -> View<'a, T> {
        self.view()
    }
}

impl<'a, T: Element> IntoView<'a, T> for View<'a, T> {
    fn into_view(self) -> View<'a, T> {
        self
    }
}

impl<'a, T: Element> IntoView<'a, T> for &View<'a, T> {
    fn into_view(self) -> View<'a, T> {
        *self
    }
}

impl<'a, T: Element> IntoView<'a, T> for ViewMut<'a, T> {
    fn into_view(self) -> View<'a, T> {
        View::new(self.into_region())
    }
}

impl<'a, T: Element> IntoView<'a, T> for &'a ViewMut<'_, T> {
    fn into_view(self) -> View<'a, T> {
        self.view()
    }
}

impl<'a, T: Element> IntoView<'a, T> for &'a mut ViewMut<'_, T> {
    fn into_view(self) -> View<'a, T> {
        self.view()
    }
}

impl<'a, T: Element> IntoViewMut<'a, T> for &'a mut Buffer<T> {
    fn into_view_mut(self) -> ViewMut<'a, T> {
        self.view_mut()
    }
}

impl<'a, T: Element> IntoViewMut<'a, T> for ViewMut<'a, T> {
    fn into_view_mut(self) -> ViewMut<'a, T> {
        self
    }
}

impl<'a, T: Element> IntoViewMut<'a, T> for &'a mut ViewMut<'_, T> {
    fn into_view_mut(self) -> ViewMut<'a, T> {
        self.reborrow()
    }
}
