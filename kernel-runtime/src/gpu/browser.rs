//! What a browser tells about its WebGPU, and wgpu does not pass on.

use js_sys::wasm_bindgen::{JsCast, JsValue};
use js_sys::{Reflect, Set};

use crate::Error;

/// Says why there is no WebGPU here, if there is none. Outside a page or a worker, wgpu would panic.
pub(super) fn require_webgpu() -> Result<(), Error> {
    let global = JsValue::from(js_sys::global());
    let has = |path: &[&str]| member(&global, path).is_some();
    let reason = if !has(&["Window"]) && !has(&["WorkerGlobalScope"]) {
        "WebGPU needs a page or a worker, and this is neither"
    } else if has(&["navigator", "gpu"]) {
        return Ok(());
    } else if member(&global, &["isSecureContext"]).is_some_and(|is_secure| is_secure == false) {
        "WebGPU needs a page that was served over HTTPS or from localhost"
    } else {
        "this browser has no WebGPU"
    };
    Err(Error::NoDevice { reason: reason.into() })
}

/// The vendor and the architecture, for a browser that keeps the adapter's name to itself.
pub(super) fn family_name(device: &wgpu::Device) -> String {
    let part = |name| member(device.as_webgpu()?, &["adapterInfo", name])?.as_string();
    let parts = Vec::from_iter(["vendor", "architecture"].into_iter().filter_map(part));
    parts.join(" ").trim().into()
}

/// Whether the browser's WGSL has a language feature. wgpu knows only some of them.
pub(super) fn has_wgsl_feature(name: &str) -> bool {
    let features = member(&js_sys::global(), &["navigator", "gpu", "wgslLanguageFeatures"]);
    // It is no `Set`, but has the methods of one.
    features.is_some_and(|features| features.unchecked_ref::<Set>().has(&name.into()))
}

fn member(object: &JsValue, path: &[&str]) -> Option<JsValue> {
    path.iter().try_fold(object.clone(), |object, &name| {
        let value = Reflect::get(&object, &name.into()).ok()?;
        (!value.is_undefined() && !value.is_null()).then_some(value)
    })
}
