//! Choosing an adapter, and opening it with all that it offers.

use std::env;

use super::Gpu;
use super::context::Context;
use super::describe::{SCALAR_FEATURES, describe_adapter, describe_device, matrix_features};
use crate::{DeviceInfo, DeviceKind, Error, Features};
#[cfg(not(target_arch = "wasm32"))]
use {super::probe, crate::backend::Wait};

const NAME_VARIABLE: &str = "WGPU_ADAPTER_NAME";
const KIND_VARIABLE: &str = "KERNEL_ADAPTER_KIND";

const IN_BROWSER: bool = cfg!(target_arch = "wasm32");

/// Which adapters will do, unless the environment names one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Any,
    Uncapped,
    Hardware,
}

/// The adapters that can run kernels. Some are opened for a moment: to probe them, or in a browser
/// to find their name.
pub(crate) async fn list(reason: &str) -> Vec<(wgpu::Adapter, DeviceInfo)> {
    let mut listed = Vec::new();
    for adapter in ranked().await.unwrap_or_default() {
        let info = match describe_adapter(&adapter, reason) {
            info if !can_compute(&adapter) || !info.limits.allow_kernels() => continue,
            #[cfg(not(target_arch = "wasm32"))]
            info if !probe::is_suspected(&info) => info,
            _ => match Gpu::open_quietly(&adapter, reason).await {
                Ok(gpu) => gpu.context.info,
                Err(_) => continue,
            },
        };
        listed.push((adapter, info));
    }
    listed
}

/// Opens the best adapter that works. One with a loop cap is the last resort.
pub(crate) async fn choose(mut wanted: Wanted, reason: &str) -> Result<Gpu, Error> {
    let mut candidates = ranked().await?;
    if let Some(name) = env::var_os(NAME_VARIABLE).filter(|name| !name.is_empty()) {
        keep_named(&mut candidates, &name.to_string_lossy())?;
        wanted = Wanted::Any;
    }
    let (mut last_resort, mut first_refusal) = (None, None);
    for adapter in candidates {
        let wgpu::AdapterInfo { name, device_type, .. } = adapter.get_info();
        let name = if name.is_empty() { name } else { format!(", {name},") };
        let passed_over =
            |why: &str| Error::NoDevice { reason: format!("the best adapter{name} {why}") };
        let refusal = if wanted == Wanted::Hardware && device_type == wgpu::DeviceType::Cpu {
            passed_over("is not hardware")
        } else if !can_compute(&adapter) {
            passed_over("has no compute shaders")
        } else {
            match Gpu::open_quietly(&adapter, reason).await {
                Ok(gpu) if gpu.context.info.loop_cap.is_none() => return Ok(gpu),
                Ok(gpu) => {
                    last_resort = last_resort.or((wanted == Wanted::Any).then_some(gpu));
                    passed_over("cuts long loops short")
                }
                Err(error) => error,
            }
        };
        first_refusal.get_or_insert(refusal);
    }
    let refusal = || first_refusal.expect("there was a candidate");
    last_resort.inspect(|gpu| warn_of_loop_cap(&gpu.context.info)).ok_or_else(refusal)
}

/// wgpu's choice, which is software only if all are, and then the others.
async fn ranked() -> Result<Vec<wgpu::Adapter>, Error> {
    #[cfg(target_arch = "wasm32")]
    super::browser::require_webgpu()?;
    let descriptor = instance_descriptor(wgpu::Instance::enabled_backend_features());
    let instance = wgpu::Instance::new(descriptor.with_env());
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::from_env()
            .unwrap_or(wgpu::PowerPreference::HighPerformance),
        ..Default::default()
    };
    let best = instance.request_adapter(&options).await;
    let best = best.map_err(|error| Error::NoDevice {
        reason: match IN_BROWSER {
            true => "the browser offers no WebGPU adapter".into(),
            false => format!("no adapter: {error}"),
        },
    })?;
    let mut adapters = instance.enumerate_adapters(wgpu::Backends::all()).await;
    adapters.retain(|other| other.get_info() != best.get_info());
    adapters.sort_by_key(|other| other.get_info().device_type == wgpu::DeviceType::Cpu);
    adapters.insert(0, best);
    Ok(adapters)
}

/// wgpu's own has the flag `DEBUG` in a debug build, with which DX12 does not optimise shaders.
fn instance_descriptor(available: wgpu::Backends) -> wgpu::InstanceDescriptor {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    if available.contains(wgpu::Backends::DX12) {
        descriptor.flags.remove(wgpu::InstanceFlags::DEBUG);
    }
    descriptor
}

/// Matches as wgpu's own helper does, but that one panics when nothing matches.
fn keep_named(adapters: &mut Vec<wgpu::Adapter>, wanted: &str) -> Result<(), Error> {
    let names = Vec::from_iter(adapters.iter().map(|adapter| adapter.get_info().name));
    adapters
        .retain(|adapter| adapter.get_info().name.to_lowercase().contains(&wanted.to_lowercase()));
    if !adapters.is_empty() {
        return Ok(());
    }
    Err(Error::InvalidSetting {
        variable: NAME_VARIABLE,
        value: wanted.to_owned(),
        expected: format!("part of one of the names {names:?}"),
    })
}

