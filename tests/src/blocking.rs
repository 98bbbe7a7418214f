//! The calls that block, which a browser's build lacks. Here each waits for its `_async` form.

#![allow(missing_docs)]

use kernels::runtime::{Buffer, Kernel, Profile, Profiler, Shader, Storable, Tuned, View, ViewMut};
use kernels::{Device, Error, Tensor};

use crate::host::{block_on, variable};

pub trait BlockingDevice {
    #[allow(clippy::new_ret_no_self)]
    fn new() -> Result<Device, Error> {
        match variable("KERNEL_DEVICE").as_deref() {
            Some("gpu") => Self::gpu(),
            _ => block_on(Device::new_async()),
        }
    }

    fn gpu() -> Result<Device, Error> {
        block_on(Device::gpu_async())
    }

    fn sync(&self) -> Result<(), Error>;

    fn warm_up(&self, kernels: &[&'static Kernel]) -> Result<(), Error>;

    fn tune<T>(&self, calls: impl FnOnce() -> Result<T, Error>) -> Result<(Vec<Tuned>, T), Error>;
}

impl BlockingDevice for Device {
    fn sync(&self) -> Result<(), Error> {
        block_on(self.sync_async())
    }

    fn warm_up(&self, kernels: &[&'static Kernel]) -> Result<(), Error> {
        block_on(self.warm_up_async(kernels))
    }

    fn tune<T>(&self, calls: impl FnOnce() -> Result<T, Error>) -> Result<(Vec<Tuned>, T), Error> {
        block_on(self.tune_async(calls))
    }
}

pub trait BlockingRead<T> {
    fn to_vec(&self) -> Result<Vec<T>, Error>;

    fn read_into(&self, into: &mut [T]) -> Result<(), Error>;
}

macro_rules! blocking_read {
    ($($memory:ty),*) => {$(
        impl<T: Storable> BlockingRead<T> for $memory {
            fn to_vec(&self) -> Result<Vec<T>, Error> {
                block_on(self.to_vec_async())
            }

            fn read_into(&self, into: &mut [T]) -> Result<(), Error> {
                block_on(self.read_into_async(into))
            }
        }
    )*};
}

blocking_read!(Buffer<T>, View<'_, T>, ViewMut<'_, T>);

pub trait BlockingTensor<T>: Sized {
    fn to_vec(&self) -> Result<Vec<T>, Error>;

    fn item(&self) -> Result<T, Error>;

    fn to_device(&self, device: &Device) -> Result<Self, Error>;
}

impl<T: Storable> BlockingTensor<T> for Tensor<T> {
    fn to_vec(&self) -> Result<Vec<T>, Error> {
        block_on(self.to_vec_async())
    }

    fn item(&self) -> Result<T, Error> {
        block_on(self.item_async())
    }

    fn to_device(&self, device: &Device) -> Result<Self, Error> {
        block_on(self.to_device_async(device))
    }
}

pub trait BlockingProfiler {
    fn finish(self) -> Result<Profile, Error>;
}

impl BlockingProfiler for Profiler {
    fn finish(self) -> Result<Profile, Error> {
        block_on(self.finish_async())
    }
}

pub trait BlockingShader {
    #[allow(clippy::new_ret_no_self)]
    fn new(device: &Device, name: &str, source: &str) -> Result<Shader, Error> {
        block_on(Shader::new_async(device, name, source))
    }

    fn with_entry_point(
        device: &Device,
        name: &str,
        source: &str,
        entry: &str,
    ) -> Result<Shader, Error> {
        block_on(Shader::with_entry_point_async(device, name, source, entry))
    }
}

impl BlockingShader for Shader {}
