//! Weights of 8 or 4 bits a value.

pub(crate) mod block;
pub(crate) mod product;

use std::fmt;

use kernel_runtime::prelude::*;

use crate::call::{Call, pooled};
use crate::matmul::product::MAX_DEPTH;
use crate::{Real, Tensor};
use block::{BLOCK, PANEL, dequantize, quantize};
use product::QuantizedFactors;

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
        let (call, device) = (Call::new("quantize", weight), weight.device());
        let (&[rows, depth @ ..=MAX_DEPTH], &[down, across]) = (weight.shape(), weight.strides())
        else {
            let shape = weight.shape();
            return Err(call.refuse(format!(
                "the weight is {shape:?}, but must be [N, K] with K at most {MAX_DEPTH}"
            )));
        };
        call.check_device(weight)?;
        let (panels, blocks) = (rows.div_ceil(PANEL), depth.div_ceil(BLOCK));
        let bits = if quantization == Quantization::Int4 { 4 } else { 8 };
        let mut words = Tensor::<u32>::empty(device, &[panels, blocks, bits, PANEL])?;
        let mut scales = Tensor::<bf16>::empty(device, &[panels, blocks, PANEL])?;
        let _operation =
            call.profile(|| ([24, weight.len()], [weight.bytes(), words.bytes(), scales.bytes()]));

        let (grid, shape, strides) =
            (Grid::groups([panels, blocks]), [rows, depth], [down, across]);
        let (values, packed, steps) =
            (weight.storage()?, words.view_mut()?, scales.view_mut()?.cast()?);
        match quantization {
            Quantization::Int4 => quantize::launch::<T, 4>(
                device,
                grid,
                shape,
                strides,
                values,
                packed.cast()?,
                steps,
            ),
            Quantization::Int8 => quantize::launch::<T, 8>(
                device,
                grid,
                shape,
                strides,
                values,
                packed.cast()?,
                steps,
            ),
        }?;
        Ok(Self { quantization, shape, words, scales })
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
    pub fn dequantize_into<T: Real>(&self, y: &mut Tensor<T>) -> Result<(), Error> {
        let (call, [rows, depth]) = (Call::new("dequantize", &self.words).cutting(), self.shape);
        let y = call.output(y, &self.shape)?;
        let _operation = call.profile(|| ([y.len()], [self.bytes(), y.bytes()]));
        let most = (self.device().info().limits.max_binding_bytes / 8 / depth.max(1) as u64).max(1)
            as usize;
        y.write_as_f32(|mut y| {
            (0..rows).step_by(most).try_for_each(|first| {
                let count = most.min(rows - first);
                self.unpack(
                    first,
                    count,
                    [depth, 1],
                    y.slice_mut(first * depth..(first + count) * depth)?,
                )
            })
        })
    }

    /// As a factor's sizes and strides. An offset in it is the index of a row.
    pub(crate) fn dimensions(&self) -> Vec<(usize, usize)> {
        vec![(self.shape[0], 1), (self.shape[1], 0)]
    }

    /// `x` with its rows in whole, aligned blocks: itself, or else a copy padded with zeros.
    pub(crate) fn in_blocks(x: Tensor) -> Result<Tensor, Error> {
        let (depth, start) = (x.shape()[x.shape().len() - 1], x.layout().span().start);
        match x.is_contiguous() && depth.is_multiple_of(BLOCK) && start.is_multiple_of(BLOCK) {
            true => Ok(x),
            false => x.padded(depth.next_multiple_of(BLOCK)),
        }
    }

    /// `x` must be from [`Self::in_blocks`].
    pub(crate) fn times<'a>(&'a self, x: &'a Tensor) -> Result<QuantizedFactors<'a>, Error> {
        Ok(QuantizedFactors { x: x.storage()?, weight: self })
    }

    pub(crate) fn check_device(&self, call: Call) -> Result<(), Error> {
        call.require(self.device() == call.device, || {
            format!("{self:?} and the other tensors are on different devices")
        })
    }

    fn unpack(
        &self,
        first: usize,
        rows: usize,
        strides: [usize; 2],
        y: ViewMut<f32>,
    ) -> Result<(), Error> {
        let (device, shape) = (self.device(), [rows, self.shape[1]]);
        let grid = Grid::threads([first % PANEL + rows, shape[1].div_ceil(BLOCK)]);
        let (words, scales) = (self.words.view()?, self.scales.view()?.cast()?);
        match self.quantization {
            Quantization::Int4 => dequantize::launch::<4>(
                device,
                grid,
                first,
                shape,
                strides,
                words.cast()?,
                scales,
                y,
            ),
            Quantization::Int8 => dequantize::launch::<8>(
                device,
                grid,
                first,
                shape,
                strides,
                words.cast()?,
                scales,
                y,
            ),
        }
    }
}

impl fmt::Debug for Quantized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Quantized<{:?}>{:?}", self.quantization, self.shape)
    }
}
