//! The back end on wgpu.
//!
//! Calls record into a [`batch::Batch`] under one lock. wgpu sees the commands only at a flush:
//! when the batch is full, or when something is read.

mod adapter;
mod allocate;
mod batch;
mod bind_groups;
mod context;
mod describe;
mod faults;
mod launch;
mod pipelines;
mod read;
mod split;
mod staging;
mod state;
mod waiter;
mod window;
mod write;

use std::sync::Mutex;

pub(crate) use adapter::Adapters;
use context::Context;
use state::State;
use waiter::Waiter;

use crate::backend::{Allocation, Backend, Contents, FastMap, Launch, Task, Wait, lock};
use crate::{DeviceInfo, Error, Features, MemoryStats};

/// Copies move whole words.
const WORD: u64 = wgpu::COPY_BUFFER_ALIGNMENT;

/// Larger transfers go in pieces, which bounds the staging memory that they need.
const TRANSFER_PIECE: usize = 16 << 20;

pub(crate) struct Gpu {
    context: Context,
    state: Mutex<State>,
    waiter: Waiter,
}

impl Gpu {
    pub async fn open(wanted: Adapters, reason: String) -> Result<Self, Error> {
        let (device, queue, matrices) = adapter::open(wanted).await?;
        let context = Context::new(device, queue, matrices, reason)?;
        context.faults.listen_to(&context.device);
        Self::new(context)
    }

    pub fn adopt(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self, Error> {
        if !adapter::belong_together(&device, &queue) {
            let message = "the queue belongs to another device";
            return Err(Error::invalid_argument("from_wgpu", message));
        }
        Self::new(Context::new(device, queue, Features::NONE, "the program gave it".into())?)
    }

    fn new(context: Context) -> Result<Self, Error> {
        Ok(Self { state: Mutex::new(State::new(&context)?), waiter: Waiter::default(), context })
    }

    /// Runs `record` under the lock, then waits if the device has fallen too far behind.
    fn record<T>(
        &self,
        record: impl FnOnce(&mut State, &Context) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut state = lock(&self.state);
        self.context.faults.check()?;
        let result = record(&mut state, &self.context);
        let overdue = state.take_overdue();
        drop(state);
        if let Some(submission) = overdue {
            // A failure here is kept, and the next call reports it.
            waiter::block_until(&self.context, Some(submission));
        }
        result
    }
}

impl Backend for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.context.info
    }

    fn memory_stats(&self) -> MemoryStats {
        lock(&self.state).pool.stats()
    }

    fn allocate(&self, bytes: u64, contents: Contents) -> Result<Allocation, Error> {
        self.record(|state, context| state.allocate(context, bytes, contents))
    }

    fn release(&self, allocation: Allocation) {
        lock(&self.state).release(allocation);
    }

    fn write(&self, allocation: Allocation, offset: u64, data: &[u8]) -> Result<(), Error> {
        let offsets = (offset..).step_by(TRANSFER_PIECE);
        for (piece, offset) in data.chunks(TRANSFER_PIECE).zip(offsets) {
            self.record(|state, context| state.write(context, allocation, offset, piece))?;
        }
        Ok(())
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<(), Error> {
        self.record(|state, context| state.launch(context, launch))
    }

    fn read<'a>(
        &'a self,
        allocation: Allocation,
        offset: u64,
        into: &'a mut [u8],
        wait: Wait,
    ) -> Task<'a> {
        Box::pin(async move {
            let source = lock(&self.state).blocks[&allocation].buffer.clone();
            let offsets = (offset..).step_by(TRANSFER_PIECE);
            for (piece, offset) in into.chunks_mut(TRANSFER_PIECE).zip(offsets) {
                self.read_piece(&source, offset, piece, wait).await?;
            }
            Ok(())
        })
    }

    /// A small read, because only mapping tells a finished queue from a lost device without
    /// taking over the handlers of an adopted one.
    fn sync(&self, wait: Wait) -> Task<'_> {
        Box::pin(async move {
            let source = lock(&self.state).batch.uniforms().clone();
            self.read_piece(&source, 0, &mut [0], wait).await
        })
    }
}
