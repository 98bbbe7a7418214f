//! How a kernel finds the elements of a strided tensor.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::layout::{Layout, MAX_RANK};

use on_device::Indexer;
pub use on_device::{Flat, FlatMut};

#[device]
mod on_device {
    use std::ops::Index;

    use super::MAX_RANK;

    /// A tensor of any layout, which is indexed in row-major order.
    #[derive(Clone, Copy)]
    pub struct Flat<'a, T> {
        pub(super) data: &'a [T],
        pub(super) indexer: Indexer,
    }

    /// As [`Flat`], to be written.
    pub struct FlatMut<'a, T> {
        pub(super) data: &'a mut [T],
        pub(super) indexer: Indexer,
    }

    impl<T> Index<usize> for Flat<'_, T> {
        type Output = T;

        fn index(&self, index: usize) -> &T {
            &self.data[self.indexer.place(index)]
        }
    }

    impl<T> FlatMut<'_, T> {
        pub fn set(&mut self, index: usize, value: T) {
            self.data[self.indexer.place(index)] = value;
        }
    }

    /// A [`Walk`](super::Walk) as a kernel follows it: each element is `stride` past the last,
    /// and each time that an axis wraps around adds its jump.
    #[derive(Clone, Copy)]
    pub struct Indexer {
        /// The axes but the outermost, which never wraps.
        #[specialize]
        pub(super) inner_axes: usize,
        pub(super) stride: u32,
        pub(super) sizes: [usize; MAX_RANK - 1],
        /// Modulo 2³², since they can lead back.
        pub(super) jumps: [u32; MAX_RANK - 1],
    }

    impl Indexer {
        /// The place in the tensor's storage of its `index`th element in row-major order.
        fn place(self, index: usize) -> usize {
            let (mut wraps, mut place) = (index, self.stride.wrapping_mul(index as u32));
            // As a loop, it is a quarter slower on the CPU.
            #[unroll]
            for axis in 0..MAX_RANK - 1 {
                if axis < self.inner_axes {
                    wraps /= self.sizes[axis];
                    place = place.wrapping_add(self.jumps[axis].wrapping_mul(wraps as u32));
                }
            }
            place as usize
        }
    }
}

/// A tensor's axes from the innermost, with those that continue one another merged.
#[derive(Clone, Copy)]
pub struct Walk {
    /// The index of the outermost axis.
    last: usize,
    sizes: [usize; MAX_RANK],
    strides: [usize; MAX_RANK],
}

/// What a launch takes for a [`Flat`] whose elements hold `W` values each.
pub type FlatView<'a, T, const W: usize> = Host<'a, Flat<'static, [T; W]>>;

impl Walk {
    /// The tensor that lies so in `data`, for a kernel to read.
    pub fn over<T: Element>(self, data: View<'_, T>) -> Host<'_, Flat<'static, T>> {
        Host::<Flat<T>> { data, indexer: self.indexer() }
    }

    /// The same, for a kernel to write.
    pub fn over_mut<T: Element>(self, data: ViewMut<'_, T>) -> Host<'_, FlatMut<'static, T>> {
        Host::<FlatMut<T>> { data, indexer: self.indexer() }
    }

    /// The same walk in steps of four elements, if they always lie together and aligned.
    pub fn in_quads(mut self) -> Option<Self> {
        let whole = |count: &usize| count.is_multiple_of(4);
        if self.strides[0] != 1 || !whole(&self.sizes[0]) || !self.strides[1..].iter().all(whole) {
            return None;
        }
        self.sizes[0] /= 4;
        self.strides[1..].iter_mut().for_each(|stride| *stride /= 4);
        Some(self)
    }

    fn indexer(self) -> Indexer {
        let Self { last, sizes, strides } = self;
        let reach = |axis: usize| sizes[axis].wrapping_mul(strides[axis]);
        Indexer {
            inner_axes: last,
            stride: strides[0] as u32,
            sizes: from_fn(|axis| sizes[axis]),
            jumps: from_fn(|axis| strides[axis + 1].wrapping_sub(reach(axis)) as u32),
        }
    }
}

impl Layout {
    pub fn walk(&self) -> Walk {
        let mut walk = Walk { last: 0, sizes: [1; MAX_RANK], strides: [0; MAX_RANK] };
        let mut steps = self.steps();
        (walk.sizes[0], walk.strides[0]) = steps.next().unwrap_or((1, 0));
        for (size, stride) in steps {
            if Some(stride) == walk.sizes[walk.last].checked_mul(walk.strides[walk.last]) {
                walk.sizes[walk.last] *= size;
            } else {
                walk.last += 1;
                (walk.sizes[walk.last], walk.strides[walk.last]) = (size, stride);
            }
        }
        walk
    }
}
