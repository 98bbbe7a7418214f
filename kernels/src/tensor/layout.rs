//! Shapes and strides, apart from any memory.

use kernel_runtime::prelude::*;

/// The most dimensions that a tensor has.
#[device]
pub const MAX_RANK: usize = 8;

/// A size that [`Tensor::reshape`](crate::Tensor::reshape) infers from the number of elements, like PyTorch's
/// -1.
pub const INFER: usize = usize::MAX;

/// Where a tensor's elements lie in its buffer.
///
/// The product of the sizes that are not zero fits in a `usize`, so no product of sizes overflows.
#[derive(Clone, Copy)]
pub struct Layout {
    offset: usize,
    rank: usize,
    shape: [usize; MAX_RANK],
    strides: [usize; MAX_RANK],
}

impl Layout {
    /// The row-major layout of `shape`.
    pub fn new(operation: &str, shape: &[usize]) -> Result<Self, Error> {
        let rank = shape.len();
        if rank > MAX_RANK {
            let message =
                format!("shape {shape:?} has {rank} dimensions, but the limit is {MAX_RANK}");
            return Err(Error::invalid_argument(operation, message));
        }
        let mut layout = Self { offset: 0, rank, shape: [1; MAX_RANK], strides: [0; MAX_RANK] };
        let mut stride = 1usize;
        for (axis, &size) in shape.iter().enumerate().rev() {
            (layout.shape[axis], layout.strides[axis]) = (size, stride);
            // As a size, the greatest count would pass for `INFER`.
            stride =
                stride.checked_mul(size.max(1)).filter(|&len| len != INFER).ok_or_else(|| {
                    Error::invalid_argument(
                        operation,
                        format!("shape {shape:?} has too many elements"),
                    )
                })?;
        }
        Ok(layout)
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }

