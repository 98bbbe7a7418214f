//! The demo's picture: a kernel of our own, launched through the async API.

#![cfg(target_arch = "wasm32")]

mod julia;

use kernels::runtime::prelude::*;
use wasm_bindgen::prelude::*;

/// Draws frames on a device.
#[wasm_bindgen]
pub struct Painter {
    device: Device,
    reason: String,
}

#[wasm_bindgen]
impl Painter {
    /// Opens the best device. With `takes_software`, a software WebGPU adapter comes before the CPU.
    pub async fn open(takes_software: bool) -> Result<Self, JsError> {
        let any = if takes_software { Device::gpu_async().await.ok() } else { None };
        let device = match any {
            Some(device) => device,
            None => Device::new_async().await?,
        };
        Ok(Self { reason: device.info().reason.clone(), device })
    }

    /// Opens the CPU device.
    pub fn fallback(reason: String) -> Result<Self, JsError> {
        Ok(Self { device: Device::cpu()?, reason })
    }

    /// Which device draws, and why.
    pub fn device(&self) -> String {
        format!("{}, because {}", self.device.info(), self.reason)
    }

    /// The pixels of the set for `c = re + im·i`.
    pub async fn draw(
        &self,
        re: f32,
        im: f32,
        width: u16,
        height: u16,
    ) -> Result<Vec<u32>, JsError> {
        let size @ [width, height] = [width, height].map(usize::from);
        let mut pixels = self.device.empty(width * height)?;
        julia::julia::launch(&self.device, Grid::threads(size), [re, im], width, &mut pixels)?;
        Ok(pixels.to_vec_async().await?)
    }
}

/// The kernel's source.
#[wasm_bindgen]
pub fn rust() -> String {
    include_str!("julia.rs").into()
}

/// What the macro made of it.
#[wasm_bindgen]
pub fn wgsl() -> String {
    julia::julia::WGSL.into()
}
