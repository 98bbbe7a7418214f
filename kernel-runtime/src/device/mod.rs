//! The handle through which a program reaches a device.

mod allocate;
mod block;
mod capture;
mod draft;
mod handle;
mod open;
mod submit;
mod threads;
mod traffic;
mod variable;
mod warm_up;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, RwLock};

pub(crate) use allocate::Initial;
pub(crate) use block::Block;
pub(crate) use capture::{Capture, Purpose};
pub(crate) use draft::{NO_SLOT, Place, Steps};
pub(crate) use handle::Handle;
pub use open::Adapter;
pub(crate) use submit::{note_work, work_queued};
pub(crate) use variable::Variable;

use crate::backend::{Backend, Command, Label, Wait};
use crate::winners::Winners;
use crate::{DeviceInfo, Error, Kernel, MemoryStats};

/// A handle to a GPU, the CPU or the checked device, which holds buffers and runs kernels.
///
/// A clone is cheap, shares the same device, and is equal to the original. Outside the browser a
/// device can be shared between threads.
#[derive(Clone)]
pub struct Device {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    backend: Box<dyn Backend>,
    /// How many recordings are being made, on any thread.
    recorders: AtomicUsize,
    /// How many have begun.
    epoch: AtomicU64,
    open: Mutex<Vec<threads::Open>>,
    /// Keeps each [`Variable`] in its block while a command uses it.
    moves: RwLock<()>,
    pub is_profiling: AtomicBool,
    pub winners: Mutex<Winners>,
}

impl Device {
    /// The device's name, kind, features and limits.
    pub fn info(&self) -> &DeviceInfo {
        self.backend().info()
    }

    /// Whether the device's features and limits allow it to run `kernel`.
    pub fn supports(&self, kernel: &Kernel) -> bool {
        kernel.unmet_need(self.info()).is_none()
    }

    /// Submits all queued work to the driver, without waiting for it to finish.
    ///
    /// Call it before your own `wgpu::Queue` touches a shared buffer, or to let the device start
    /// while the host does something else.
    ///
    /// # Errors
    ///
    /// If the driver refuses the work, or the device has failed.
    pub fn flush(&self) -> Result<(), Error> {
        self.backend().flush()
    }

    /// Waits until more work can be queued without blocking.
    ///
    /// A launch, fill, copy, replay or flush blocks if it submits a batch while four are already in
    /// flight. To avoid that in async code, await this once per hundred such calls.
    ///
    /// # Errors
    ///
    /// If the device has failed.
    pub async fn ready_async(&self) -> Result<(), Error> {
        self.backend().ready().await
    }

    /// Waits until all earlier launches and writes are done.
    ///
    /// # Errors
    ///
    /// If any of them failed, or the device was lost.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn sync(&self) -> Result<(), Error> {
        self.refuse_in_recording("`sync`")?;
        pollster::block_on(self.backend().sync(Wait::Block))
    }

    /// The async form of [`Device::sync`].
    ///
    /// # Errors
    ///
    /// As for [`Device::sync`].
    pub async fn sync_async(&self) -> Result<(), Error> {
        self.refuse_in_recording("`sync`")?;
        self.backend().sync(Wait::Yield).await
    }

    /// Statistics on the memory that buffers use, and on the pool (the caching allocator).
    pub fn memory_stats(&self) -> MemoryStats {
        self.backend().memory_stats()
    }

    /// Limits the total bytes of live and pooled buffers. `None`, the default, removes the limit.
    ///
    /// Pooled memory is freed to stay within the budget. If a new buffer still does not fit, its
    /// allocation fails with [`Error::OutOfMemory`]. Buffers that exist already are not affected.
    pub fn set_memory_budget(&self, bytes: Option<u64>) {
        self.backend().set_budget(bytes);
    }

    /// Frees the pool's idle memory and the idle staging buffers, like PyTorch's `empty_cache`.
    pub fn trim(&self) {
        self.backend().trim();
    }

    /// Causes a device loss on purpose. From then on, every fallible call returns an error, on all threads.
    ///
    /// It also destroys a device that came from [`Device::from_wgpu`]. Unlike wgpu's own `destroy`,
    /// which panics while a buffer is mapped, it is safe while other threads transfer data.
    pub fn destroy(&self) {
        self.backend().destroy();
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.shared.is_profiling.load(Ordering::Relaxed)
    }

    #[inline]
    fn has_recorders(&self) -> bool {
        self.shared.recorders.load(Ordering::Relaxed) > 0
    }

    fn epoch(&self) -> u64 {
        self.shared.epoch.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn run_now(&self, command: &Command<'_>) -> Result<(), Error> {
        self.backend().run(command, self.is_profiling().then(|| Label::of(command)))
    }

    fn from_backend(backend: impl Backend) -> Self {
        let (recorders, epoch, open, moves, is_profiling, winners) = Default::default();
        Self {
            shared: Arc::new(Shared {
                backend: Box::new(backend),
                recorders,
                epoch,
                open,
                moves,
                is_profiling,
                winners,
            }),
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.info())
    }
}
