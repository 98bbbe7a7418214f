//! The parts of a device that need no lock, or have their own.

use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

use super::describe::BINDING_UNIT;
use super::faults::{Activity, Faults};
use super::loop_alarm::LoopAlarm;
use super::turn::Turns;
use crate::backend::{Launch, WORD, lock};
use crate::pool::{Allocation, Pool};
use crate::{DeviceInfo, Error};

pub(super) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: DeviceInfo,
    pub faults: Faults,
    pub turns: Turns,
    /// What the start of a storage binding must be a multiple of.
    pub storage_alignment: u64,
    /// The most bytes of immediates that a dispatch gets.
    immediate_limit: u32,
    /// The browser compiles WGSL itself, and does not number submissions.
    pub in_browser: bool,
    /// Whether the driver can abort work, and wgpu then completes it as if it had run.
    pub may_abort: bool,
    /// Only where the driver caps loops.
    pub loop_alarm: Option<LoopAlarm>,
    /// Shared by those who have a view of mapped memory, during which `destroy` would panic.
    pub mapping: RwLock<()>,
    /// Apart from the state, so that dropping a buffer never waits for a submission.
    pool: Mutex<Pool>,
    /// Blocks that nothing owns any more, until the state lets go of them.
    abandoned: Mutex<Vec<Allocation>>,
    /// The staging buffers of failed and cancelled reads, until the state lets go of them.
    discarded: Mutex<Vec<wgpu::Buffer>>,
    /// Tells of a loss at once, also where the handler for that is the program's.
    #[cfg(not(target_arch = "wasm32"))]
    core: Option<std::sync::Arc<wgpu::wgc::device::Device>>,
}

impl Context {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, info: DeviceInfo) -> Result<Self, Error> {
        if !info.limits.allow_kernels() {
            let reason = format!("the limits of {info} allow no compute shaders");
            return Err(Error::NoDevice { reason });
        }
        if info.loop_cap.is_some() && device.limits().max_storage_textures_per_shader_stage == 0 {
            let reason = format!(
                "{info} needs a storage texture to detect loops that are cut short, but its limits \
                 allow none"
            );
            return Err(Error::NoDevice { reason });
        }
        let alignment = device.limits().min_storage_buffer_offset_alignment;
        let has_immediates = device.features().contains(wgpu::Features::IMMEDIATES)
            && device.adapter_info().backend == wgpu::Backend::Vulkan;
        let (faults, mapping, pool, abandoned, discarded) = Default::default();
        let mut context = Self {
            turns: Turns::new(&device),
            storage_alignment: BINDING_UNIT.max(alignment.into()),
            immediate_limit: if has_immediates { device.limits().max_immediate_size } else { 0 },
            in_browser: device.adapter_info().backend == wgpu::Backend::BrowserWebGpu,
            may_abort: device.adapter_info().backend == wgpu::Backend::Metal,
            loop_alarm: None,
            #[cfg(not(target_arch = "wasm32"))]
            core: device.as_core(),
            device,
            queue,
            info,
            faults,
            mapping,
            pool,
            abandoned,
            discarded,
        };
        if let Some(cap) = context.info.loop_cap {
            let create = || LoopAlarm::new(&context.device, cap);
            context.loop_alarm =
                Some(context.attempt(Activity::Other("opening the device"), create)?);
        }
        Ok(context)
    }

    /// Fails if the device is known to have failed.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        #[cfg(not(target_arch = "wasm32"))]
        if self.core.as_ref().is_some_and(|core| !core.is_valid()) {
            return Err(self.faults.lose("it was reset, removed or destroyed"));
        }
        self.faults.check()
    }

    /// The size of the launch's record if it travels as immediates, and otherwise 0.
    pub fn immediate_bytes(&self, launch: &Launch<'_>) -> u32 {
        let kernel = &launch.kernel;
        let bytes = kernel.record_words() as u32 * WORD as u32;
        let is_known = kernel.guarantees().is_some_and(|it| !it.reads_group_count);
        if is_known && !launch.is_guest && bytes <= self.immediate_limit { bytes } else { 0 }
    }

    pub fn pool(&self) -> MutexGuard<'_, Pool> {
        lock(&self.pool)
    }

    pub fn abandon(&self, allocations: impl IntoIterator<Item = Allocation>) {
        lock(&self.abandoned).extend(allocations);
    }

    pub fn take_abandoned(&self) -> Vec<Allocation> {
        std::mem::take(&mut *lock(&self.abandoned))
    }

    /// wgpu's `destroy` deadlocks if another thread drops a buffer that it is unmapping, and that
    /// unmapping is what makes a read fail. So no read drops its own buffer.
    pub fn discard_staging(&self, buffer: wgpu::Buffer) {
        self.pool().remove_staging(buffer.size());
        lock(&self.discarded).push(buffer);
    }

    /// The caller holds the state's lock. After a failure, they live as long as the device.
    pub fn drop_discarded(&self) {
        let mut discarded = lock(&self.discarded);
        if !discarded.is_empty() && self.check().is_ok() {
            discarded.clear();
        }
    }

    pub fn begin_mapped_access(&self) -> RwLockReadGuard<'_, ()> {
        self.mapping.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs wgpu calls, and returns their error. A browser's comes later, at a read.
    pub fn attempt<T>(&self, activity: Activity, calls: impl FnOnce() -> T) -> Result<T, Error> {
        let result = self.turns.take(|| self.faults.capture(&self.device, activity, calls));
        // Error scopes do not see a loss, and it explains what they do see.
        self.check().and(result)
    }

    /// Like [`Self::attempt`], for calls whose failure leaves buffers with the wrong contents.
    pub fn commit<T>(&self, what: &'static str, calls: impl FnOnce() -> T) -> Result<T, Error> {
        self.attempt(Activity::Other(what), calls).map_err(|error| self.faults.fail(error))
    }

    /// A buffer that the host can write starts out mapped.
    pub fn create_buffer(
        &self,
        label: &str,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer, Error> {
        self.attempt(Activity::Allocating(size), || {
            self.handle_for(usage).create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage,
                mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
            })
        })
    }

    /// Dropping a buffer makes wgpu go through all others of the same device handle, which it lists
    /// only to unmap them. So a buffer that is never mapped gets a handle of its own.
    #[cfg_attr(target_arch = "wasm32", expect(unused_variables))]
    fn handle_for(&self, usage: wgpu::BufferUsages) -> wgpu::Device {
        #[cfg(not(target_arch = "wasm32"))]
        if let Some(core) = &self.core
            && !usage.intersects(wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::MAP_WRITE)
        {
            return wgpu::Device::from_core(core.clone());
        }
        self.device.clone()
    }
}
