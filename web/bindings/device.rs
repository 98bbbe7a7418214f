//! Opening and describing a device.

use js_sys::{Array, Object, Promise};
use kernels::runtime::DeviceKind;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use crate::error::{Failure, Result};

#[wasm_bindgen]
pub struct Device(pub(crate) kernels::Device);

/// A plain object with these members.
macro_rules! object {
    ($($name:ident: $value:expr),* $(,)?) => {
        Object::from_entries(&Array::from_iter([
            $(Array::of2(&stringify!($name).into(), &JsValue::from($value))),*
        ]))
    };
}

#[wasm_bindgen]
impl Device {
    pub async fn best() -> Result<Self> {
        Ok(Self(kernels::Device::new_async().await?))
    }

    pub async fn webgpu() -> Result<Self> {
        Ok(Self(kernels::Device::gpu_async().await?))
    }

    pub fn cpu() -> Result<Self> {
        Ok(Self(kernels::Device::cpu()?))
    }

    pub fn reason(&self) -> String {
        self.0.info().reason.clone()
    }

    #[wasm_bindgen(unchecked_return_type = "import('../description.js').Adapter")]
    pub fn adapter(&self) -> std::result::Result<Object, JsValue> {
        let info = self.0.info();
        let features = info.features.to_string();
        let features = features.split(" | ").filter(|name| *name != "NONE");
        object! {
            name: &info.name,
            kind: match info.kind {
                DeviceKind::Cpu => "cpu",
                DeviceKind::Software => "software",
                _ => "gpu",
            },
            features: Array::from_iter(features.map(JsValue::from)),
            minSubgroupSize: info.subgroup_size.as_ref().map(|sizes| *sizes.start()),
            maxSubgroupSize: info.subgroup_size.as_ref().map(|sizes| *sizes.end()),
        }
    }

    #[wasm_bindgen(unchecked_return_type = "import('../description.js').Limits")]
    pub fn limits(&self) -> std::result::Result<Object, JsValue> {
        let limits = self.0.info().limits;
        object! {
            maxBufferBytes: limits.max_buffer_bytes as f64,
            maxBindingBytes: limits.max_binding_bytes as f64,
            maxBuffers: limits.max_buffers,
            maxSharedBytes: limits.max_shared_bytes,
            maxWorkgroupInvocations: limits.max_workgroup_invocations,
            maxWorkgroupSize: Array::from_iter(limits.max_workgroup_size.map(JsValue::from)),
        }
    }

    #[wasm_bindgen(js_name = memoryStats)]
    #[wasm_bindgen(unchecked_return_type = "import('../description.js').MemoryStats")]
    pub fn memory_stats(&self) -> std::result::Result<Object, JsValue> {
        let stats = self.0.memory_stats();
        object! {
            liveBytes: stats.live_bytes as f64,
            pooledBytes: stats.pooled_bytes as f64,
            peakBytes: stats.peak_bytes as f64,
            stagingBytes: stats.staging_bytes as f64,
            budgetBytes: stats.budget_bytes.map(|bytes| bytes as f64),
            hits: stats.hits as f64,
            allocations: stats.allocations as f64,
        }
    }

    #[wasm_bindgen(js_name = liveBytes)]
    pub fn live_bytes(&self) -> f64 {
        self.0.memory_stats().live_bytes as f64
    }

    #[wasm_bindgen(js_name = setMemoryBudget)]
    pub fn set_memory_budget(&self, bytes: Option<f64>) {
        self.0.set_memory_budget(bytes.map(|bytes| bytes as u64));
    }

    pub fn trim(&self) {
        self.0.trim();
    }

    /// Not `async`, which would borrow the object until it ends.
    #[wasm_bindgen(unchecked_return_type = "Promise<void>")]
    pub fn sync(&self) -> Promise {
        let device = self.0.clone();
        future_to_promise(async move {
            device.sync_async().await.map_err(Failure::from)?;
            Ok(JsValue::UNDEFINED)
        })
    }

    pub fn destroy(&self) {
        self.0.destroy();
    }
}
