//! The arguments of a pointwise operation, without their types.

use kernel_runtime::prelude::*;

use super::access::{Reading, Source, Target};
use super::rows::RowSource;
use crate::call::Call;
use crate::dtype::DType;
use crate::erased::Bytes;
use crate::tensor::{Layout, Walk};
use crate::{Real, Scalar, Tensor};

/// An argument of an elementwise operation: a tensor of `T`, a reference to one, or a scalar that is broadcast.
///
/// The scalar is an `f32` if `T` is any [`Real`] type, and otherwise a `T`.
#[diagnostic::on_unimplemented(
    message = "expected a `Tensor<{T}>` or a number, found `{Self}`",
    note = "with a tensor of any float type, a scalar must be an `f32`; use `to_dtype` to \
            convert a tensor"
)]
pub trait Operand<T: Scalar> {
    #[doc(hidden)]
    fn __input(&self, call: Call) -> Result<Input<'_>, Error>;
}

impl<T: Scalar> Operand<T> for Tensor<T> {
    fn __input(&self, call: Call) -> Result<Input<'_>, Error> {
        call.check_device(self)?;
        Input::tensor(self, T::DTYPE)
    }
}

impl<T: Scalar, O: Operand<T>> Operand<T> for &O {
    fn __input(&self, call: Call) -> Result<Input<'_>, Error> {
        O::__input(self, call)
    }
}

impl<T: Real> Operand<T> for f32 {
    fn __input(&self, _: Call) -> Result<Input<'_>, Error> {
        Ok(Input::constant(*self))
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Operand<$ty> for $ty {
            fn __input(&self, _: Call) -> Result<Input<'_>, Error> {
                Ok(Input::constant(*self))
            }
        }
    )*};
}

numbers!(i32, i16, i8, u32, u16, u8, bool);

/// One input of the pointwise kernel.
pub struct Input<'a> {
    /// With these, `reading` is decided by their layout.
    tensor: Option<Bytes<'a>>,
    pub(crate) dtype: DType,
    reading: Reading,
    constant: u32,
    /// A bit for each axis that is read backwards.
    flipped: u32,
    /// In the place of the tensor's own, with the same first element.
    layout: Option<Layout>,
}

impl<'a> Input<'a> {
    /// `dtype` has the size of `T`.
    pub(crate) fn tensor<T: Storable>(x: &'a Tensor<T>, dtype: DType) -> Result<Self, Error> {
        Ok(Self { tensor: Some(Bytes::new(x)?), ..Self::made(Reading::Adjacent, dtype) })
    }

    pub(crate) fn constant<T: Scalar>(value: T) -> Self {
        Self { constant: value.to_word(), ..Self::made(Reading::Constant, T::DTYPE) }
    }

    /// One that needs no buffer.
    pub(crate) fn made(reading: Reading, dtype: DType) -> Self {
        Self { tensor: None, dtype, reading, constant: 0, flipped: 0, layout: None }
    }

    /// A constant becomes the nearest value of `dtype`.
    pub(crate) fn rounded_to(mut self, dtype: DType) -> Self {
        if dtype.size() == 2 {
            [self.constant] = dtype.widen(dtype.to_halves([self.constant]).map(u32::from));
        }
        self
    }

    pub(crate) fn read_as(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }

    /// `axes` has a bit for each axis of the result.
    pub(crate) fn flipped(self, axes: u32) -> Self {
        Self { flipped: axes, ..self }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.tensor.as_ref().map_or(&[], |tensor| tensor.layout.shape())
    }

    pub(crate) fn bytes(&self) -> u64 {
        let len = |layout: Layout| layout.len().min(layout.span().len());
        (self.tensor.as_ref().map_or(0, |tensor| len(tensor.layout)) * self.dtype.size()) as u64
    }

