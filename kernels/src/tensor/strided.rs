//! Tensors as a kernel's strided parameters.

use kernel_runtime::{Error, Host, Storable, Strided, StridedMut};

use super::{Layout, Tensor, TensorMut};

impl<T: Storable> Tensor<T> {
    /// Borrows the tensor with its shape and strides, to pass to a kernel's [`Strided`] parameter. It never
    /// copies.
    ///
    /// # Errors
    ///
    /// If the tensor does not have `N` axes.
    pub fn strided<const N: usize>(&self) -> Result<Host<'_, Strided<'static, T, N>>, Error> {
        let (shape, strides) = axes("strided", &self.layout)?;
        self.storage().strided(shape, strides)
    }

    /// Borrows the tensor with its shape and strides, to pass to a kernel's [`StridedMut`] parameter.
    ///
    /// A tensor that shares its buffer or is not contiguous first becomes a contiguous copy.
    ///
    /// # Errors
    ///
    /// If the tensor does not have `N` axes, or as for [`Tensor::view_mut`].
    pub fn strided_mut<const N: usize>(
        &mut self,
    ) -> Result<Host<'_, StridedMut<'static, T, N>>, Error> {
        let (shape, _) = axes("strided_mut", &self.layout)?;
        self.make_writable("strided_mut")?.shaped_mut(shape)
    }
}

impl<T: Storable> TensorMut<'_, T> {
    /// Borrows the view with its shape and strides, to pass to a kernel's [`StridedMut`] parameter. It never
    /// copies.
    ///
    /// # Errors
    ///
    /// If the view does not have `N` axes.
    pub fn strided_mut<const N: usize>(
        &mut self,
    ) -> Result<Host<'_, StridedMut<'static, T, N>>, Error> {
        let (shape, strides) = axes("strided_mut", self.layout())?;
        self.storage_mut()?.strided_mut(shape, strides)
    }
}

/// The shape and the strides.
fn axes<const N: usize>(
    operation: &str,
    layout: &Layout,
) -> Result<([usize; N], [usize; N]), Error> {
    let shape = layout.shape();
    shape.try_into().ok().zip(layout.strides().try_into().ok()).ok_or_else(|| {
        let message =
            format!("shape {shape:?} has {} axes, but the strided view has {N}", shape.len());
        Error::invalid_argument(operation, message)
    })
}
