//! The handle through which a program reaches a device.

use std::sync::Arc;
use std::{env, fmt};

use crate::backend::{Backend, Contents, Wait};
use crate::gpu::{Adapters, Gpu};
use crate::{Buffer, DeviceInfo, Element, Error, Kernel, MemoryStats};

/// Something that holds buffers and runs kernels.
///
/// A clone is cheap, shares the same device, and is equal to the original. Outside the browser a
/// device can be shared between threads.
#[derive(Clone)]
pub struct Device {
    backend: Arc<dyn Backend>,
}

impl Device {
    /// Opens the best device: a hardware GPU, else the CPU. [`DeviceInfo::reason`] says why.
    ///
    /// The environment variable `KERNEL_DEVICE` may be `auto` (the default), `gpu` for
    /// [`Device::gpu`], or `cpu` for [`Device::cpu`]. Without the `cpu` feature, `auto` takes a
    /// software adapter too.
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
        let choice = env::var_os(VARIABLE).unwrap_or_default();
        let is_set = |value| format!("{VARIABLE} is `{value}`");
        match &*choice.to_string_lossy() {
            "" | "auto" => Self::open_best().await,
            "gpu" => Self::open_gpu(Adapters::Any, is_set("gpu")).await,
            "cpu" => Self::open_cpu(is_set("cpu")),
            other => Err(Error::InvalidSetting {
                variable: VARIABLE,
                value: other.to_owned(),
                expected: "`auto`, `gpu` or `cpu`".to_owned(),
            }),
        }
    }

    /// Opens the host's processor, which needs no driver. It runs kernels as vectorised native
    /// code, on rayon's threads.
    ///
    /// The environment variable `KERNEL_SIMD` picks a lower instruction set than the best, such as
    /// `avx2` or `scalar`.
    ///
    /// # Errors
    ///
    /// If the machine lacks that instruction set, or the `cpu` feature is off.
    pub fn cpu() -> Result<Self, Error> {
        Self::open_cpu("the program asked for the CPU".into())
    }

    /// Opens the best wgpu adapter, which may be a software one, with its full limits.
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
        Self::open_gpu(Adapters::Any, "the program asked for a wgpu adapter".into()).await
    }

    /// Runs kernels on a wgpu device that the program already has, with the features and limits
    /// that it was opened with. Its error and device-lost handlers are left as they are.
    ///
    /// Cooperative matrices are not offered, because only the adapter knows their shapes.
    ///
    /// # Errors
    ///
    /// If `queue` belongs to another device, or the limits allow no compute shaders.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self, Error> {
        Gpu::adopt(device, queue).map(Self::from_backend)
    }

    /// The device's name, kind, features and limits.
    pub fn info(&self) -> &DeviceInfo {
        self.backend.info()
    }

    /// Whether the device has the features that `kernel` needs, and room for it in its limits.
    pub fn supports(&self, kernel: &Kernel) -> bool {
        kernel.unmet_need(self.info()).is_none()
    }

    /// Makes a buffer that holds a copy of `data`.
    ///
    /// # Errors
    ///
    /// As for [`Device::zeros`].
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>, Error> {
        let mut buffer = Buffer::new(self, "upload", data.len(), Contents::Unspecified)?;
        buffer.write(data)?;
        Ok(buffer)
    }

    /// Makes a buffer of `len` zeros.
    ///
    /// # Errors
    ///
    /// If it is over [`Limits::max_buffer_bytes`](crate::Limits::max_buffer_bytes), memory runs
    /// out, or the device has failed.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>, Error> {
        Buffer::new(self, "zeros", len, Contents::Zeros)
    }

    /// Makes a buffer of `len` unspecified values, for an output that a kernel overwrites.
    ///
    /// It may hold the contents of a buffer that was dropped on this device.
    ///
    /// # Errors
    ///
    /// As for [`Device::zeros`].
    pub fn empty<T: Element>(&self, len: usize) -> Result<Buffer<T>, Error> {
        Buffer::new(self, "empty", len, Contents::Unspecified)
    }

    /// Waits until all earlier launches and writes are done.
    ///
    /// # Errors
    ///
    /// If any of them failed, or the device was lost.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn sync(&self) -> Result<(), Error> {
        pollster::block_on(self.backend.sync(Wait::Block))
    }

    /// The async form of [`Device::sync`].
    ///
    /// # Errors
    ///
    /// As for [`Device::sync`].
    pub async fn sync_async(&self) -> Result<(), Error> {
        self.backend.sync(Wait::Yield).await
    }

    /// How much memory buffers take, and how well the pool reuses it.
    pub fn memory_stats(&self) -> MemoryStats {
        self.backend.memory_stats()
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    async fn open_best() -> Result<Self, Error> {
        let wanted = if cfg!(feature = "cpu") { Adapters::Hardware } else { Adapters::Any };
        match Self::open_gpu(wanted, "it is the best adapter".into()).await {
            Err(error @ Error::InvalidSetting { .. }) => Err(error),
            Err(error) if wanted == Adapters::Hardware => Self::open_cpu(match error {
                Error::NoDevice { reason } => reason,
                error => error.to_string(),
            }),
            result => result,
        }
    }

    async fn open_gpu(wanted: Adapters, reason: String) -> Result<Self, Error> {
        Gpu::open(wanted, reason).await.map(Self::from_backend)
    }

    fn open_cpu(reason: String) -> Result<Self, Error> {
        #[cfg(feature = "cpu")]
        return crate::cpu::Cpu::open(reason).map(Self::from_backend);
        #[cfg(not(feature = "cpu"))]
        Err(Error::NoDevice { reason: format!("{reason}, but the `cpu` feature is off") })
    }

    fn from_backend(backend: impl Backend + 'static) -> Self {
        Self { backend: Arc::new(backend) }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.backend, &other.backend)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.info())
    }
}
