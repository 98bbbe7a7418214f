//! Weights of 4 to 8 bits a value.

pub(crate) mod block;
mod gguf;
pub(crate) mod pack;
pub(crate) mod stored;
pub(crate) mod unpack;

use std::fmt;

use kernel_runtime::prelude::*;

use crate::call::{Call, pooled, write};
use crate::format::Format;
use crate::{Real, Tensor, Writable};
use block::{BLOCK, PANEL};
use pack::quantize;
use unpack::{blocks, unpack};

/// The longest K. Some drivers end loops after 65,535 rounds in all.
const MAX_DEPTH: usize = 1 << 16;

/// The storage format of a [`Quantized`] weight. Each block of 32 values along K shares a scale (16 in `Q6K`).
///
/// [`Quantized::new`] produces `Int8` and `Int4`. The others are GGUF's types, which [`Quantized::from_gguf`]
/// loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quantization {
    /// Integers from -128 to 127, which take 8.5 bits per value with their scales.
    Int8,
    /// Integers from -8 to 7, which take 4.5 bits per value with their scales.
    Int4,
    /// GGUF's `Q8_0`, which takes 8.5 bits per value.
    Q8_0,
    /// GGUF's `Q4_0`, which takes 4.5 bits per value.
    Q4_0,
    /// GGUF's `Q4_1`, which also stores a minimum for each block, and takes 5 bits per value.
    Q4_1,
    /// GGUF's `Q5_0`, which takes 5.5 bits per value.
    Q5_0,
    /// GGUF's `Q5_1`, which also stores a minimum for each block, and takes 6 bits per value.
    Q5_1,
    /// GGUF's `Q4_K`, which takes 5 bits per value on the device.
    Q4K,
    /// GGUF's `Q5_K`, which takes 6 bits per value on the device.
    Q5K,
    /// GGUF's `Q6_K`, which takes 7 bits per value on the device.
    Q6K,
}

impl Quantization {
    fn format(self) -> Format {
        match self {
            Self::Int8 => Format::Int8,
            Self::Int4 => Format::Int4,
            Self::Q8_0 => Format::Scaled8,
            Self::Q4_0 => Format::Scaled4,
            Self::Q5_0 => Format::Scaled5,
            Self::Q4_1 | Self::Q4K => Format::Affine4,
            Self::Q5_1 | Self::Q5K => Format::Affine5,
            Self::Q6K => Format::Halved6,
        }
    }
}

/// A block-quantised `[N, K]` weight, for [`linear`](crate::linear) and [`lora`](fn@crate::lora). Clones share
/// the same memory.
#[derive(Clone)]
pub struct Quantized {
    quantization: Quantization,
    shape: [usize; 2],
    words: Tensor<u32>,
}

impl Quantized {
    /// Quantises `weight` on its device.
    ///
    /// The error of a value is at most 1/80 (`Int8`) or 1/5 (`Int4`) of the largest magnitude in its block. A
    /// block that holds NaN or an infinity becomes NaN.
    ///
    /// # Errors
    ///
    /// If the weight is not a matrix, K is over 65,536, or `quantization` is a GGUF type.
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
            _ => Err(call.refuse(format!(
                "cannot quantise to `{quantization:?}`: use `Int8` or `Int4`, or load a GGUF \
                 tensor with `Quantized::from_gguf`"
            ))),
        }
    }

    /// Uploads an `[N, K]` weight from the `bytes` of a tensor in a GGUF file.
    ///
    /// The values are exactly those in the file, except in the K-quants. Their two levels of scales are
    /// multiplied together and rounded to `f16`, with a relative error of at most 2⁻¹¹.
    ///
    /// # Errors
    ///
    /// If `quantization` is not a GGUF type, K is over 65,536 or is not a multiple of the block size, the
    /// number of bytes does not match the shape, or a scale is not finite.
    pub fn from_gguf(
        device: &Device,
        bytes: &[u8],
        quantization: Quantization,
        shape: [usize; 2],
    ) -> Result<Self, Error> {
        let (call, [rows, depth]) = (Call::on("Quantized::from_gguf", device), shape);
        let block @ [values, size] = quantization
            .gguf_block()
            .ok_or_else(|| call.refuse(format!("GGUF has no type `{quantization:?}`")))?;
        call.require(depth <= MAX_DEPTH && depth.is_multiple_of(values), || {
            format!("the weight is {shape:?}, but for `{quantization:?}` K must be a multiple of {values}, and at most {MAX_DEPTH}")
        })?;
        let expected = rows as u128 * (depth / values * size) as u128;
        call.require(expected == bytes.len() as u128, || {
            format!(
                "{shape:?} in `{quantization:?}` takes {expected} bytes, but there are {}",
                bytes.len()
            )
        })?;
        let words = gguf::repack(quantization, block, bytes, shape)
            .map_err(|at| call.refuse(format!("the scale of the block at {at:?} is not finite")))?;
        let words = Tensor::from_slice(
            device,
            &words,
            &[rows.div_ceil(PANEL), depth / BLOCK, quantization.format().block_len()],
        )?;
        call.check_device(&words)?;
        Ok(Self { quantization, shape, words })
    }

    /// The shape of the weight, `[N, K]`.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The format in which the weight is stored.
    pub fn quantization(&self) -> Quantization {
        self.quantization
    }

    /// The device that holds the weight.
    pub fn device(&self) -> &Device {
        self.words.device()
    }

    /// The size in bytes of the weight's integers and scales.
    pub fn bytes(&self) -> u64 {
        self.words.bytes()
    }

    /// Converts the whole weight to a tensor of floats.
    pub fn dequantize<T: Real>(&self) -> Result<Tensor<T>, Error> {
        pooled(self.device(), |y| self.dequantize_into(y))
    }

    /// Like [`Quantized::dequantize`], but writes to the [output](crate#outputs) that you pass.
    pub fn dequantize_into<T: Real>(&self, y: &mut impl Writable<T>) -> Result<(), Error> {
        write("dequantize", y, |y| self.unpack_all(y))
    }

    pub(crate) fn format(&self) -> Format {
        self.quantization.format()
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
                let source =
                    blocks((self.words.view()?, self.format()), [first * stride, stride], len)?;
                unpack(source, depth, y.shaped_mut([1, len, depth])?)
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
        let mut words =
            Tensor::empty(call.device, &[panels, blocks, quantization.format().block_len()])?;
        call.check_device(&words)?;
        let _operation = call.profile(|| ([24, weight.len()], [weight.bytes(), words.bytes()]));
        let (grid, values) = (Grid::groups([panels, blocks]), weight.strided()?);
        quantize::launch::<T, BITS>(call.device, grid, values, words.view_mut()?.cast()?)?;
        Ok(Self { quantization, shape, words })
    }
}

impl fmt::Debug for Quantized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Quantized<{:?}>{:?}", self.quantization, self.shape)
    }
}
