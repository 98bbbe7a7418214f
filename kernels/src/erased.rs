//! Tensors with their element types as values, for the kernels that take a [`Format`].

use std::ops::{Deref, Range};

use kernel_runtime::prelude::*;

use crate::format::{Format, Sink, Values, Vector};
use crate::tensor::Layout;
use crate::{Real, Tensor};

/// A tensor to read, in a buffer of whole [`Vector`]s.
pub struct Bytes<'a> {
    bytes: View<'a, u8>,
    /// A tensor from a user's buffer may end inside a vector. This is then read in its place.
    padded: Option<Buffer<u8>>,
    /// The bytes of an element.
    size: usize,
    pub(crate) layout: Layout,
}

/// The same, of floats or of quantised weights.
pub struct Erased<'a> {
    elements: Bytes<'a>,
    pub(crate) format: Format,
}

impl<T: Real> Tensor<T> {
    pub(crate) fn erased(&self) -> Result<Erased<'_>, Error> {
        Erased::new(self, T::FORMAT)
    }
}

impl<'a> Erased<'a> {
    pub(crate) fn new<T: Element>(x: &'a Tensor<T>, format: Format) -> Result<Self, Error> {
        Ok(Self { elements: Bytes::new(x)?, format })
    }

    /// The same bytes as floats of another type, from the buffer's start.
    pub(crate) fn with_format(self, format: Format) -> Self {
        Self { elements: Bytes { size: format.size(), ..self.elements }, format }
    }

    pub(crate) fn values(
        &self,
        span: Range<usize>,
        strides: [usize; 3],
    ) -> Result<Host<'_, Values<'static>>, Error> {
        let (vectors, first) = self.vectors(span)?;
        Ok(Host::<Values> { words: vectors.cast()?, format: self.format, first, strides })
    }
}

impl<'a> Deref for Erased<'a> {
    type Target = Bytes<'a>;

    fn deref(&self) -> &Bytes<'a> {
        &self.elements
    }
}

impl<'a> Bytes<'a> {
    pub(crate) fn new<T: Storable>(x: &'a Tensor<T>) -> Result<Self, Error> {
        let (bytes, layout, size) = (x.buffer().cast::<u8>()?, *x.layout(), size_of::<T>());
        let (end, mut padded) = ((layout.span().end * size).next_multiple_of(16), None);
        if end > bytes.len() {
            padded.insert(x.device().empty(end)?).slice_mut(..bytes.len())?.copy_from(bytes)?;
        }
        Ok(Self { bytes, padded, size, layout })
    }

    /// The whole vectors around `span`, which counts from the tensor's first element, and the index
    /// of the span's start among their elements.
    pub(crate) fn vectors(&self, span: Range<usize>) -> Result<(View<'_, Vector>, usize), Error> {
        let [start, end] = [span.start, span.end].map(|index| self.byte_of(index));
        let vectors = self.bytes().slice(start / 16 * 16..end.next_multiple_of(16))?.cast()?;
        Ok((vectors, start % 16 / self.size))
    }

    /// As [`Self::vectors`], for all of the tensor.
    pub(crate) fn all(&self) -> Result<(View<'_, Vector>, usize), Error> {
        self.vectors(0..self.layout.span().len())
    }

    /// The elements of `span`, in groups of `T`'s size.
    pub(crate) fn typed<T: Storable>(&self, span: Range<usize>) -> Result<View<'_, T>, Error> {
        self.bytes().slice(self.byte_of(span.start)..self.byte_of(span.end))?.cast()
    }

    fn byte_of(&self, index: usize) -> usize {
        (self.layout.span().start + index) * self.size
    }

    fn bytes(&self) -> View<'_, u8> {
        self.padded.as_ref().map_or(self.bytes, Buffer::view)
    }
}

/// Floats to write.
pub struct ErasedMut<'a> {
    bytes: ViewMut<'a, u8>,
    none: Buffer<u8>,
    pub(crate) format: Format,
}

impl<'a> ErasedMut<'a> {
    pub(crate) fn new<T: Real>(y: ViewMut<'a, T>) -> Result<Self, Error> {
        Ok(Self { none: y.device().empty(0)?, bytes: y.cast()?, format: T::FORMAT })
    }

    pub(crate) fn all(&mut self) -> Result<Host<'_, Sink<'static>>, Error> {
        self.sink(0..self.bytes.len() / self.format.size())
    }

    pub(crate) fn sink(&mut self, span: Range<usize>) -> Result<Host<'_, Sink<'static>>, Error> {
        let (format, size) = (self.format, self.format.size());
        let own = self.bytes.slice_mut(span.start * size..span.end * size)?;
        let none = self.none.view_mut();
        let (singles, halves) = if format == Format::F32 { (own, none) } else { (none, own) };
        Ok(Host::<Sink> { singles: singles.cast()?, halves: halves.cast()?, format })
    }
}
