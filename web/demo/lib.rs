//! The demo's picture: a kernel of our own, launched through the async API.

#![cfg(target_arch = "wasm32")]

mod julia;

use kernels::runtime::prelude::*;
use wasm_bindgen::prelude::*;

/// Draws frames on a device.
#[wasm_bindgen]
pub struct Painter(Device);

#[wasm_bindgen]
impl Painter {
    /// Opens the best device or, if asked to, any WebGPU adapter.
    pub async fn open(needs_webgpu: bool) -> Result<Self, JsError> {
        let device =
            if needs_webgpu { Device::gpu_async().await } else { Device::new_async().await };
        Ok(Self(device?))
    }

    /// Which device draws, and why.
    pub fn device(&self) -> String {
        format!("{}, because {}", self.0.info(), self.0.info().reason)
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
        let mut pixels = self.0.empty(width * height)?;
        julia::julia::launch(&self.0, Grid::threads(size), [re, im], width, &mut pixels)?;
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
