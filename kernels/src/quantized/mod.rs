//! Weights of 8 or 4 bits a value.

pub(crate) mod block;
pub(crate) mod product;

use std::fmt;
use std::ops::Range;

use kernel_runtime::prelude::*;

use crate::call::{Call, pooled, write};
use crate::matmul::product::MAX_DEPTH;
use crate::{Real, Tensor, Writable};
use block::{BLOCK, PANEL, dequantize, quantize};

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
    scales: Tensor<bf16>,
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
        self.words.bytes() + self.scales.bytes()
    }

    /// The values that it stands for.
    pub fn dequantize<T: Real>(&self) -> Result<Tensor<T>, Error> {
        pooled(self.device(), |y| self.dequantize_into(y))
    }

    /// [`Quantized::dequantize`], into your [output](crate#outputs).
    pub fn dequantize_into<T: Real>(&self, y: &mut impl Writable<T>) -> Result<(), Error> {
        write("dequantize", y, |y| self.unpack_all(y))
    }

    fn unpack_all<T: Real>(&self, y: &mut Tensor<T>) -> Result<(), Error> {
        let (call, [rows, depth]) = (Call::new("dequantize", &self.words).cutting(), self.shape);
        let y = call.output(y, &self.shape)?;
        let _operation = call.profile(|| ([y.len()], [self.bytes(), y.bytes()]));
        let most = (self.device().info().limits.max_binding_bytes / 8 / depth.max(1) as u64).max(1)
            as usize;
        y.write_as_f32(|mut y| {
            (0..rows).step_by(most).try_for_each(|first| {
                let end = rows.min(first + most);
                self.unpack(first..end, [depth, 1], y.slice_mut(first * depth..end * depth)?)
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
        let mut words = Tensor::<u32>::empty(call.device, &[panels, blocks, BITS, PANEL])?;
        let mut scales = Tensor::<bf16>::empty(call.device, &[panels, blocks, PANEL])?;
        let _operation =
            call.profile(|| ([24, weight.len()], [weight.bytes(), words.bytes(), scales.bytes()]));
        let (grid, values) = (Grid::groups([panels, blocks]), weight.strided()?);
        let (packed, steps) = (words.view_mut()?.cast()?, scales.view_mut()?.cast()?);
        quantize::launch::<T, BITS>(call.device, grid, values, packed, steps)?;
        Ok(Self { quantization, shape, words, scales })
    }

    /// Writes the values of some `rows` to `y`, which has these `strides`.
    #[inline]
    fn unpack(
        &self,
        rows: Range<usize>,
        strides: [usize; 2],
        y: ViewMut<f32>,
    ) -> Result<(), Error> {
        match self.quantization {
            Quantization::Int4 => self.unpack_bits::<4>(rows, strides, y),
            Quantization::Int8 => self.unpack_bits::<8>(rows, strides, y),
        }
    }

    fn unpack_bits<const BITS: usize>(
        &self,
        rows: Range<usize>,
        strides: [usize; 2],
        y: ViewMut<f32>,
    ) -> Result<(), Error> {
        let (first, shape) = (rows.start, [rows.len(), self.shape[1]]);
        let grid = Grid::threads([first % PANEL + shape[0], shape[1].div_ceil(BLOCK)]);
        let (words, scales) = (self.words.view()?.cast()?, self.scales.view()?.cast()?);
        let y = y.strided_mut(shape, strides)?;
        dequantize::launch::<BITS>(self.device(), grid, first, words, scales, y)
    }
}

impl fmt::Debug for Quantized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Quantized<{:?}>{:?}", self.quantization, self.shape)
    }
}
