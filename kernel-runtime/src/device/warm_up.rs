//! Compiling kernels ahead of their first launch.

use crate::backend::Wait;
use crate::kernel::KernelRef;
use crate::{Device, Error, Kernel};

impl Device {
    /// Compiles kernels now, so that their first launch does not have to. Other threads can use the device meanwhile.
    ///
    /// Pass `&[name::KERNEL]`, or a generic kernel's `name::INSTANCES`. For the kernels behind a library
    /// call, make that call once, or [record](Device::record) it. Do the same for each value of a
    /// `#[specialize]` parameter, because `warm_up` compiles with those parameters set to zero.
    ///
    /// # Errors
    ///
    /// If the device cannot run one of them, or has failed.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn warm_up(&self, kernels: &[&'static Kernel]) -> Result<(), Error> {
        pollster::block_on(self.compile_and_wait(kernels, Wait::Block))
    }

    /// The async form of [`Device::warm_up`]. Outside the browser it compiles on a new thread.
    ///
    /// # Errors
    ///
    /// As for [`Device::warm_up`].
    pub async fn warm_up_async(&self, kernels: &[&'static Kernel]) -> Result<(), Error> {
        #[cfg(not(target_arch = "wasm32"))]
        {
            let (device, kernels) = (self.clone(), kernels.to_vec());
            crate::background::run(move || device.warm_up(&kernels)).await
        }
        #[cfg(target_arch = "wasm32")]
        self.compile_and_wait(kernels, Wait::Yield).await
    }

    async fn compile_and_wait(&self, kernels: &[&'static Kernel], wait: Wait) -> Result<(), Error> {
        for kernel in kernels {
            let kernel = KernelRef::Static(kernel);
            #[cfg(target_arch = "wasm32")]
            self.backend().vet(&kernel).await?;
            self.backend().warm_up(&kernel)?;
        }
        self.backend().sync(wait).await
    }
}