    pub fn strides(&self) -> &[usize] {
        &self.strides[..self.rank]
    }

    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// The size and stride of each axis longer than one, from the innermost.
    pub fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        let axes = (0..self.rank).rev().map(|axis| (self.shape[axis], self.strides[axis]));
        axes.filter(|&(size, _)| size != 1)
    }

    /// The part of the buffer from the first element to the last.
    pub fn span(&self) -> std::ops::Range<usize> {
        if self.len() == 0 {
            return 0..0;
        }
        let last: usize = self.steps().map(|(size, stride)| (size - 1) * stride).sum();
        self.offset..self.offset + last + 1
    }

    pub fn is_contiguous(&self) -> bool {
        let packed = |next, (size, stride)| (stride == next).then(|| next * size);
        self.len() == 0 || self.steps().try_fold(1, packed).is_some()
    }

    /// The index of `axis`, which counts from the end if it is negative.
    pub fn axis(&self, operation: &str, axis: isize) -> Result<usize, Error> {
        let index = if axis < 0 { self.rank.checked_add_signed(axis) } else { Some(axis as usize) };
        index.filter(|&index| index < self.rank).ok_or_else(|| {
            let message = format!("shape {:?} has no axis {axis}", self.shape());
            Error::invalid_argument(operation, message)
        })
    }

    /// The shape as `[outer, len, inner]`, with `axis` in the middle.
    pub fn around(&self, axis: usize) -> [usize; 3] {
        let shape = self.shape();
        [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
    }

    pub fn shape_without(&self, axis: usize) -> Vec<usize> {
        [&self.shape()[..axis], &self.shape()[axis + 1..]].concat()
    }

    /// Whether the last axis is made of whole quads, which each start at a multiple of 4.
    pub fn has_quads(&self) -> bool {
        let Some(last) = self.rank.checked_sub(1) else { return false };
        let is_whole = |count: usize| count.is_multiple_of(4);
        self.strides[last] == 1
            && is_whole(self.shape[last])
            && is_whole(self.offset)
            && self.steps().skip(1).all(|(_, stride)| is_whole(stride))
    }

    pub fn permute(&self, order: &[usize]) -> Self {
        let mut permuted = *self;
        for (to, &from) in order.iter().enumerate() {
            (permuted.shape[to], permuted.strides[to]) = (self.shape[from], self.strides[from]);
        }
        permuted
    }

    pub fn transpose(mut self, a: usize, b: usize) -> Self {
        self.shape.swap(a, b);
        self.strides.swap(a, b);
        self
    }

    pub fn narrow(
        mut self,
        operation: &str,
        axis: usize,
        start: usize,
        len: usize,
    ) -> Result<Self, Error> {
        if start.checked_add(len).is_none_or(|end| end > self.shape[axis]) {
            let shape = self.shape();
            let message = format!(
                "a range of length {len} from index {start} does not fit in axis {axis} \
                 of {shape:?}"
            );
            return Err(Error::invalid_argument(operation, message));
        }
        self.shape[axis] = len;
        if self.len() > 0 {
            self.offset += start * self.strides[axis];
        }
        Ok(self)
    }

    pub fn unfold(&self, axis: usize, len: usize, step: usize) -> Result<Self, Error> {
        let Some(rest) = self.shape[axis].checked_sub(len).filter(|_| step > 0) else {
            let message = format!(
                "cannot unfold axis {axis} of {:?} into windows of {len} with a step of {step}: \
                 a window must fit in the axis, and the step must be at least 1",
                self.shape()
            );
            return Err(Error::invalid_argument("unfold", message));
        };
        let mut shape = [self.shape(), &[len]].concat();
        shape[axis] = (rest / step).saturating_add(1);
        let mut windows =
            Self { offset: self.offset, strides: self.strides, ..Self::new("unfold", &shape)? };
        windows.strides[self.rank] = self.strides[axis];
        windows.strides[axis] *= step.min(rest);
        Ok(windows)
    }

    /// Every `step`th element along `axis`, from the first.
    pub fn step_by(mut self, axis: usize, step: usize) -> Self {
        self.shape[axis] = self.shape[axis].div_ceil(step);
        self.strides[axis] *= if self.shape[axis] > 1 { step } else { 1 };
        self
    }

    /// Repeats the elements to fill the shape of `packed`, to which this one must broadcast.
    pub fn broadcast(&self, mut packed: Self) -> Self {
        let added = packed.rank - self.rank;
        packed.offset = self.offset;
        packed.strides = [0; MAX_RANK];
        for axis in (0..self.rank).filter(|&axis| self.shape[axis] != 1) {
            packed.strides[added + axis] = self.strides[axis];
        }
        packed
    }

    /// As [`Self::broadcast`], for a `shape` that may not suit. `what` names this tensor.
    pub fn expand(&self, operation: &str, what: &str, shape: &[usize]) -> Result<Self, Error> {
        let mut sizes = self.shape().iter().rev().zip(shape.iter().rev());
        if self.rank > shape.len() || sizes.any(|(own, size)| own != size && *own != 1) {
            let message =
                format!("{what} is {:?}, which does not broadcast to {shape:?}", self.shape());
            return Err(Error::invalid_argument(operation, message));
        }
        Ok(self.broadcast(Self::new(operation, shape)?))
    }

    /// The row-major layout of `shape`, which must have as many elements. It may have one [`INFER`].
    pub fn packed_as(&self, shape: &[usize]) -> Result<Self, Error> {
        if let Some(axis) = shape.iter().position(|&size| size == INFER) {
            return self.packed_as(&self.inferring(shape, axis)?);
        }
        let packed = Self::new("reshape", shape)?;
        if packed.len() != self.len() {
            let message = format!(
                "shapes {:?} and {shape:?} have different numbers of elements",
                self.shape()
            );
            return Err(Error::invalid_argument("reshape", message));
        }
        Ok(packed)
    }

    fn inferring(&self, shape: &[usize], axis: usize) -> Result<Vec<usize>, Error> {
        let mut whole = shape.to_vec();
        whole[axis] = 1;
        let known = whole.iter().try_fold(1usize, |len, &size| len.checked_mul(size));
        let size = known.filter(|&known| {
            known > 0 && self.len().is_multiple_of(known) && !whole.contains(&INFER)
        });
        whole[axis] = self.len()
            / size.ok_or_else(|| {
                let shape = format!("{shape:?}").replace(&INFER.to_string(), "INFER");
                let message = format!(
                    "cannot infer a unique size that makes {shape} hold the {} elements of {:?}",
                    self.len(),
                    self.shape()
                );
                Error::invalid_argument("reshape", message)
            })?;
        Ok(whole)
    }

    /// The same elements in the shape of `packed`, which has as many, if strides can express that.
    pub fn reshape(&self, mut packed: Self) -> Option<Self> {
        packed.offset = self.offset;
        if self.is_contiguous() {
            return Some(packed);
        }
        let mut steps = self.steps();
        // A run of evenly spaced elements that the new axes have yet to use up.
        let (mut run, mut stride) = (1, 1);
        for axis in (0..packed.rank).rev() {
            let size = packed.shape[axis];
            while run % size != 0 {
                let (next_size, next_stride) = steps.next()?;
                if run == 1 {
                    stride = next_stride;
                } else if next_stride != run * stride {
                    return None;
                }
                run *= next_size;
            }
            packed.strides[axis] = stride;
            (run, stride) = (run / size, stride * size);
        }
        Some(packed)
    }
}
