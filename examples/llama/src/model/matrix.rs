//! A weight matrix of any stored type and any size.

use std::any::TypeId;

use kernels::{
    Device, Gemm, Precision, Quantization, Quantized, Real, Tensor, bf16, concat, embedding, f16,
};

use crate::{Result, Values};

/// What only the library can refuse, so that it can be recorded.
pub(super) type Launched<T> = Result<Tensor<T>, kernels::Error>;

/// `[rows, columns]`, in blocks of rows that each fit in one binding of the device.
#[derive(Clone)]
pub(super) struct Matrix(Vec<Block>);

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a matrix has few blocks")]
pub(super) enum Block {
    Bf16(Tensor<bf16>),
    F16(Tensor<f16>),
    F32(Tensor<f32>),
    Quantized(Quantized),
}

/// Evaluates an expression of a block's weight, whichever its type. A quantised one may have its own.
macro_rules! with_weight {
    ($block:expr, |$weight:ident| $any:expr) => {
        with_weight!($block, |$weight| $any, |$weight| $any)
    };
    ($block:expr, |$weight:ident| $dense:expr, |$packed:pat_param| $quantized:expr) => {
        match $block {
            Block::Bf16($weight) => $dense,
            Block::F16($weight) => $dense,
            Block::F32($weight) => $dense,
            Block::Quantized($packed) => $quantized,
        }
    };
}

pub(super) use with_weight;

impl Block {
    pub fn rows(&self) -> usize {
        with_weight!(self, |weight| weight.shape()[0])
    }

    /// The gradient of `x`, from that of `x·Wᵀ`.
    pub fn backward(&self, grad: &Tensor) -> Result<Tensor> {
        let gemm = Gemm::new();
        Ok(with_weight!(self, |w| gemm.matmul(grad, w), |w| gemm
            .matmul(grad, &w.dequantize::<f32>()?))?)
    }

    /// Whoever gives up the weights' bits can spare those of the activations too.
    pub fn gemm<'a, T: Real>(&self) -> Gemm<'a, T> {
        let is_quantized = matches!(self, Self::Quantized(_));
        Gemm::new().precision(if is_quantized { Precision::Medium } else { Precision::Highest })
    }

    fn look_up<T: Real>(&self, ids: &Tensor<u32>) -> Launched<T> {
        with_weight!(self, |table| embedding(ids, table)?.to_dtype(), |table| embedding(
            ids,
            &table.dequantize()?
        ))
    }
}

impl Matrix {
    /// `values` must hold at least one row. They keep their type, unless the activations' is `f16`.
    pub fn upload<T: Real>(
        device: &Device,
        values: &Values,
        columns: usize,
        quantization: Option<Quantization>,
    ) -> Result<Self> {
        if quantization.is_none() && TypeId::of::<T>() == TypeId::of::<f16>() {
            let halves = Vec::from_iter(values.clone().into_f32().into_iter().map(f16::from_f32));
            return upload(device, &halves, columns, None, Block::F16);
        }
        match values {
            Values::Bf16(values) => upload(device, values, columns, quantization, Block::Bf16),
            Values::F16(values) => upload(device, values, columns, quantization, Block::F16),
            Values::F32(values) => upload(device, values, columns, quantization, Block::F32),
        }
    }

    /// Each block, after the index of its first row.
    pub fn blocks(&self) -> impl Iterator<Item = (usize, &Block)> {
        (0..).step_by(self.0[0].rows()).zip(&self.0)
    }

    pub fn is_split(&self) -> bool {
        self.0.len() > 1
    }

    /// Rows of the first block.
    pub fn first_rows<T: Real>(&self, ids: &Tensor<u32>) -> Launched<T> {
        self.0[0].look_up(ids)
    }

    /// The rows that `ids` name. There must be at least one, and all must exist.
    pub fn rows<T: Real>(&self, ids: &[u32]) -> Launched<T> {
        let (block_rows, device) =
            (self.0[0].rows() as u32, with_weight!(&self.0[0], |table| table.device()));
        let look_up = |run: &[u32]| {
            let within = Vec::from_iter(run.iter().map(|id| id % block_rows));
            self.0[(run[0] / block_rows) as usize].look_up(&Tensor::from_slice(
                device,
                &within,
                &[run.len()],
            )?)
        };
        join(0, ids.chunk_by(|a, b| a / block_rows == b / block_rows).map(look_up))
    }
}

fn upload<T: Real>(
    device: &Device,
    values: &[T],
    columns: usize,
    quantization: Option<Quantization>,
    dense: fn(Tensor<T>) -> Block,
) -> Result<Matrix> {
    let limits = device.info().limits;
    let bytes = limits.max_binding_bytes.min(limits.max_buffer_bytes) as usize;
    let block_rows = (bytes / size_of::<T>() / columns).max(1);
    let upload = |block: &[T]| {
        let weight = Tensor::from_slice(device, block, &[block.len() / columns, columns])?;
        Ok(match quantization {
            Some(quantization) => Block::Quantized(Quantized::new(&weight, quantization)?),
            None => dense(weight),
        })
    };
    values.chunks(block_rows * columns).map(upload).collect::<Result<_>>().map(Matrix)
}

/// As `concat`, with no copy of a single part.
pub(super) fn join<T: Real>(axis: isize, parts: impl Iterator<Item = Launched<T>>) -> Launched<T> {
    let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
    if parts.len() == 1 { Ok(parts.remove(0)) } else { concat(&parts, axis) }
}
