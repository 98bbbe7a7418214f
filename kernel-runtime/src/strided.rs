//! Buffers and views as a kernel's strided parameters.

use std::sync::atomic::{AtomicI32, AtomicU32};

use crate::arguments::Arguments;
use crate::instances::{combine_ids, id_of};
use crate::parameter::{Argument, Borrowing};
use crate::{
    AtomicF32, Buffer, Error, Host, Parameter, Storable, Strided, StridedMut, View, ViewMut,
};

// As with a slice, the host passes atomics as numbers that will be written.
macro_rules! atomics {
    ($($atomic:ty => $number:ty),*) => {$(
        impl<const N: usize> Parameter for Strided<'_, $atomic, N> {
            type ParameterHostType<'a> = Host<'a, StridedMut<'static, $number, N>>;
            type ParameterKind = Borrowing;
            const DEVICE_ID: u64 =
                combine_ids(&[id_of("atomics"), Strided::<$number, N>::DEVICE_ID]);

            fn pass_absent(arguments: &mut Arguments<'_>) {
                StridedMut::<$number, N>::pass_absent(arguments);
            }
        }

        impl<const N: usize> Argument<Strided<'_, $atomic, N>>
            for Host<'_, StridedMut<'static, $number, N>>
        {
            fn pass_to_kernel<'a>(&'a mut self, arguments: &mut Arguments<'a>) {
                Argument::<StridedMut<$number, N>>::pass_to_kernel(self, arguments);
            }
        }
    )*};
}

atomics!(AtomicU32 => u32, AtomicI32 => i32, AtomicF32 => f32);

impl<T: Storable> Buffer<T> {
    /// Views the buffer as a row-major array of `shape`, to pass to a kernel's [`Strided`] parameter.
    ///
    /// # Errors
    ///
    /// If `shape` has a different number of elements.
    pub fn shaped<const N: usize>(
        &self,
        shape: [usize; N],
    ) -> Result<Host<'_, Strided<'static, T, N>>, Error> {
        self.view().shaped(shape)
    }

    /// Views the buffer as a row-major array of `shape`, to pass to a kernel's [`StridedMut`] parameter.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::shaped`].
    pub fn shaped_mut<const N: usize>(
        &mut self,
        shape: [usize; N],
    ) -> Result<Host<'_, StridedMut<'static, T, N>>, Error> {
        self.view_mut().shaped_mut(shape)
    }

    /// Views the buffer with the given `shape` and `strides`, to pass to a kernel's [`Strided`] parameter.
    ///
    /// Strides count elements, and the view starts at the first element. A stride of 0 broadcasts along its axis.
    ///
    /// # Errors
    ///
    /// If the last element would be past the end of the buffer.
    pub fn strided<const N: usize>(
        &self,
        shape: [usize; N],
        strides: [usize; N],
    ) -> Result<Host<'_, Strided<'static, T, N>>, Error> {
        self.view().strided(shape, strides)
    }

    /// Views the buffer with the given `shape` and `strides`, to pass to a kernel's [`StridedMut`] parameter.
    ///
    /// # Errors
    ///
    /// As for [`Buffer::strided`], or if elements could overlap. To rule that out, each stride must
    /// step past everything that the axes with smaller strides span.
    pub fn strided_mut<const N: usize>(
        &mut self,
        shape: [usize; N],
        strides: [usize; N],
    ) -> Result<Host<'_, StridedMut<'static, T, N>>, Error> {
        self.view_mut().strided_mut(shape, strides)
    }
}

impl<'a, T: Storable> View<'a, T> {
    /// Views the elements as a row-major array of `shape`, like [`Buffer::shaped`].
    ///
    /// # Errors
    ///
    /// If `shape` has a different number of elements.
    pub fn shaped<const N: usize>(
        self,
        shape: [usize; N],
    ) -> Result<Host<'a, Strided<'static, T, N>>, Error> {
        self.strided(shape, row_major("shaped", shape, self.len())?)
    }

    /// Views the elements with the given `shape` and `strides`, like [`Buffer::strided`].
    ///
    /// # Errors
    ///
    /// If the last element would be past the end.
    pub fn strided<const N: usize>(
        self,
        shape: [usize; N],
        strides: [usize; N],
    ) -> Result<Host<'a, Strided<'static, T, N>>, Error> {
        let data = self.slice(..span("strided", &shape, &strides, self.len())?)?;
        Ok(Host::<Strided<T, N>> { data, shape, strides })
    }
}

impl<'a, T: Storable> ViewMut<'a, T> {
    /// Views the elements as a writable row-major array of `shape`, like [`Buffer::shaped_mut`].
    ///
    /// # Errors
    ///
    /// If `shape` has a different number of elements.
    pub fn shaped_mut<const N: usize>(
        self,
        shape: [usize; N],
    ) -> Result<Host<'a, StridedMut<'static, T, N>>, Error> {
        let strides = row_major("shaped_mut", shape, self.len())?;
        self.strided_mut(shape, strides)
    }

    /// Views the elements as writable, with the given `shape` and `strides`, like [`Buffer::strided_mut`].
    ///
    /// # Errors
    ///
    /// If the last element would be past the end, or two indices could refer to the same element.
    pub fn strided_mut<const N: usize>(
        self,
        shape: [usize; N],
        strides: [usize; N],
    ) -> Result<Host<'a, StridedMut<'static, T, N>>, Error> {
        const NAME: &str = "strided_mut";
        let len = span(NAME, &shape, &strides, self.len())?;
        if len > 0 && may_overlap(&shape, &strides) {
            let message = format!(
                "with shape {shape:?} and strides {strides:?}, two indices could refer to the same \
                 element: in a writable view, each stride must step past everything that the axes \
                 with smaller strides span"
            );
            return Err(Error::invalid_argument(NAME, message));
        }
        let data = ViewMut::new(self.into_region().slice(..len)?);
        Ok(Host::<StridedMut<T, N>> { data, shape, strides })
    }
}

fn row_major<const N: usize>(
    operation: &str,
    shape: [usize; N],
    len: usize,
) -> Result<[usize; N], Error> {
    // Wide and saturating, so that a product which overflows is no buffer's length.
    let (mut strides, mut count) = ([0; N], 1u128);
    for (stride, size) in strides.iter_mut().zip(shape).rev() {
        *stride = count.min(len as u128) as usize;
        count = count.saturating_mul(size as u128);
    }
    if count != len as u128 {
        let message = format!("shape {shape:?} has {count} elements, but {len} were given");
        return Err(Error::invalid_argument(operation, message));
    }
    Ok(strides)
}

/// The number of elements from the view's first to its last, which must be within `len`.
fn span(operation: &str, shape: &[usize], strides: &[usize], len: usize) -> Result<usize, Error> {
    if shape.contains(&0) {
        return Ok(0);
    }
    let reaches = shape.iter().zip(strides).map(|(&size, &step)| (size - 1) as u128 * step as u128);
    let span = reaches.fold(1, u128::saturating_add);
    if span > len as u128 {
        let message = format!(
            "shape {shape:?} with strides {strides:?} spans {span} elements, but {len} were given"
        );
        return Err(Error::invalid_argument(operation, message));
    }
    Ok(span as usize)
}

/// For a view that is not empty, and whose span fits in a `usize`.
fn may_overlap(shape: &[usize], strides: &[usize]) -> bool {
    (0..shape.len()).filter(|&axis| shape[axis] > 1).any(|axis| {
        let inner = (0..shape.len()).filter(|&own| own != axis && strides[own] <= strides[axis]);
        strides[axis] <= inner.map(|own| (shape[own] - 1) * strides[own]).sum()
    })
}
