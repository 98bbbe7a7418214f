//! A weight matrix of any stored type and any size.

use kernels::{Device, Float, Tensor, bf16, embedding, f16, linear};

use crate::{Result, Values};

/// `[rows, columns]`, in blocks of rows that each fit in one binding of the device.
#[derive(Clone)]
pub(super) enum Matrix {
    Bf16(Vec<Tensor<bf16>>),
    F16(Vec<Tensor<f16>>),
    F32(Vec<Tensor<f32>>),
}

impl Matrix {
    /// `values` must hold at least one row.
    pub fn upload(device: &Device, values: &Values, columns: usize) -> Result<Self> {
        Ok(match values {
            Values::Bf16(values) => Self::Bf16(upload(device, values, columns)?),
            Values::F16(values) => Self::F16(upload(device, values, columns)?),
            Values::F32(values) => Self::F32(upload(device, values, columns)?),
        })
    }

    /// `x·Wᵀ`, for `x` of `[tokens, columns]`.
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::Bf16(blocks) => apply(blocks, x),
            Self::F16(blocks) => apply(blocks, x),
            Self::F32(blocks) => apply(blocks, x),
        }
    }

    /// The rows that `ids` name. There must be at least one, and all must exist.
    pub fn rows(&self, ids: &[u32]) -> Result<Tensor> {
        match self {
            Self::Bf16(blocks) => rows(blocks, ids),
            Self::F16(blocks) => rows(blocks, ids),
            Self::F32(blocks) => rows(blocks, ids),
        }
    }
}

fn upload<T: Float>(device: &Device, values: &[T], columns: usize) -> Result<Vec<Tensor<T>>> {
    let limits = device.info().limits;
    let bytes = limits.max_binding_bytes.min(limits.max_buffer_bytes) as usize;
    let block_rows = (bytes / size_of::<T>() / columns).max(1);
    let upload =
        |block: &[T]| Ok(Tensor::from_slice(device, block, &[block.len() / columns, columns])?);
    values.chunks(block_rows * columns).map(upload).collect()
}

fn apply<T: Float>(blocks: &[Tensor<T>], x: &Tensor) -> Result<Tensor> {
    concatenate(1, blocks.iter().map(|block| Ok(linear(x, block)?)))
}

fn rows<T: Float>(blocks: &[Tensor<T>], ids: &[u32]) -> Result<Tensor> {
    let block_rows = blocks[0].shape()[0] as u32;
    let look_up = |run: &[u32]| {
        let block = &blocks[(run[0] / block_rows) as usize];
        let within = Vec::from_iter(run.iter().map(|id| id % block_rows));
        Ok(embedding(&Tensor::from_slice(block.device(), &within, &[run.len()])?, block)?)
    };
    concatenate(0, ids.chunk_by(|a, b| a / block_rows == b / block_rows).map(look_up))
}

/// Joins one or more tensors.
fn concatenate(axis: usize, parts: impl Iterator<Item = Result<Tensor>>) -> Result<Tensor> {
    let mut parts = parts.collect::<Result<Vec<_>>>()?;
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let mut shape = parts[0].shape().to_vec();
    shape[axis] = parts.iter().map(|part| part.shape()[axis]).sum();
    let (mut whole, mut start) = (Tensor::empty(parts[0].device(), &shape)?, 0);
    for part in parts {
        whole.write_at(axis as isize, start, &part)?;
        start += part.shape()[axis];
    }
    Ok(whole)
}
