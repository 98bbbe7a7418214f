//! The interface between the public types and a kind of device.
//!
//! Callers have checked ranges, ownership and the shape of a launch. A back end owes them one
//! thing: every operation behaves as if it ran to its end before the next one began.

use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::__private::CpuCode;
use crate::launch::BufferArgument;
use crate::{DeviceInfo, Error, Kernel, MemoryStats};

pub(crate) trait Backend: wgpu::WasmNotSendSync {
    fn info(&self) -> &DeviceInfo;

    fn memory_stats(&self) -> MemoryStats;

    /// `bytes` is neither 0 nor over the device's limit.
    fn allocate(&self, bytes: u64, contents: Contents) -> Result<Allocation, Error>;

    /// Work that is already queued may still use the allocation.
    fn release(&self, allocation: Allocation);

    /// Writes at any byte offset, and leaves the neighbouring bytes as they are.
    fn write(&self, allocation: Allocation, offset: u64, data: &[u8]) -> Result<(), Error>;

    /// Must refuse a kernel that has an unmet need on this device.
    fn launch(&self, launch: &Launch<'_>) -> Result<(), Error>;

    /// Reads at any byte offset. Must fail if any earlier operation was lost.
    fn read<'a>(
        &'a self,
        allocation: Allocation,
        offset: u64,
        into: &'a mut [u8],
        wait: Wait,
    ) -> Task<'a>;

    /// Ends when all earlier operations have. Must fail if any of them was lost.
    fn sync(&self, wait: Wait) -> Task<'_>;
}

/// Names a block of one back end's memory. Older blocks order first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Allocation(pub u64);

/// What a new buffer must hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Zeros,
    Unspecified,
}

/// One run of a kernel over a grid that is not empty.
pub(crate) struct Launch<'a> {
    pub kernel: &'static Kernel,
    #[cfg_attr(not(feature = "cpu"), expect(dead_code))]
    pub cpu_code: Option<CpuCode>,
    pub group_count: [u32; 3],
    pub buffers: &'a [BufferArgument<'a>],
    pub parameters: &'a [u32],
}

/// How a [`Task`] waits for the device.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    /// The caller blocks anyway, so the task may too. That saves a hop between threads.
    #[cfg(not(target_arch = "wasm32"))]
    Block,
    /// The task must leave its executor free.
    Yield,
}

#[cfg(not(target_arch = "wasm32"))]
pub(crate) type Task<'a> = Pin<Box<dyn Future<Output = Result<(), Error>> + Send + 'a>>;
#[cfg(target_arch = "wasm32")]
pub(crate) type Task<'a> = Pin<Box<dyn Future<Output = Result<(), Error>> + 'a>>;

/// Keys are ids and addresses that the runtime made, so a fast fixed hash is safe.
pub(crate) type FastMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;

/// Ignores poisoning: buffers take the lock when they drop, which must work while unwinding.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