/// Lets a software driver run the variants that a GPU gets, and the reverse.
fn with_played_kind(info: DeviceInfo) -> Result<DeviceInfo, Error> {
    let Some(name) = env::var_os(KIND_VARIABLE).filter(|name| !name.is_empty()) else {
        return Ok(info);
    };
    match name.to_str().and_then(DeviceKind::named).filter(|&kind| kind != DeviceKind::Cpu) {
        Some(kind) => {
            let name = format!("{}, really {}", info.name, info.kind);
            Ok(DeviceInfo { kind, name, ..info })
        }
        None => Err(Error::InvalidSetting {
            variable: KIND_VARIABLE,
            value: name.to_string_lossy().into(),
            expected: "`discrete`, `integrated`, `software` or `other`".into(),
        }),
    }
}

fn warn_of_loop_cap(info: &DeviceInfo) {
    if info.loop_cap.is_some() {
        log::warn!("{info} will fail on a kernel whose loops exceed that cap; use `Device::cpu`");
    }
}

fn can_compute(adapter: &wgpu::Adapter) -> bool {
    adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
}

impl Gpu {
    pub async fn open(adapter: &wgpu::Adapter, reason: &str) -> Result<Self, Error> {
        // A browser's adapter opens only once.
        let renewed = if IN_BROWSER { ranked().await? } else { Vec::new() };
        let same = renewed.iter().find(|other| other.get_info() == adapter.get_info());
        Self::open_quietly(same.unwrap_or(adapter), reason)
            .await
            .inspect(|gpu| warn_of_loop_cap(&gpu.context.info))
    }

    pub fn adopt(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self, Error> {
        if !belong_together(&device, &queue) {
            let message = "the queue belongs to another device";
            return Err(Error::invalid_argument("from_wgpu", message));
        }
        let info = describe_device(&device, "the program supplied the wgpu device");
        #[cfg(not(target_arch = "wasm32"))]
        let info = pollster::block_on(probe::probe(&device, &queue, info, Wait::Block))?;
        warn_of_loop_cap(&info);
        Self::new(Context::new(device, queue, info)?)
    }

    async fn open_quietly(adapter: &wgpu::Adapter, reason: &str) -> Result<Self, Error> {
        let info = describe_adapter(adapter, reason);
        let (device, queue) = request_device(adapter).await.map_err(|error| Error::Driver {
            activity: "opening the device",
            message: format!("{info}: {}", refusal(&error)),
        })?;
        let info = DeviceInfo { name: describe_device(&device, reason).name, ..info };
        #[cfg(not(target_arch = "wasm32"))]
        let info = probe::probe(&device, &queue, info, Wait::Yield).await?;
        let context = Context::new(device, queue, with_played_kind(info)?)?;
        context.faults.listen_to(&context.device);
        Self::new(context)
    }
}

/// wgpu shows a browser's exception as `JsValue(..)`, with its stack trace.
fn refusal(error: &wgpu::RequestDeviceError) -> String {
    let text = error.to_string();
    let thrown =
        text.strip_prefix("JsValue(").and_then(|rest| rest.strip_suffix(')')?.lines().next());
    thrown.unwrap_or(&text).into()
}

async fn request_device(
    adapter: &wgpu::Adapter,
) -> Result<(wgpu::Device, wgpu::Queue), wgpu::RequestDeviceError> {
    let timing = wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
    let queries = timing | wgpu::Features::COMPUTE_PIPELINE_SUBGROUP_SIZE;
    let wanted = SCALAR_FEATURES.iter().fold(queries, |all, &(_, feature)| all | feature);
    let mut descriptor = wgpu::DeviceDescriptor {
        label: Some("kernel-runtime"),
        required_features: adapter.features() & wanted,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    // Other back ends copy them into a buffer, or have never been timed with them.
    if adapter.get_info().backend == wgpu::Backend::Vulkan {
        descriptor.required_features |= adapter.features() & wgpu::Features::IMMEDIATES;
    }
    if matrix_features(adapter) != Features::NONE {
        descriptor.required_features |= wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
        // SAFETY: the token accepts that wgpu's experimental features may have bugs. We enable
        // only cooperative matrices, and refuse kernels with a shape that the adapter does not
        // list.
        descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
    }
    adapter.request_device(&descriptor).await
}

/// Not by `Device::queue`, which panics here if the device's own queue was dropped.
#[cfg(not(target_arch = "wasm32"))]
fn belong_together(device: &wgpu::Device, queue: &wgpu::Queue) -> bool {
    use wgpu::wgc::resource::ParentDevice;

    match (device.as_core(), queue.as_core()) {
        (Some(device), Some(queue)) => std::sync::Arc::ptr_eq(&device, queue.device()),
        // A custom wgpu back end does not tell.
        (device, queue) => device.is_none() && queue.is_none(),
    }
}

#[cfg(target_arch = "wasm32")]
fn belong_together(device: &wgpu::Device, queue: &wgpu::Queue) -> bool {
    device.queue() == *queue
}

#[cfg(test)]
mod tests {
    use wgpu::{Backends, InstanceFlags};

    #[test]
    fn dx12_optimises_shaders_in_every_build() {
        let flags = |available| super::instance_descriptor(available).flags;
        assert_eq!(flags(Backends::all()), InstanceFlags::default() - InstanceFlags::DEBUG);
        assert_eq!(flags(Backends::VULKAN), InstanceFlags::default());
    }
}
