//! Listing the devices of a machine, and opening one.

use std::{env, fmt};

use crate::gpu::{self, Gpu, Wanted};
use crate::{Device, DeviceInfo, DeviceKind, Error, checked};

/// A GPU, software driver or CPU that can be opened as a device. [`Device::adapters`] lists them.
#[derive(Clone)]
pub struct Adapter {
    info: DeviceInfo,
    /// `None` for the CPU.
    raw: Option<wgpu::Adapter>,
}

const LISTED: &str = "the program chose it from the list";

impl Adapter {
    /// The information that [`Device::info`] will return once the adapter is opened.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Opens a new device, with the adapter's full limits.
    ///
    /// # Errors
    ///
    /// If the driver fails to open the adapter.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn open(&self) -> Result<Device, Error> {
        pollster::block_on(self.open_async())
    }

    /// The async form of [`Adapter::open`].
    ///
    /// # Errors
    ///
    /// As for [`Adapter::open`].
    pub async fn open_async(&self) -> Result<Device, Error> {
        match &self.raw {
            Some(raw) => Gpu::open(raw, LISTED).await.map(Device::from_backend),
            None => Device::open_cpu(LISTED.into()),
        }
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Adapter({})", self.info)
    }
}

impl Device {
    /// Opens the best device: a hardware GPU if there is one, otherwise the CPU.
    /// [`DeviceInfo::reason`] explains the choice.
    ///
    /// The environment variable `KERNEL_DEVICE` may be `auto` (the default), or `gpu`, `cpu` or `checked`
    /// to open the device that the function of that name opens. Without the `cpu` feature, `auto` also
    /// accepts a software adapter, unless it has a [loop cap](DeviceInfo::loop_cap).
    ///
    /// # Errors
    ///
    /// If `KERNEL_DEVICE` has any other value, or as for the device that it names.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn new() -> Result<Self, Error> {
        pollster::block_on(Self::new_async())
    }

    /// The async form of [`Device::new`].
    ///
    /// # Errors
    ///
    /// As for [`Device::new`].
    pub async fn new_async() -> Result<Self, Error> {
        const VARIABLE: &str = "KERNEL_DEVICE";
        // With no environment to choose it, the checked device need not be linked.
        if cfg!(target_arch = "wasm32") {
            return Self::open_best().await;
        }
        let choice = env::var_os(VARIABLE).unwrap_or_default();
        let is_set = |value| format!("{VARIABLE} is `{value}`");
        match &*choice.to_string_lossy() {
            "" | "auto" => Self::open_best().await,
            "gpu" => Self::open_gpu(Wanted::Any, &is_set("gpu")).await,
            "cpu" => Self::open_cpu(is_set("cpu")),
            "checked" => Self::open_checked(&checked::Options::from_env()?, is_set("checked")),
            other => Err(Error::InvalidSetting {
                variable: VARIABLE,
                value: other.to_owned(),
                expected: "`auto`, `gpu`, `cpu` or `checked`".to_owned(),
            }),
        }
    }

    /// Opens the CPU device, which needs no driver. It runs kernels as vectorised native code on rayon's threads.
    ///
    /// The environment variable `KERNEL_SIMD` overrides the best available instruction set with
    /// another, such as `avx2` or `scalar`.
    ///
    /// # Errors
    ///
    /// If the machine lacks that instruction set, `KERNEL_CPU_FORM` has a bad value, or the `cpu` feature is off.
    pub fn cpu() -> Result<Self, Error> {
        Self::open_cpu("the program asked for the CPU".into())
    }

    /// Opens [the checked device](checked), which finds data races and out-of-range indices in kernels, and
    /// needs no driver. The environment variable `KERNEL_CHECKED` holds its [options](checked::Options).
    ///
    /// # Errors
    ///
    /// If that variable has a bad value, or the `checked` feature is off.
    pub fn checked() -> Result<Self, Error> {
        Self::checked_with(&checked::Options::from_env()?)
    }

    /// Opens the checked device with these options, ignoring `KERNEL_CHECKED`.
    ///
    /// # Errors
    ///
    /// If an option has a bad value, or the `checked` feature is off.
    pub fn checked_with(options: &checked::Options) -> Result<Self, Error> {
        Self::open_checked(options, "the program asked for the checked device".into())
    }

    /// Opens the best wgpu adapter, which may be a software one, with its full limits.
    ///
    /// An adapter with a [loop cap](DeviceInfo::loop_cap) is chosen only if there is no other, and
    /// opening it logs a warning.
    ///
    /// It honours wgpu's environment variables, such as `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and
    /// `WGPU_POWER_PREF`.
    ///
    /// # Errors
    ///
    /// If no adapter can run compute shaders, none matches `WGPU_ADAPTER_NAME`, or the driver
    /// refuses to open it.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn gpu() -> Result<Self, Error> {
        pollster::block_on(Self::gpu_async())
    }

    /// The async form of [`Device::gpu`].
    ///
    /// # Errors
    ///
    /// As for [`Device::gpu`].
    pub async fn gpu_async() -> Result<Self, Error> {
        Self::open_gpu(Wanted::Any, "the program asked for a wgpu adapter").await
    }

    /// Wraps your own wgpu device, so that kernels can run on it.
    ///
    /// It keeps the features and limits that it was opened with, and its error and device-lost handlers.
    ///
    /// Cooperative matrices (tensor cores) are not available, because only the adapter knows their shapes.
    ///
    /// # Errors
    ///
    /// If `queue` belongs to another device, or the limits allow no compute shaders.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self, Error> {
        Gpu::adopt(device, queue).map(Self::from_backend)
    }

    /// Lists the adapters that can run kernels, best first: hardware GPUs, the CPU, software
    /// drivers, and finally drivers with a [loop cap](DeviceInfo::loop_cap).
    ///
    /// One GPU may be listed once for each graphics API. Set `WGPU_BACKEND` to restrict the APIs.
    ///
    /// # Errors
    ///
    /// If `KERNEL_SIMD` or `KERNEL_CPU_FORM` has a bad value.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn adapters() -> Result<Vec<Adapter>, Error> {
        pollster::block_on(Self::adapters_async())
    }

    /// The async form of [`Device::adapters`].
    ///
    /// # Errors
    ///
    /// As for [`Device::adapters`].
    pub async fn adapters_async() -> Result<Vec<Adapter>, Error> {
        let gpus = gpu::list(LISTED).await.into_iter();
        let mut adapters = Vec::from_iter(gpus.map(|(raw, info)| Adapter { info, raw: Some(raw) }));
        if cfg!(feature = "cpu") {
            let info = Self::open_cpu(LISTED.into())?.info().clone();
            adapters.push(Adapter { info, raw: None });
        }
        adapters.sort_by_key(|Adapter { info, .. }| {
            let rank = match info.kind {
                DeviceKind::Discrete => 0,
                DeviceKind::Integrated => 1,
                DeviceKind::Other => 2,
                DeviceKind::Cpu => 3,
                DeviceKind::Software => 4,
            };
            (info.loop_cap.is_some(), rank)
        });
        Ok(adapters)
    }

    async fn open_best() -> Result<Self, Error> {
        let wanted = if cfg!(feature = "cpu") { Wanted::Hardware } else { Wanted::Uncapped };
        match Self::open_gpu(wanted, "it is the best adapter").await {
            Err(error @ Error::InvalidSetting { .. }) => Err(error),
            Err(error) if wanted == Wanted::Hardware => Self::open_cpu(match error {
                Error::NoDevice { reason } => reason,
                error => error.to_string(),
            }),
            result => result,
        }
    }

    async fn open_gpu(wanted: Wanted, reason: &str) -> Result<Self, Error> {
        gpu::choose(wanted, reason).await.map(Self::from_backend)
    }

    #[cfg(feature = "checked")]
    fn open_checked(options: &checked::Options, reason: String) -> Result<Self, Error> {
        checked::open(options, reason).map(Self::from_backend)
    }

    #[cfg(not(feature = "checked"))]
    fn open_checked(_: &checked::Options, reason: String) -> Result<Self, Error> {
        Err(Error::NoDevice { reason: format!("{reason}, but the `checked` feature is off") })
    }

    fn open_cpu(reason: String) -> Result<Self, Error> {
        #[cfg(feature = "cpu")]
        return crate::cpu::open(reason).map(Self::from_backend);
        #[cfg(not(feature = "cpu"))]
        Err(Error::NoDevice { reason: format!("{reason}, but the `cpu` feature is off") })
    }
}
