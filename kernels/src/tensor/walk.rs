//! How a kernel finds the elements of a strided tensor.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::layout::{Layout, MAX_RANK};

pub use on_device::{Flat, FlatMut, Indexer};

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
        pub(crate) fn place(self, index: usize) -> usize {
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
    /// That of one element.
    pub const POINT: Self = Self { last: 0, sizes: [1; MAX_RANK], strides: [0; MAX_RANK] };

    /// The tensor that lies so in `data`, for a kernel to read.
    pub fn over<T: Element>(self, data: View<'_, T>) -> Host<'_, Flat<'static, T>> {
        Host::<Flat<T>> { data, indexer: self.indexer() }
    }

    /// The same, for a kernel to write.
    pub fn over_mut<T: Element>(self, data: ViewMut<'_, T>) -> Host<'_, FlatMut<'static, T>> {
        Host::<FlatMut<T>> { data, indexer: self.indexer() }
    }

    /// The same walk in runs of `len` elements, if those always lie together and aligned.
    pub fn in_runs(mut self, len: usize) -> Option<Self> {
        let whole = |count: &usize| count.is_multiple_of(len);
        if self.strides[0] != 1 || !whole(&self.sizes[0]) || !self.strides[1..].iter().all(whole) {
            return None;
        }
        self.sizes[0] /= len;
        for stride in &mut self.strides[1..] {
            *stride = (stride.cast_signed() / len.cast_signed()).cast_unsigned();
        }
        Some(self)
    }

    /// The same walk with one step for each `len` elements, if those are always one element repeated.
    pub fn in_repeats(mut self, len: usize) -> Option<Self> {
        let repeats = self.strides[0] == 0 && self.sizes[0].is_multiple_of(len);
        self.sizes[0] /= len;
        repeats.then_some(self)
    }

    /// The elements that lie evenly spaced from the first.
    pub fn width(self) -> usize {
        self.sizes[0]
    }

    /// Their spacing, and the walk through every `width`th, which must divide their number.
    pub fn split(mut self, width: usize) -> (usize, Self) {
        let step = self.strides[0];
        (self.sizes[0], self.strides[0]) = (self.sizes[0] / width, step.wrapping_mul(width));
        if self.sizes[0] <= 1 && self.last > 0 {
            self.sizes.rotate_left(1);
            self.strides.rotate_left(1);
            self.last -= 1;
        }
        (step, self)
    }

    pub fn indexer(self) -> Indexer {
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
        self.walk_flipping(0).1
    }

    /// The walk that goes backwards along each axis whose bit is set, after its first place. Its
    /// strides wrap.
    pub fn walk_flipping(&self, axes: u32) -> (usize, Walk) {
        let (mut first, mut walk) = (0, Walk::POINT);
        for (axis, (&size, &stride)) in self.shape().iter().zip(self.strides()).enumerate().rev() {
            let is_flipped = axes >> axis & 1 == 1;
            first += if is_flipped { size.saturating_sub(1) * stride } else { 0 };
            let stride = if is_flipped { stride.wrapping_neg() } else { stride };
            if size == 1 || stride == walk.sizes[walk.last].wrapping_mul(walk.strides[walk.last]) {
                walk.sizes[walk.last] *= size;
            } else {
                walk.last += usize::from(walk.sizes[walk.last] != 1);
                (walk.sizes[walk.last], walk.strides[walk.last]) = (size, stride);
            }
        }
        (first, walk)
    }
}

/// The values of all the options, or `None` if any is missing or there are none.
pub(crate) fn all<T: Copy, const N: usize>(options: [Option<T>; N]) -> Option<[T; N]> {
    let first = options.first().copied()??;
    options.iter().all(Option::is_some).then(|| options.map(|option| option.unwrap_or(first)))
}
