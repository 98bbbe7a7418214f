//! Choosing an adapter, and opening it with all that it offers.

use std::env;

use super::describe::{SCALAR_FEATURES, matrix_features};
use crate::{Error, Features};

/// Which adapters will do, unless the environment names one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Adapters {
    Any,
    Hardware,
}

/// The device, its queue, and its matrix shapes, which only the adapter can tell.
pub(super) async fn open(wanted: Adapters) -> Result<(wgpu::Device, wgpu::Queue, Features), Error> {
    let adapter = choose(wanted).await?;
    let matrices = matrix_features(&adapter);
    let wanted =
        SCALAR_FEATURES.iter().fold(wgpu::Features::empty(), |all, &(_, feature)| all | feature);
    let mut descriptor = wgpu::DeviceDescriptor {
        label: Some("kernel-runtime"),
        required_features: adapter.features() & wanted,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    if matrices != Features::NONE {
        descriptor.required_features |= wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
        // SAFETY: the token accepts that wgpu's experimental features may have bugs. We enable
        // only cooperative matrices, and refuse kernels with a shape that the adapter does not
        // list.
        descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
    }
    match adapter.request_device(&descriptor).await {
        Ok((device, queue)) => Ok((device, queue, matrices)),
        Err(error) => Err(Error::Driver {
            activity: "opening the device",
            message: format!("{}: {error}", adapter.get_info().name),
        }),
    }
}

async fn choose(wanted: Adapters) -> Result<wgpu::Adapter, Error> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let instance = wgpu::Instance::new(descriptor);
    // wgpu ranks software adapters last.
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::from_env()
            .unwrap_or(wgpu::PowerPreference::HighPerformance),
        ..Default::default()
    };
    let best = instance.request_adapter(&options).await;
    let best = best.map_err(|error| Error::NoDevice { reason: format!("no adapter: {error}") })?;
    let wgpu::AdapterInfo { name, device_type, .. } = best.get_info();
    match env::var_os(NAME_VARIABLE).filter(|name| !name.is_empty()) {
        Some(name) => find_by_name(&instance, &name.to_string_lossy()).await,
        None if wanted == Adapters::Hardware && device_type == wgpu::DeviceType::Cpu => {
            Err(Error::NoDevice { reason: format!("the best adapter, {name}, is not hardware") })
        }
        None => Ok(best),
    }
}

const NAME_VARIABLE: &str = "WGPU_ADAPTER_NAME";

/// Matches as wgpu's own helper does, but that one panics when nothing matches.
async fn find_by_name(instance: &wgpu::Instance, wanted: &str) -> Result<wgpu::Adapter, Error> {
    let mut names = Vec::new();
    for adapter in instance.enumerate_adapters(wgpu::Backends::all()).await {
        let name = adapter.get_info().name;
        if name.to_lowercase().contains(&wanted.to_lowercase()) {
            return Ok(adapter);
        }
        names.push(name);
    }
    Err(Error::InvalidSetting {
        variable: NAME_VARIABLE,
        value: wanted.to_owned(),
        expected: format!("part of one of the names {names:?}"),
    })
}

/// Not by `Device::queue`, which panics here if the device's own queue was dropped.
#[cfg(not(target_arch = "wasm32"))]
pub(super) fn belong_together(device: &wgpu::Device, queue: &wgpu::Queue) -> bool {
    use wgpu::wgc::resource::ParentDevice;

    match (device.as_core(), queue.as_core()) {
        (Some(device), Some(queue)) => std::sync::Arc::ptr_eq(&device, queue.device()),
        // A custom wgpu back end does not tell.
        (device, queue) => device.is_none() && queue.is_none(),
    }
}

#[cfg(target_arch = "wasm32")]
pub(super) fn belong_together(device: &wgpu::Device, queue: &wgpu::Queue) -> bool {
    device.queue() == *queue
}
