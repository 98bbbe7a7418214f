//! Tensors from and to `Float32Array`.

use js_sys::{Float32Array, Promise};
use kernels::Error;
use kernels::runtime::DeviceKind;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use crate::device::Device;
use crate::error::Result;

/// Values pass through WebAssembly's memory in pieces, since that memory never shrinks. This many
/// stay in a core's cache.
const PIECE: usize = 1 << 15;

/// Each piece from a GPU costs a wait. Its tensors are elsewhere, so there is room.
const GPU_READ_PIECE: usize = 1 << 22;

#[wasm_bindgen]
pub struct Tensor(pub(crate) kernels::Tensor);

#[wasm_bindgen]
impl Tensor {
    /// `values` must have the shape's number of elements.
    pub fn upload(device: &Device, values: &Float32Array, shape: &[usize]) -> Result<Self> {
        let mut tensor = kernels::Tensor::empty(&device.0, shape)?;
        let (len, mut view) = (tensor.len(), tensor.view_mut()?);
        let mut piece = vec![0.0; len.min(PIECE)];
        for start in (0..len).step_by(PIECE) {
            let end = len.min(start + PIECE);
            let piece = &mut piece[..end - start];
            values.subarray(start as u32, end as u32).copy_to(piece);
            view.slice_mut(start..end)?.write(piece)?;
        }
        Ok(Self(tensor))
    }

    /// Another handle on the same elements.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.shape().into()
    }

    /// `values` must have the tensor's length. The tensor may be freed meanwhile.
    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn read(&self, values: Float32Array) -> Promise {
        let tensor = self.0.contiguous();
        future_to_promise(async move {
            read(tensor, &values).await?;
            Ok(JsValue::UNDEFINED)
        })
    }
}

async fn read(
    tensor: std::result::Result<kernels::Tensor, Error>,
    values: &Float32Array,
) -> Result<()> {
    let tensor = tensor?;
    let (len, view) = (tensor.len(), tensor.view()?);
    let step = if tensor.device().info().kind == DeviceKind::Cpu { PIECE } else { GPU_READ_PIECE };
    let mut piece = vec![0.0; len.min(step)];
    // A read of nothing still reports earlier errors.
    for start in (0..len.max(1)).step_by(step) {
        let end = len.min(start + step);
        let piece = &mut piece[..end - start];
        view.slice(start..end)?.read_into_async(piece).await?;
        values.subarray(start as u32, end as u32).copy_from(piece);
    }
    Ok(())
}