    /// Of a tensor: for a result of `layout`, how far into it the first element is, and the way on.
    pub(crate) fn walk(&self, layout: Layout) -> Option<(usize, Walk)> {
        Some(
            self.layout
                .unwrap_or(self.tensor.as_ref()?.layout)
                .broadcast(layout)
                .walk_flipping(self.flipped),
        )
    }

    /// The argument for a result of `layout`, in rows of `width`.
    pub(crate) fn row_source<'s>(
        &'s self,
        layout: Layout,
        width: usize,
        none: View<'s, u8>,
    ) -> Result<Host<'s, RowSource<'static>>, Error> {
        let (bytes, reading, rows) = match self.tensor.as_ref().zip(self.walk(layout)) {
            Some((tensor, (last, walk))) => {
                let (vectors, first) = tensor.all()?;
                let rows = walk.rows(first + last, width);
                (
                    vectors.cast()?,
                    if rows.step == 0 { Reading::Repeated } else { Reading::Adjacent },
                    rows,
                )
            }
            None => (none, self.reading, Walk::POINT.rows(self.constant as usize, 1)),
        };
        Ok(Host::<RowSource> {
            words: bytes.cast()?,
            halves: bytes.cast()?,
            bytes,
            dtype: self.dtype,
            reading,
            rows,
        })
    }

    /// Its value, if it is one float.
    pub(crate) fn number(&self) -> Option<f32> {
        (self.reading == Reading::Constant && self.dtype.is_float())
            .then(|| f32::from_bits(self.constant))
    }

    /// The argument for a result of `layout`, unless it cannot be read `W` elements at a time.
    pub(crate) fn source<'s, const W: usize>(
        &'s self,
        layout: Layout,
        none: View<'s, u8>,
    ) -> Result<Option<Host<'s, Source<'static, W>>>, Error> {
        let source = |words, reading, first: usize, walk: Walk| {
            let (first, indexer) = (first as u32, walk.indexer());
            Host::<Source<W>> { words, dtype: self.dtype, reading, first, indexer }
        };
        let Some((tensor, (last, walk))) = self.tensor.as_ref().zip(self.walk(layout)) else {
            return Ok(Some(source(
                none.cast()?,
                self.reading,
                self.constant as usize,
                Walk::POINT,
            )));
        };
        let (vectors, first) = tensor.all()?;
        let (words, first) = (vectors.cast()?, first + last);
        Ok(match (walk.in_runs(W).filter(|_| first % W == 0), walk.in_repeats(W)) {
            _ if W == 1 => Some(source(words, Reading::Adjacent, first, walk)),
            (Some(walk), _) => Some(source(words, Reading::Adjacent, first / W, walk)),
            (None, walk) => walk.map(|walk| source(words, Reading::Repeated, first, walk)),
        })
    }
}

/// A contiguous result.
pub(crate) struct Output<'a> {
    bytes: ViewMut<'a, u8>,
    none: [Buffer<u8>; 2],
    pub dtype: DType,
}

impl<'a> Output<'a> {
    /// `dtype` has the size of `T`.
    pub fn new<T: Storable>(y: ViewMut<'a, T>, dtype: DType) -> Result<Self, Error> {
        Ok(Self { none: [y.device().empty(0)?, y.device().empty(0)?], bytes: y.cast()?, dtype })
    }

    pub fn device(&self) -> &'a Device {
        self.bytes.device()
    }

    /// The argument, unless it cannot be written `W` elements at a time.
    pub fn target<const W: usize>(&mut self) -> Option<Host<'_, Target<'static, W>>> {
        let (own, [first, second]) =
            (self.bytes.reborrow(), self.none.each_mut().map(Buffer::view_mut));
        let (words, halves, bytes) = match self.dtype.size() {
            4 => (own, first, second),
            2 => (first, own, second),
            _ => (first, second, own),
        };
        let (words, halves, bytes) = (words.cast().ok()?, halves.cast().ok()?, bytes.cast().ok()?);
        Some(Host::<Target<W>> { words, halves, bytes, dtype: self.dtype })
    }
}
