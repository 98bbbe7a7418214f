//! Borrowed mutable views, and the copies that write to them.

use std::fmt;
use std::ops::DerefMut;

use kernel_runtime::{Error, Storable, ViewMut};

use super::{Layout, Tensor};

/// A mutable view that borrows a tensor and writes through to it.
///
/// [`Tensor::narrow_mut`] and [`Tensor::reshape_mut`] create one. You can pass it as an operation's
/// [output](crate#outputs), or as an optimiser's parameter or state.
///
/// ```
/// use kernels::{Device, Sgd, Tensor};
///
/// let device = Device::new()?;
/// let (mut w, grad) = (Tensor::<f32>::zeros(&device, &[2, 2])?, Tensor::full(&device, &[2, 1], 1.0)?);
/// kernels::sgd_step(&mut w.narrow_mut(1, 0, 1)?, &grad, None, Sgd::new(0.5))?;
/// assert_eq!(w.to_vec()?, [-0.5, 0.0, -0.5, 0.0]);
/// # Ok::<(), kernels::Error>(())
/// ```
pub struct TensorMut<'a, T: Storable = f32> {
    pub(super) tensor: &'a mut Tensor<T>,
    /// With one, the tensor is contiguous and alone on its buffer. Users never see one without.
    pub(super) window: Option<Layout>,
}

/// What an operation can write to: a [`Tensor`], a [`TensorMut`], or a pointer to either.
#[diagnostic::on_unimplemented(
    message = "expected a `Tensor<{T}>` or a `TensorMut<{T}>`, found `{Self}`"
)]
pub trait Writable<T: Storable> {
    #[doc(hidden)]
    fn __target(&mut self) -> TensorMut<'_, T>;
}

impl<T: Storable> Writable<T> for Tensor<T> {
    fn __target(&mut self) -> TensorMut<'_, T> {
        TensorMut { tensor: self, window: None }
    }
}

impl<T: Storable> Writable<T> for TensorMut<'_, T> {
    fn __target(&mut self) -> TensorMut<'_, T> {
        TensorMut { tensor: self.tensor, window: self.window }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Storable, P: DerefMut<Target: Writable<T>>> Writable<T> for P {
    fn __target(&mut self) -> TensorMut<'_, T> {
        (**self).__target()
    }
}

impl<T: Storable> Tensor<T> {
    /// Returns a mutable view of `len` elements from `start` along `axis`, which writes through to this tensor.
    ///
    /// # Errors
    ///
    /// As for [`Tensor::narrow`] and [`Tensor::view_mut`].
    pub fn narrow_mut(
        &mut self,
        axis: isize,
        start: usize,
        len: usize,
    ) -> Result<TensorMut<'_, T>, Error> {
        const NAME: &str = "narrow_mut";
        let axis = self.layout.axis(NAME, axis)?;
        self.__target().select(NAME, |layout| layout.narrow(NAME, axis, start, len))
    }

    /// Returns a mutable view with a different shape, which writes through to this tensor.
    ///
    /// # Errors
    ///
    /// As for [`Tensor::reshape`] and [`Tensor::view_mut`].
    pub fn reshape_mut(&mut self, shape: &[usize]) -> Result<TensorMut<'_, T>, Error> {
        self.__target().reshape(shape)
    }

    /// Overwrites all elements with those of `source`, like PyTorch's `copy_`. A
    /// [recording](kernel_runtime::Device::record) captures this update, whereas it cannot see a Rust
    /// assignment.
    ///
    /// # Errors
    ///
    /// If `source` has a different shape or device, or as for [`Tensor::view_mut`].
    pub fn copy_from(&mut self, source: &Self) -> Result<(), Error> {
        self.__target().copy_from(source)
    }

    /// Overwrites the elements from `start` along `axis` with `source`, as PyTorch's
    /// `narrow(axis, start, len).copy_(source)` does.
    ///
    /// # Errors
    ///
    /// If `source` does not fit there, differs in size on another axis, or is on another device, or
    /// as for [`Tensor::view_mut`].
    pub fn write_at(&mut self, axis: isize, start: usize, source: &Self) -> Result<(), Error> {
        self.__target().write_at(axis, start, source)
    }
}

