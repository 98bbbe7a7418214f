//! A weight matrix of any stored type and any size.

use std::any::TypeId;

use kernels::{
    Device, Gemm, Precision, Quantization, Quantized, Real, Tensor, bf16, concat, embedding, f16,
};

use crate::weights::Stored;
use crate::{Result, Values};

/// What only the library can refuse, so that it can be recorded.
pub(super) type Launched<T> = Result<Tensor<T>, kernels::Error>;

/// `[rows, columns]`, in blocks of rows that each have one type and fit in one binding of the device.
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

    /// The `precision` is that for a quantised weight.
    pub fn gemm<'a, T: Real>(&self, precision: Precision) -> Gemm<'a, T> {
        let is_quantized = matches!(self, Self::Quantized(_));
        Gemm::new().precision(if is_quantized { precision } else { Precision::Highest })
    }

    fn look_up<T: Real>(&self, ids: &Tensor<u32>) -> Launched<T> {
        with_weight!(self, |table| embedding(ids, table)?.to_dtype(), |table| table.embedding(ids))
    }
}

impl Matrix {
    /// There must be at least one row. Floats are quantised if that is asked for. Otherwise they keep
    /// their type, unless the activations' is `f16`.
    pub fn upload<T: Real>(
        device: &Device,
        stored: &Stored,
        columns: usize,
        quantization: Option<Quantization>,
    ) -> Result<Self, kernels::Error> {
        let values = match stored {
            Stored::Floats(values) => values,
            Stored::Blocks(kind, bytes) => return upload_blocks(device, *kind, bytes, columns),
        };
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

    /// One under another.
    pub fn stack(parts: Vec<Self>) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }

    /// Each block, after the index of its first row.
    pub fn blocks(&self) -> impl Iterator<Item = (usize, &Block)> {
        self.0
            .iter()
            .scan(0, |next, block| Some((std::mem::replace(next, *next + block.rows()), block)))
    }

    pub fn is_split(&self) -> bool {
        self.0.len() > 1
    }

    /// Rows of the first block.
    pub fn first_rows<T: Real>(&self, ids: &Tensor<u32>) -> Launched<T> {
        self.0[0].look_up(ids)
    }

    /// The rows that `ids` name. There must be at least one, and all must exist. It must not be a stack.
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
) -> Result<Matrix, kernels::Error> {
    let block_rows = fitting_rows(device, size_of::<T>() * columns);
    let upload = |block: &[T]| {
        let weight = Tensor::from_slice(device, block, &[block.len() / columns, columns])?;
        Ok(match quantization {
            Some(quantization) => Block::Quantized(Quantized::new(&weight, quantization)?),
            None => dense(weight),
        })
    };
    values.chunks(block_rows * columns).map(upload).collect::<Result<_, _>>().map(Matrix)
}

fn upload_blocks(
    device: &Device,
    kind: Quantization,
    bytes: &[u8],
    columns: usize,
) -> Result<Matrix, kernels::Error> {
    let row_bytes = kind.gguf_block().map_or(columns, |[values, size]| columns / values * size);
    // On the device, rows go in sixteens, and a value takes at most 9 bits.
    let block_rows = 16 * fitting_rows(device, 18 * columns);
    let upload = |block: &[u8]| {
        Quantized::from_gguf(device, block, kind, [block.len() / row_bytes, columns])
            .map(Block::Quantized)
    };
    bytes
        .chunks(block_rows.saturating_mul(row_bytes))
        .map(upload)
        .collect::<Result<_, _>>()
        .map(Matrix)
}

fn fitting_rows(device: &Device, row_bytes: usize) -> usize {
    let limits = device.info().limits;
    (limits.max_binding_bytes.min(limits.max_buffer_bytes) as usize / row_bytes).max(1)
}

/// As `concat`, with no copy of a single part.
pub(super) fn join<T: Real>(axis: isize, parts: impl Iterator<Item = Launched<T>>) -> Launched<T> {
    let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
    if parts.len() == 1 { Ok(parts.remove(0)) } else { concat(&parts, axis) }
}
