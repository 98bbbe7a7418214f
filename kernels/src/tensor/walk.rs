//! How a kernel finds the elements of a strided tensor.

use kernel_runtime::prelude::*;

use super::layout::{Layout, MAX_RANK};

pub use on_device::Walk;

#[device]
mod on_device {
    use super::MAX_RANK;

    /// A tensor's axes from the innermost, with those that continue one another merged.
    #[derive(Clone, Copy)]
    pub struct Walk {
        /// The index of the outermost axis, which needs no division.
        pub(super) last: usize,
        pub(super) sizes: [usize; MAX_RANK],
        pub(super) strides: [usize; MAX_RANK],
    }

    impl Walk {
        /// The place in the tensor's storage of its `index`th element in row-major order.
        pub fn place(self, index: usize) -> usize {
            if self.last == 0 {
                return index * self.strides[0];
            }
            let (mut rest, mut place) = (index, 0);
            #[unroll]
            for axis in 0..MAX_RANK {
                if axis < self.last {
                    let outer = rest / self.sizes[axis];
                    place += (rest - outer * self.sizes[axis]) * self.strides[axis];
                    rest = outer;
                } else if axis == self.last {
                    place += rest * self.strides[axis];
                }
            }
            place
        }
    }
}

impl Walk {
    /// The same walk in steps of four elements, if they always lie together and aligned.
    pub(crate) fn in_quads(mut self) -> Option<Self> {
        let whole = |count: &usize| count.is_multiple_of(4);
        if self.strides[0] != 1 || !whole(&self.sizes[0]) || !self.strides[1..].iter().all(whole) {
            return None;
        }
        self.sizes[0] /= 4;
        self.strides[1..].iter_mut().for_each(|stride| *stride /= 4);
        Some(self)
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