impl<T: Storable> TensorMut<'_, T> {
    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout().shape()
    }

    /// Narrows the view to `len` elements from `start` along `axis`, like [`Tensor::narrow`].
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range passes its end.
    pub fn narrow(self, axis: isize, start: usize, len: usize) -> Result<Self, Error> {
        let axis = self.layout().axis("narrow", axis)?;
        self.select("narrow", |layout| layout.narrow("narrow", axis, start, len))
    }

    /// Swaps two axes of the view, like [`Tensor::transpose`].
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    pub fn transpose(self, a: isize, b: isize) -> Result<Self, Error> {
        let (a, b) = (self.layout().axis("transpose", a)?, self.layout().axis("transpose", b)?);
        self.select("transpose", |layout| Ok(layout.transpose(a, b)))
    }

    /// Changes the shape of the view. Unlike [`Tensor::reshape`], it never copies.
    ///
    /// # Errors
    ///
    /// If `shape` has a different number of elements, or the reshape would need a copy.
    pub fn reshape(self, shape: &[usize]) -> Result<Self, Error> {
        let packed = self.layout().packed_as(shape)?;
        self.select("reshape", |layout| {
            layout.reshape(packed).ok_or_else(|| {
                let (own, strides) = (layout.shape(), layout.strides());
                let message = format!(
                    "shape {own:?} with strides {strides:?} cannot be viewed as {shape:?} \
                     without a copy"
                );
                Error::invalid_argument("reshape", message)
            })
        })
    }

    /// Borrows the elements in row-major order, to pass to a kernel's `&mut [T]` parameter.
    ///
    /// # Errors
    ///
    /// If the view is not contiguous.
    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T>, Error> {
        if !self.layout().is_contiguous() {
            return Err(Error::invalid_argument("view_mut", format!("{self:?} is not contiguous")));
        }
        self.storage_mut()
    }

    /// Overwrites all elements of the view with those of `source`, like [`Tensor::copy_from`].
    ///
    /// # Errors
    ///
    /// If `source` has a different shape or device.
    pub fn copy_from(&mut self, source: &Tensor<T>) -> Result<(), Error> {
        self.paste("copy_from", source, |layout| match layout.shape() == source.shape() {
            true => Ok(layout),
            false => {
                let message = format!(
                    "the source is {:?}, but must have the target's shape, {:?}",
                    source.shape(),
                    layout.shape()
                );
                Err(Error::invalid_argument("copy_from", message))
            }
        })
    }

    /// Overwrites the elements from `start` along `axis` with `source`, like [`Tensor::write_at`].
    ///
    /// # Errors
    ///
    /// If `source` does not fit there, differs in size on another axis, or is on another device.
    pub fn write_at(&mut self, axis: isize, start: usize, source: &Tensor<T>) -> Result<(), Error> {
        const NAME: &str = "write_at";
        let axis = self.layout().axis(NAME, axis)?;
        let len = source.shape().get(axis).copied().unwrap_or(0);
        self.paste(NAME, source, |layout| {
            let part = layout.narrow(NAME, axis, start, len)?;
            if part.shape() != source.shape() {
                let (source, target) = (source.shape(), layout.shape());
                let message = format!(
                    "the source is {source:?}, but must match the target's {target:?} on \
                     every axis except {axis}"
                );
                return Err(Error::invalid_argument(NAME, message));
            }
            Ok(part)
        })
    }

    /// The elements as they are now.
    pub(crate) fn snapshot(&self) -> Tensor<T> {
        self.tensor.with_layout(*self.layout())
    }

    pub(super) fn layout(&self) -> &Layout {
        self.window.as_ref().unwrap_or(&self.tensor.layout)
    }

    pub(super) fn storage_mut(&mut self) -> Result<ViewMut<'_, T>, Error> {
        let span = self.layout().span();
        self.tensor.buffer.slice_mut(span)
    }

    /// Narrows the window. The tensor is made ready for writing only if `part` accepts its shape.
    fn select(
        self,
        operation: &str,
        part: impl Fn(Layout) -> Result<Layout, Error>,
    ) -> Result<Self, Error> {
        if self.window.is_none() {
            part(Layout::new(operation, self.shape())?)?;
            self.tensor.make_writable(operation)?;
        }
        Ok(Self { window: Some(part(*self.layout())?), ..self })
    }

    fn paste(
        &mut self,
        operation: &str,
        source: &Tensor<T>,
        part: impl Fn(Layout) -> Result<Layout, Error>,
    ) -> Result<(), Error> {
        if source.device() != self.tensor.device() {
            let message = format!("{source:?} and the target are on different devices");
            return Err(Error::invalid_argument(operation, message));
        }
        let mut target = self.__target().select(operation, part)?;
        let layout = *target.layout();
        let limit = source.device().info().limits.max_binding_bytes;
        // A plain copy would end a GPU's compute pass, but needs no binding.
        if source.bytes() > limit && source.is_contiguous() && layout.is_contiguous() {
            return target.storage_mut()?.copy_from(source.storage());
        }
        source.copy_to(layout.walk(), target.storage_mut()?)
    }
}

impl<T: Storable> fmt::Debug for TensorMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TensorMut<{}>{:?}", super::element_name::<T>(), self.shape())
    }
}
