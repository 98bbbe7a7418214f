//! Tensors that share another's buffer.

use kernel_runtime::{Element, Error};

use super::{Layout, Tensor};

impl<T: Element> Tensor<T> {
    /// A view with two axes swapped. A negative axis counts from the end.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    pub fn transpose(&self, a: isize, b: isize) -> Result<Self, Error> {
        let (a, b) = (self.layout.axis("transpose", a)?, self.layout.axis("transpose", b)?);
        Ok(self.with_layout(self.layout.transpose(a, b)))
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

    /// The same elements in another shape: a view where strides can express it, else a copy.
    ///
    /// # Errors
    ///
    /// If `shape` has another number of elements.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self, Error> {
        let packed = Layout::new("reshape", shape)?;
        if packed.len() != self.len() {
            let message = format!("{:?} and {shape:?} differ in number of elements", self.shape());
            return Err(Error::invalid_argument("reshape", message));
        }
        Ok(match self.layout.reshape(packed) {
            Some(layout) => self.with_layout(layout),
            None => self.copy()?.with_layout(packed),
        })
    }

    fn with_layout(&self, layout: Layout) -> Self {
        Self { buffer: self.buffer.clone(), layout }
    }
}
