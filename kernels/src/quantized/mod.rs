//! Weights of 8 or 4 bits a value.

pub(crate) mod block;

use std::fmt;

use kernel_runtime::prelude::*;

use crate::call::{Call, pooled, write};
use crate::format::Format;
use crate::{Real, Tensor, Writable};
use block::{BLOCK, PANEL, dequantize, quantize};

/// The longest K. Some drivers end loops after 65,535 rounds in all.
const MAX_DEPTH: usize = 1 << 16;

/// The integers of a [`Quantized`] weight. Each 32 of them, along K, share a `bf16` scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantization {
    /// From -128 to 127: 8.5 bits a value.
    Int8,
    /// From -8 to 7: 4.5 bits a value.
    Int4,
}

/// An `[N, K]` weight in blocks of small integers, for [`linear`](crate::linear) and
/// [`lora`](fn@crate::lora). A clone shares its buffers.
#[derive(Clone)]
pub struct Quantized {
    quantization: Quantization,
    shape: [usize; 2],
    words: Tensor<u32>,
}

impl Quantized {
    /// Quantises `weight` on its device.
    ///
    /// A value is off by at most 1/80 (`Int8`) or 1/5 (`Int4`) of the greatest magnitude in its
    /// block. A block that holds NaN or an infinity becomes NaN.
    ///
    /// # Errors
    ///
    /// If the weight is not a matrix, or K is over 65,536.
    pub fn new<T: Real>(weight: &Tensor<T>, quantization: Quantization) -> Result<Self, Error> {
        let (call, shape) = (Call::new("quantize", weight), weight.shape());
        if !matches!(shape, [_, ..=MAX_DEPTH]) {
            return Err(call.refuse(format!(
                "the weight is {shape:?}, but must be [N, K] with K at most {MAX_DEPTH}"
            )));
        }
        call.check_device(weight)?;
        match quantization {
            Quantization::Int4 => Self::pack::<T, 4>(call, weight, quantization),
            Quantization::Int8 => Self::pack::<T, 8>(call, weight, quantization),
        }
    }

    /// `[N, K]`.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The kind of its integers.
    pub fn quantization(&self) -> Quantization {
        self.quantization
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.words.device()
    }

    /// The bytes of its integers and scales.
    pub fn bytes(&self) -> u64 {
        self.words.bytes()
    }

    /// The values that it stands for.
    pub fn dequantize<T: Real>(&self) -> Result<Tensor<T>, Error> {
        pooled(self.device(), |y| self.dequantize_into(y))
    }

    /// [`Quantized::dequantize`], into your [output](crate#outputs).
    pub fn dequantize_into<T: Real>(&self, y: &mut impl Writable<T>) -> Result<(), Error> {
        write("dequantize", y, |y| self.unpack_all(y))
    }

    pub(crate) fn format(&self) -> Format {
        match self.quantization {
            Quantization::Int8 => Format::Int8,
            Quantization::Int4 => Format::Int4,
        }
    }

    pub(crate) fn words(&self) -> &Tensor<u32> {
        &self.words
    }

    /// With these, the offset of a block's first value is `BLOCK * PANEL` times the block's index.
    pub(crate) fn strides(&self) -> [usize; 2] {
        [self.shape[1].next_multiple_of(BLOCK), PANEL]
    }

    fn unpack_all<T: Real>(&self, y: &mut Tensor<T>) -> Result<(), Error> {
        let (call, [rows, depth]) = (Call::new("dequantize", &self.words).cutting(), self.shape);
        let y = call.output(y, &self.shape)?;
        let _operation = call.profile(|| ([y.len()], [self.bytes(), y.bytes()]));
        let fitting = self.device().info().limits.max_binding_bytes / 8 / depth.max(1) as u64;
        let (most, stride) = ((fitting as usize / PANEL).max(1) * PANEL, self.strides()[0]);
        y.write_as_f32(|mut y| {
            (0..rows).step_by(most).try_for_each(|first| {
                let len = most.min(rows - first);
                let y = y.slice_mut(first * depth..(first + len) * depth)?;
                let source = (self.words.view()?, self.format(), [first * stride, stride]);
                unpack(source, [len, depth], y.shaped_mut([1, len, depth])?)
            })
        })
    }

    fn pack<T: Real, const BITS: usize>(
        call: Call,
        weight: &Tensor<T>,
        quantization: Quantization,
    ) -> Result<Self, Error> {
        let shape = [weight.shape()[0], weight.shape()[1]];
        let (panels, blocks) = (shape[0].div_ceil(PANEL), shape[1].div_ceil(BLOCK));
        let mut words = Tensor::empty(call.device, &[panels, blocks, BITS * PANEL + PANEL / 2])?;
        call.check_device(&words)?;
        let _operation = call.profile(|| ([24, weight.len()], [weight.bytes(), words.bytes()]));
        let (grid, values) = (Grid::groups([panels, blocks]), weight.strided()?);
        quantize::launch::<T, BITS>(call.device, grid, values, words.view_mut()?.cast()?)?;
        Ok(Self { quantization, shape, words })
    }
}

/// Unpacks a part of a weight that starts at a block, given its offset and the stride of its rows.
#[inline]
pub(crate) fn unpack(
    (words, format, [offset, stride]): (View<u32>, Format, [usize; 2]),
    [rows, depth]: [usize; 2],
    y: Host<StridedMut<'static, f32, 3>>,
) -> Result<(), Error> {
    let (device, grid) = (words.device(), Grid::threads([rows, depth.div_ceil(BLOCK)]));
    let (first, row_blocks) = (offset / (BLOCK * PANEL), stride / BLOCK);
    match format {
        Format::Int8 => dequantize::launch::<8>(device, grid, first, row_blocks, words.cast()?, y),
        _ => dequantize::launch::<4>(device, grid, first, row_blocks, words.cast()?, y),
    }
}

impl fmt::Debug for Quantized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Quantized<{:?}>{:?}", self.quantization, self.shape)
    }
}
