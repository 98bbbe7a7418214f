//! Views of a slice with a shape and strides. They are ordinary device code.

// Stable Rust cannot write `N - 1` in a type, so `select` has an `impl` for each rank.
macro_rules! views {
    ($($rank:tt $lower:tt),*) => {
        pub use views::{Strided, StridedMut};

        #[crate::device]
        mod views {
            use std::array::from_fn;
            use std::ops::{Index, IndexMut};

            /// A read-only view with `N` axes, which is indexed as `x[[row, column]]`.
            ///
            /// As a kernel's parameter it comes from [`Buffer::shaped`](crate::Buffer::shaped) or
            /// [`Buffer::strided`](crate::Buffer::strided).
            ///
            /// An index, an axis or a range that does not fit is a panic on the host, and a fault that
            /// [the checked device](crate::checked) reports. Other devices then use some other element
            /// of the buffer, or none.
            #[derive(Clone, Copy, Debug)]
            pub struct Strided<'a, T, const N: usize> {
                pub(crate) data: &'a [T],
                pub(crate) shape: [usize; N],
                pub(crate) strides: [usize; N],
            }

            /// A writable view with `N` axes, which is indexed like a [`Strided`].
            ///
            /// As a kernel's parameter it comes from [`Buffer::shaped_mut`](crate::Buffer::shaped_mut) or
            /// [`Buffer::strided_mut`](crate::Buffer::strided_mut).
            #[derive(Debug)]
            pub struct StridedMut<'a, T, const N: usize> {
                pub(crate) data: &'a mut [T],
                pub(crate) shape: [usize; N],
                pub(crate) strides: [usize; N],
            }

            impl<'a, T, const N: usize> Strided<'a, T, N> {
                /// Views `data` in row-major order. `shape` must have as many elements as `data`.
                pub fn new(data: &'a [T], shape: [usize; N]) -> Self {
                    Self { data, shape, strides: row_major(shape, data.len()) }
                }

                /// The size of each axis.
                #[must_use]
                pub fn shape(&self) -> [usize; N] {
                    self.shape
                }

                /// The distance in elements between neighbours along each axis.
                #[must_use]
                pub fn strides(&self) -> [usize; N] {
                    self.strides
                }

                /// The element at `index`, or `None` if the index is out of range on any axis.
                #[must_use]
                pub fn get(&self, index: [usize; N]) -> Option<&'a T> {
                    if !is_inside(index, self.shape) {
                        return None;
                    }
                    Some(&self.data[offset(index, self.shape, self.strides)])
                }

                /// The view narrowed to `len` elements from `start` along `axis`.
                #[must_use]
                pub fn narrow(self, axis: usize, start: usize, len: usize) -> Self {
                    let shape = narrowed(self.shape, axis, start, len);
                    // An empty view may start past the end.
                    let first = (start * self.strides[axis]).min(self.data.len());
                    Self { data: &self.data[first..], shape, strides: self.strides }
                }

                /// The view with axes `a` and `b` swapped.
                #[must_use]
                pub fn transpose(self, a: usize, b: usize) -> Self {
                    let (shape, strides) = (swapped(self.shape, a, b), swapped(self.strides, a, b));
                    Self { data: self.data, shape, strides }
                }
            }

            impl<'a, T, const N: usize> StridedMut<'a, T, N> {
                /// Views `data` as writable, in row-major order, like [`Strided::new`].
                pub fn new(data: &'a mut [T], shape: [usize; N]) -> Self {
                    let strides = row_major(shape, data.len());
                    Self { data, shape, strides }
                }

                /// The size of each axis.
                #[must_use]
                pub fn shape(&self) -> [usize; N] {
                    self.shape
                }

                /// The distance in elements between neighbours along each axis.
                #[must_use]
                pub fn strides(&self) -> [usize; N] {
                    self.strides
                }

                /// A read-only view of the same elements.
                #[must_use]
                pub fn view(&self) -> Strided<'_, T, N> {
                    Strided { data: &*self.data, shape: self.shape, strides: self.strides }
                }

                /// Reborrows the view, so that you can slice it or pass it on and use it again afterwards.
                pub fn reborrow(&mut self) -> StridedMut<'_, T, N> {
                    StridedMut { data: &mut *self.data, shape: self.shape, strides: self.strides }
                }

                /// The element at `index`, or `None` if the index is out of range on any axis.
                #[must_use]
                pub fn get(&self, index: [usize; N]) -> Option<&T> {
                    self.view().get(index)
                }

                /// A mutable reference to the element at `index`, or `None` if the index is out of range on any axis.
                pub fn get_mut(&mut self, index: [usize; N]) -> Option<&mut T> {
                    if !is_inside(index, self.shape) {
                        return None;
                    }
                    Some(&mut self.data[offset(index, self.shape, self.strides)])
                }

                /// The view narrowed to `len` elements from `start` along `axis`, like [`Strided::narrow`].
                #[must_use]
                pub fn narrow(self, axis: usize, start: usize, len: usize) -> Self {
                    let shape = narrowed(self.shape, axis, start, len);
                    let first = (start * self.strides[axis]).min(self.data.len());
                    Self { data: &mut self.data[first..], shape, strides: self.strides }
                }

                /// The view with axes `a` and `b` swapped, like [`Strided::transpose`].
                #[must_use]
                pub fn transpose(self, a: usize, b: usize) -> Self {
                    let (shape, strides) = (swapped(self.shape, a, b), swapped(self.strides, a, b));
                    Self { data: self.data, shape, strides }
                }
            }

            $(
                impl<'a, T> Strided<'a, T, $rank> {
                    /// The slice at `index` along `axis`, with that axis removed.
                    #[must_use]
                    pub fn select(self, axis: usize, index: usize) -> Strided<'a, T, $lower> {
                        let Self { data, shape, strides } = self.narrow(axis, index, 1);
                        Strided { data, shape: without(shape, axis), strides: without(strides, axis) }
                    }
                }

                impl<'a, T> StridedMut<'a, T, $rank> {
                    /// The slice at `index` along `axis`, with that axis removed.
                    #[must_use]
                    pub fn select(self, axis: usize, index: usize) -> StridedMut<'a, T, $lower> {
                        let Self { data, shape, strides } = self.narrow(axis, index, 1);
                        StridedMut { data, shape: without(shape, axis), strides: without(strides, axis) }
                    }
                }
            )*

            impl<T, const N: usize> Index<[usize; N]> for Strided<'_, T, N> {
                type Output = T;

                fn index(&self, index: [usize; N]) -> &T {
                    &self.data[offset(index, self.shape, self.strides)]
                }
            }

            impl<T, const N: usize> Index<[usize; N]> for StridedMut<'_, T, N> {
                type Output = T;

                fn index(&self, index: [usize; N]) -> &T {
                    &self.data[offset(index, self.shape, self.strides)]
                }
            }

            impl<T, const N: usize> IndexMut<[usize; N]> for StridedMut<'_, T, N> {
                fn index_mut(&mut self, index: [usize; N]) -> &mut T {
                    &mut self.data[offset(index, self.shape, self.strides)]
                }
            }

            fn row_major<const N: usize>(shape: [usize; N], len: usize) -> [usize; N] {
                let (mut strides, mut count) = ([0; N], 1);
                #[unroll]
                for axis in (0..N).rev() {
                    strides[axis] = count;
                    count *= shape[axis];
                }
                assert!(count == len, "shape {shape:?} has {count} elements, but {len} were given");
                strides
            }

            fn is_inside<const N: usize>(index: [usize; N], shape: [usize; N]) -> bool {
                let mut is_inside = true;
                #[unroll]
                for axis in 0..N {
                    is_inside &= index[axis] < shape[axis];
                }
                is_inside
            }

            fn offset<const N: usize>(index: [usize; N], shape: [usize; N], strides: [usize; N]) -> usize {
                assert!(is_inside(index, shape), "index {index:?} is outside shape {shape:?}");
                let mut offset = 0;
                #[unroll]
                for axis in 0..N {
                    offset += index[axis] * strides[axis];
                }
                offset
            }

            fn narrowed<const N: usize>(shape: [usize; N], axis: usize, start: usize, len: usize) -> [usize; N] {
                assert!(
                    start <= shape[axis] && len <= shape[axis] - start,
                    "a range of length {len} from index {start} extends past axis {axis} of shape {shape:?}"
                );
                from_fn(|own| if own == axis { len } else { shape[own] })
            }

            fn swapped<const N: usize>(mut values: [usize; N], a: usize, b: usize) -> [usize; N] {
                values.swap(a, b);
                values
            }

            fn without<const N: usize, const M: usize>(values: [usize; N], axis: usize) -> [usize; M] {
                from_fn(|own| if own < axis { values[own] } else { values[own + 1] })
            }
        }
    };
}

views!(2 1, 3 2, 4 3, 5 4, 6 5, 7 6, 8 7);
