//! Hands the library's shaders to the build script. They are too large for the package's module.

#![cfg(target_arch = "wasm32")]

use js_sys::Array;
use wasm_bindgen::prelude::*;

/// For each shader: its name, its WGSL, its features, its shared bytes, and its workgroup's size.
#[wasm_bindgen(unchecked_return_type = "[string, string, string, number, ...number[]][]")]
pub fn list() -> Array {
    Array::from_iter(kernels::shaders().map(|kernel| {
        let texts =
            [kernel.name(), kernel.wgsl(), &kernel.features().to_string()].map(JsValue::from);
        let numbers = [kernel.shared_bytes()].into_iter().chain(kernel.workgroup_size());
        Array::from_iter(texts.into_iter().chain(numbers.map(JsValue::from)))
    }))
}
