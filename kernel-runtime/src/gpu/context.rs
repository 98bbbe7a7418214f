//! The parts of a device that never change, and so need no lock.

use super::describe::{BINDING_UNIT, describe};
use super::faults::{Activity, Faults};
use crate::{DeviceInfo, Error, Features};

pub(super) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: DeviceInfo,
    pub faults: Faults,
    /// What the start of a storage binding must be a multiple of.
    pub storage_alignment: u64,
    /// The browser compiles WGSL itself, and does not number submissions.
    pub in_browser: bool,
}

impl Context {
    pub fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        matrices: Features,
        reason: String,
    ) -> Result<Self, Error> {
        let info = describe(&device, matrices, reason);
        if info.limits.max_groups_per_dispatch == 0 || info.limits.max_buffers == 0 {
            let reason = format!("the limits of {info} allow no compute shaders");
            return Err(Error::NoDevice { reason });
        }
        let alignment = device.limits().min_storage_buffer_offset_alignment;
        Ok(Self {
            storage_alignment: BINDING_UNIT.max(alignment.into()),
            in_browser: device.adapter_info().backend == wgpu::Backend::BrowserWebGpu,
            faults: Faults::default(),
            device,
            queue,
            info,
        })
    }

    /// Runs wgpu calls, and returns their error. A browser's comes later, at a read.
    pub fn attempt<T>(&self, activity: Activity, calls: impl FnOnce() -> T) -> Result<T, Error> {
        self.faults.capture(&self.device, activity, calls)
    }

    /// Like [`Self::attempt`], for calls whose failure leaves buffers with the wrong contents.
    pub fn commit<T>(&self, what: &'static str, calls: impl FnOnce() -> T) -> Result<T, Error> {
        self.attempt(Activity::Other(what), calls).map_err(|error| self.faults.fail(error))
    }

    pub fn create_buffer(
        &self,
        label: &str,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer, Error> {
        self.attempt(Activity::Allocating(size), || {
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage,
                mapped_at_creation: false,
            })
        })
    }
}
