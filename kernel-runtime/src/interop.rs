//! Sharing a device, buffers and launches with a program's own use of wgpu.

use std::any::{Any, type_name};
use std::fmt;

use crate::device::{Block, Handle};
use crate::gpu::{Gpu, Steps};
use crate::kernel::KernelRef;
use crate::launch::{BufferArgument, GridParts, Request, Spans};
use crate::{Buffer, Device, Error, Kernel, Storable};

impl Device {
    /// The underlying wgpu device and queue, or `None` for the CPU device and the checked device.
    ///
    /// On a device that the runtime opened, an uncaptured error from your own wgpu calls is returned once, by
    /// the next read or [`Device::sync`]. In a browser, a later read or `sync` may return it instead.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.as_gpu().map(Gpu::handles)
    }

    fn as_gpu(&self) -> Option<&Gpu> {
        (self.backend() as &dyn Any).downcast_ref()
    }

    fn expect_gpu(&self, operation: &str) -> Result<&Gpu, Error> {
        self.as_gpu().ok_or_else(|| {
            let message = format!("{} is not a wgpu device; `Device::gpu` opens one", self.info());
            Error::unsupported(operation, message)
        })
    }
}

impl<T: Storable> Buffer<T> {
    /// Wraps an existing wgpu buffer of `device`, without copying it. Dropping the result does not
    /// destroy the wgpu buffer.
    ///
    /// The buffer needs the usage `STORAGE`. To be read or copied from, it also needs `COPY_SRC`, and to be written,
    /// filled or copied to, `COPY_DST`. [`Buffer::to_wgpu`] explains how to order your own work with the runtime's.
    ///
    /// # Errors
    ///
    /// If its size is not a multiple of 4 and of the size of `T`, it lacks `STORAGE`, or it is
    /// mapped, destroyed or from another device.
    pub fn from_wgpu(device: &Device, buffer: wgpu::Buffer) -> Result<Self, Error> {
        const NAME: &str = "from_wgpu";
        let gpu = device.expect_gpu(NAME)?;
        let (bytes, size) = (buffer.size(), size_of::<T>() as u64);
        let len = bytes.checked_div(size).and_then(|len| usize::try_from(len).ok());
        let Some(len) = len.filter(|_| bytes.is_multiple_of(size) && bytes.is_multiple_of(4))
        else {
            let message = format!(
                "the buffer has {bytes} bytes, which must be a multiple of 4 and of {size}, \
                 the size of `{}`",
                type_name::<T>()
            );
            return Err(Error::invalid_argument(NAME, message));
        };
        let block = Block::new(device, gpu.adopt_buffer(buffer)?, bytes);
        block.mark_shared();
        Ok(Self::from_block(device, Some(block.into()), len))
    }

    /// The wgpu buffer that holds the elements, for use in your own passes.
    ///
    /// Its size is that of the elements, rounded up to 4 bytes. You can use it as a storage,
    /// uniform, vertex, index or indirect buffer, and in copies.
    ///
    /// The first call moves the elements to memory that the pool will never reuse. Each call submits the queued
    /// work. After more launches or writes, call [`Device::flush`] before your own queue touches the buffer.
    ///
    /// # Errors
    ///
    /// If the device is not a wgpu device, has failed, or runs out of memory.
    pub fn to_wgpu(&self) -> Result<wgpu::Buffer, Error> {
        let (gpu, region) = (self.device().expect_gpu("to_wgpu")?, self.view().region);
        let raw = match region.handle.block() {
            Some(block) => share(gpu, &block)?,
            None => gpu.empty_buffer()?,
        };
        self.device().flush()?;
        Ok(raw)
    }
}

fn share(gpu: &Gpu, block: &Block) -> Result<wgpu::Buffer, Error> {
    block.mark_shared();
    gpu.share_buffer(block.allocation, block.bytes)
}

/// A launch with its arguments bound, ready to encode in your own wgpu compute pass. A kernel's
/// `Bindings::bind` makes one.
///
/// It keeps its buffers alive, and can be encoded any number of times.
#[derive(Clone)]
#[must_use = "nothing runs until it is encoded"]
pub struct Dispatch {
    kernel: &'static Kernel,
    steps: Steps,
}

impl Dispatch {
    /// Encodes the launch in `pass`. This replaces the pass's pipeline and bind group 0.
    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.steps.encode(pass);
    }
}

impl fmt::Debug for Dispatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dispatch({})", self.kernel.name())
    }
}

/// Prepares one run of `kernel` for the program's own pass, and submits the queued work.
///
/// # Errors
///
/// If the device is not a wgpu device, the kernel would write a tensor, or as for
/// [`launch`](crate::launch::launch).
pub fn bind(
    device: &Device,
    kernel: &'static Kernel,
    grid: GridParts<'_>,
    buffers: &mut [BufferArgument<'_>],
    parameters: &[u32],
) -> Result<Dispatch, Error> {
    let gpu = device.expect_gpu(kernel.name())?;
    if buffers.iter().any(|buffer| buffer.writable && buffer.region.handle.is_shareable) {
        let message = "a `Dispatch` cannot write a tensor, because it would change the tensor's \
            clones too: bind a `Buffer` instead, and copy it into the tensor";
        return Err(Error::invalid_argument(kernel.name(), message));
    }
    let (cpu_code, handle) = (None, KernelRef::Static(kernel));
    let request = Request { device, kernel: handle, cpu_code, grid, buffers, parameters };
    let mut steps = Steps::default();
    if let Some(launch) = request.check(&mut Spans::new())? {
        let mut blocks = request.handles().filter_map(Handle::block);
        blocks.try_for_each(|block| share(gpu, &block).map(drop))?;
        steps = gpu.bind(&launch)?;
    }
    device.flush()?;
    Ok(Dispatch { kernel, steps })
}
