//! Tensors that share another's buffer.

use kernel_runtime::{Error, Storable};

use super::{Layout, Tensor};

impl<T: Storable> Tensor<T> {
    /// A view with two axes swapped. A negative axis counts from the end.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    pub fn transpose(&self, a: isize, b: isize) -> Result<Self, Error> {
        let (a, b) = (self.layout.axis("transpose", a)?, self.layout.axis("transpose", b)?);
        Ok(self.with_layout(self.layout.transpose(a, b)))
    }

    /// A view whose axis `i` is this tensor's axis `axes[i]`.
    ///
    /// # Errors
    ///
    /// If `axes` does not name each axis exactly once.
    pub fn permute(&self, axes: &[isize]) -> Result<Self, Error> {
        let order = axes.iter().map(|&axis| self.layout.axis("permute", axis));
        let order = order.collect::<Result<Vec<_>, _>>()?;
        let rank = self.shape().len();
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            let message = format!("{axes:?} must name each axis of {:?} once", self.shape());
            return Err(Error::invalid_argument("permute", message));
        }
        Ok(self.with_layout(self.layout.permute(&order)))
    }

    /// A view that is broadcast to `shape`: it repeats the elements along axes of size 1 and along new leading
    /// axes.
    ///
    /// # Errors
    ///
    /// If the tensor does not broadcast to `shape`.
    pub fn expand(&self, shape: &[usize]) -> Result<Self, Error> {
        Ok(self.with_layout(self.layout.expand("expand", "the tensor", shape)?))
    }

    /// A view with a new axis of size 1 inserted at position `axis`.
    ///
    /// # Errors
    ///
    /// If `axis` is out of range for the result, or the result would have more than 8 axes.
    pub fn unsqueeze(&self, axis: isize) -> Result<Self, Error> {
        let mut shape = self.shape().to_vec();
        let index = if axis < 0 { axis + shape.len() as isize + 1 } else { axis };
        if !(0..=shape.len() as isize).contains(&index) {
            let message = format!(
                "axis {axis} is out of range for inserting a new axis into shape {shape:?}"
            );
            return Err(Error::invalid_argument("unsqueeze", message));
        }
        shape.insert(index as usize, 1);
        Layout::new("unsqueeze", &shape)?;
        self.reshape(&shape)
    }

    /// A view with `axis` removed if its size is 1. Otherwise the view has the same shape as the tensor.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    pub fn squeeze(&self, axis: isize) -> Result<Self, Error> {
        let axis = self.layout.axis("squeeze", axis)?;
        match self.shape()[axis] {
            1 => self.reshape(&self.layout.shape_without(axis)),
            _ => Ok(self.with_layout(self.layout)),
        }
    }

    /// A view of `len` elements from `start` along `axis`.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range passes its end.
    pub fn narrow(&self, axis: isize, start: usize, len: usize) -> Result<Self, Error> {
        let axis = self.layout.axis("narrow", axis)?;
        Ok(self.with_layout(self.layout.narrow("narrow", axis, start, len)?))
    }

    /// Returns the tensor with a different shape, as a view if the strides allow it and otherwise as a copy.
    /// One size may be [`INFER`](crate::INFER).
    ///
    /// # Errors
    ///
    /// If `shape` has a different number of elements.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self, Error> {
        let packed = self.layout.packed_as(shape)?;
        Ok(match self.layout.reshape(packed) {
            Some(layout) => self.with_layout(layout),
            None => Self { layout: packed, lineage: self.lineage.descend(), ..self.copy()? },
        })
    }

    /// Splits the tensor along `axis` into views of `len` elements each. The last view may be shorter.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or `len` is 0 and the axis is not empty.
    pub fn split(&self, len: usize, axis: isize) -> Result<Vec<Self>, Error> {
        let size = self.shape()[self.layout.axis("split", axis)?];
        if len == 0 && size > 0 {
            return Err(Error::invalid_argument(
                "split",
                format!("an axis of size {size} cannot be split into pieces of size 0"),
            ));
        }
        (0..size.max(1))
            .step_by(len.max(1))
            .map(|start| self.narrow(axis, start, len.min(size - start)))
            .collect()
    }

    /// Splits the tensor along `axis` into consecutive views of the given sizes.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or `sizes` does not add up to the size of that axis.
    pub fn split_with_sizes<const N: usize>(
        &self,
        sizes: [usize; N],
        axis: isize,
    ) -> Result<[Self; N], Error> {
        const NAME: &str = "split_with_sizes";
        let (axis, mut layouts, mut start) = (self.layout.axis(NAME, axis)?, [self.layout; N], 0);
        if sizes.into_iter().try_fold(0, usize::checked_add) != Some(self.shape()[axis]) {
            let message = format!(
                "the sizes {sizes:?} do not add up to the size of axis {axis} of {:?}",
                self.shape()
            );
            return Err(Error::invalid_argument(NAME, message));
        }
        for (layout, len) in layouts.iter_mut().zip(sizes) {
            (*layout, start) = (layout.narrow(NAME, axis, start, len)?, start + len);
        }
        Ok(layouts.map(|layout| self.with_layout(layout)))
    }

    /// A view of the slice at `index` along `axis`, with that axis removed.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the index is past its end.
    pub fn select(&self, axis: isize, index: usize) -> Result<Self, Error> {
        let own = self.layout.axis("select", axis)?;
        self.with_layout(self.layout.narrow("select", own, index, 1)?).squeeze(axis)
    }

    /// A view of sliding windows of `len` elements along `axis`, which start `step` elements apart.
    ///
    /// As in PyTorch's `unfold`, `axis` of the result selects a window, and a new last axis selects an element
    /// in it.
    ///
    /// # Errors
    ///
    /// If there is no such axis, it is shorter than `len`, or `step` is 0.
    pub fn unfold(&self, axis: isize, len: usize, step: usize) -> Result<Self, Error> {
        Ok(self.with_layout(self.layout.unfold(self.layout.axis("unfold", axis)?, len, step)?))
    }

    pub(crate) fn with_layout(&self, layout: Layout) -> Self {
        Self { buffer: self.buffer.clone(), layout, lineage: self.lineage.descend() }
    }
}
