//! Copies of a tensor from and to JavaScript, and between devices.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use js_sys::{Promise, Uint8Array};
use kernels::runtime::DeviceKind;
use kernels::{Error, View};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use crate::declare::Choice;
use crate::device::Device;
use crate::error::Result;
use crate::tensor::{AnyTensor, DType, any_type, typed};
use crate::value::{Held, Value};

/// Bytes pass through WebAssembly's memory in pieces, since that memory never shrinks. This many
/// stay in a core's cache.
const PIECE: usize = 1 << 17;

/// Each piece from a GPU costs a wait. Its tensors are elsewhere, so there is room.
const GPU_READ_PIECE: usize = 1 << 24;

#[wasm_bindgen]
impl Value {
    /// `bytes` must hold the shape's number of elements.
    pub fn upload(
        device: &Device,
        bytes: &Uint8Array,
        dtype: &str,
        shape: &[usize],
    ) -> Result<Self> {
        let mut tensor = AnyTensor::empty(&device.0, shape, DType::named(dtype))?;
        let mut view = typed!(&mut tensor, x => x.view_mut()?.cast::<u8>())?;
        let len = view.len();
        let mut piece = vec![0; len.min(PIECE)];
        for start in (0..len).step_by(PIECE) {
            let end = len.min(start + PIECE);
            let piece = &mut piece[..end - start];
            bytes.subarray(start as u32, end as u32).copy_to(piece);
            view.slice_mut(start..end)?.write(piece)?;
        }
        Ok(Self(Held::Tensor(tensor)))
    }

    /// Fills `bytes` with the elements, converted to `dtype`. The tensor may be freed meanwhile.
    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn read(&self, bytes: Uint8Array, dtype: &str) -> Result<Promise> {
        let x = self.plain().cast(DType::named(dtype))?;
        let x = any_type!(x => x.contiguous())?;
        Ok(future_to_promise(async move {
            read(typed!(&x, x => x.view().and_then(View::cast)), &bytes).await?;
            Ok(JsValue::UNDEFINED)
        }))
    }

    /// Copies a tensor of the CPU device to another device.
    #[wasm_bindgen(js_name = copyTo)]
    pub fn copy_to(&self, device: &Device) -> Result<Self> {
        let x = self.plain();
        let (x, mut y) =
            (any_type!(x => x.contiguous())?, AnyTensor::empty(&device.0, x.shape(), x.dtype())?);
        {
            let mut to = typed!(&mut y, y => y.view_mut()?.cast::<u8>())?;
            let copy = to.copy_from_async(typed!(&x, x => x.view()?.cast::<u8>())?);
            let Poll::Ready(copied) = pin!(copy).poll(&mut Context::from_waker(Waker::noop()))
            else {
                unreachable!("a read from the CPU device does not wait")
            };
            copied?;
        }
        Ok(Self(Held::Tensor(y)))
    }

    fn plain(&self) -> &AnyTensor {
        let Held::Tensor(x) = &self.0 else { unreachable!("the TypeScript asks `isPlain` first") };
        x
    }
}

async fn read(view: std::result::Result<View<'_, u8>, Error>, bytes: &Uint8Array) -> Result<()> {
    let view = view?;
    let step = if view.device().info().kind == DeviceKind::Cpu { PIECE } else { GPU_READ_PIECE };
    let mut piece = vec![0; view.len().min(step)];
    // A read of nothing still reports earlier errors.
    for start in (0..view.len().max(1)).step_by(step) {
        let end = view.len().min(start + step);
        let piece = &mut piece[..end - start];
        view.slice(start..end)?.read_into_async(piece).await?;
        bytes.subarray(start as u32, end as u32).copy_from(piece);
    }
    Ok(())
}
