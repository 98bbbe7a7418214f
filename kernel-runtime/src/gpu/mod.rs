//! The back end on wgpu.
//!
//! Calls record into a [`batch::Batch`] under one lock. wgpu sees the commands only at a flush:
//! when the batch is full, or when something is read.

mod adapter;
mod allocate;
mod batch;
mod bind_groups;
mod binder;
mod block;
#[cfg(target_arch = "wasm32")]
mod browser;
mod context;
mod describe;
mod downloads;
mod encode;
mod faults;
mod helpers;
mod loop_alarm;
mod pace;
mod pipelines;
#[cfg(not(target_arch = "wasm32"))]
mod probe;
mod read;
mod receipt;
mod replay;
mod shader;
mod share;
mod specialization;
mod split;
mod state;
mod stopwatch;
mod submit;
mod tally;
mod timing;
mod transfer;
mod turn;
mod uploads;
mod waiter;
mod window;

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

pub(crate) use adapter::{Wanted, choose, list};
use context::Context;
pub(crate) use encode::Steps;
use state::State;
use stopwatch::Stopwatch;
use waiter::Waiter;

use crate::backend::{
    Backend, Command, Contents, Label, Launch, ReplayCache, Span, TRANSFER_PIECE, Task, Timeline,
    WORD, Wait, lock,
};
use crate::kernel::KernelRef;
use crate::pool::{Allocation, size_class};
use crate::{DeviceInfo, Error, MemoryStats};

pub(crate) struct Gpu {
    context: Context,
    state: Mutex<State>,
    waiter: Waiter,
}

impl Gpu {
    fn new(context: Context) -> Result<Self, Error> {
        Ok(Self { state: Mutex::new(State::new(&context)?), waiter: Waiter::default(), context })
    }

    fn lock(&self) -> Result<MutexGuard<'_, State>, Error> {
        match self.state.try_lock() {
            Ok(state) => Ok(state),
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) if turn::is_in_callback() => {
                let message =
                    "the callback may drop buffers, but cannot use the device that is calling it";
                Err(Error::invalid_argument("a wgpu callback", message))
            }
            Err(TryLockError::WouldBlock) => Ok(lock(&self.state)),
        }
    }

    /// Runs `record` under the lock, then waits if the device has fallen too far behind.
    fn record<T>(
        &self,
        record: impl FnOnce(&mut State, &Context) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.record_in(self.lock()?, record)
    }

    /// As [`Self::record`], once the kernel is compiled. Other threads go on meanwhile.
    fn record_with<T>(
        &self,
        launch: &Launch<'_>,
        record: impl FnOnce(&mut State, &Context) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut state = self.lock()?;
        if !state.binder.pipelines.knows(launch) {
            self.check()?;
            let layout = state.binder.pipelines.layout(&self.context, launch)?;
            drop(state);
            let compiled = pipelines::compile(&self.context, launch, layout);
            state = self.lock()?;
            state.binder.pipelines.insert(launch, compiled)?;
        }
        self.record_in(state, record)
    }

    fn record_in<T>(
        &self,
        mut state: MutexGuard<'_, State>,
        record: impl FnOnce(&mut State, &Context) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check()?;
        let result = record(&mut state, &self.context);
        let overdue = state.take_overdue();
        drop(state);
        if let Some(submission) = overdue {
            // A failure here is kept, and the next call reports it.
            waiter::block_until(&self.context, Some(submission));
        }
        result
    }

    /// For a call that returns no error. A failure is kept, and the next call reports it.
    fn tidy(&self, tidy: impl FnOnce(&mut State, &Context) -> Result<(), Error>) {
        if let Ok(mut state) = self.lock() {
            let _ = tidy(&mut state, &self.context);
        }
    }
}

impl Backend for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.context.info
    }

    fn check(&self) -> Result<(), Error> {
        self.context.check()
    }

    fn is_calling_back(&self) -> bool {
        turn::has_turn() || turn::is_in_callback() && self.lock().is_err()
    }

    fn destroy(&self) {
        self.context.faults.lose("it was destroyed");
        // No other thread may drop a buffer meanwhile, or have a view of one.
        let _state = self.lock();
        let _alone = self.context.mapping.write().unwrap_or_else(PoisonError::into_inner);
        turn::with_callbacks(|| self.context.device.destroy());
    }

    fn memory_stats(&self) -> MemoryStats {
        self.context.pool().stats()
    }

    fn set_budget(&self, bytes: Option<u64>) {
        let surplus = self.context.pool().set_budget(bytes);
        self.context.abandon(surplus);
        self.tidy(State::collect);
    }

    fn trim(&self) {
        self.tidy(State::trim);
    }

    fn allocate(&self, bytes: u64) -> Result<(Allocation, Contents), Error> {
        self.check()?;
        let size = size_class(bytes, &self.context.info.limits);
        if let Some(allocation) = self.context.pool().reuse(size) {
            return Ok((allocation, Contents::Stale));
        }
        // wgpu zeroes new buffers itself.
        Ok((self.record(|state, context| state.allocate(context, size))?, Contents::Zeros))
    }

    fn release(&self, allocation: Allocation) {
        let is_kept = self.context.pool().release(allocation);
        if !is_kept {
            self.context.abandon([allocation]);
            self.tidy(State::collect);
        }
    }

    fn warm_up(&self, kernel: &KernelRef) -> Result<(), Error> {
        let zeros = vec![0; kernel.generated().map_or(0, |parts| parts.parameter_words as usize)];
        let empty =
            Span { allocation: Allocation::default(), offset: 0, bytes: 0, element_size: WORD };
        let buffers = vec![empty; kernel.buffer_count()];
        // With no workgroups, no index can be out of range.
        [false].into_iter().chain(kernel.has_bounds_test().then_some(true)).try_for_each(
            |is_in_bounds| {
                let launch = Launch {
                    is_in_bounds,
                    ..Launch::direct(kernel.clone(), [0; 3], &buffers, &zeros)
                };
                self.record_with(&launch, |state, context| state.warm_up(context, &launch))
            },
        )
    }

    #[cfg(target_arch = "wasm32")]
    fn vet<'a>(&'a self, kernel: &'a KernelRef) -> Task<'a> {
        Box::pin(pipelines::vet(&self.context, kernel))
    }

    fn validate(&self, command: &Command<'_>) -> Result<(), Error> {
        let validate = |state: &mut State, context: &Context| state.validate(context, command);
        match command {
            Command::Launch(launch) => self.record_with(launch, validate),
            _ => self.record(validate),
        }
    }

    fn run(&self, command: &Command<'_>, label: Option<Label>) -> Result<(), Error> {
        match command {
            Command::Launch(launch) => {
                self.record_with(launch, |state, context| state.run(context, command, label))
            }
            // Other threads get a turn between the pieces.
            Command::Write { to, data } if data.len() > TRANSFER_PIECE => {
                let skips = (0..).step_by(TRANSFER_PIECE);
                data.chunks(TRANSFER_PIECE).zip(skips).try_for_each(|(piece, skip)| {
                    let (to, data) = (to.part(skip, TRANSFER_PIECE as u64), piece.into());
                    let label = label.as_ref().map(|label| label.piece(piece.len()));
                    self.run(&Command::Write { to, data }, label)
                })
            }
            _ => self.record(|state, context| state.run(context, command, label)),
        }
    }

    fn replay(
        &self,
        commands: &[Command<'_>],
        labels: Vec<Label>,
        cache: &ReplayCache,
    ) -> Result<(), Error> {
        self.run_recorded(commands, labels, cache)
    }

    fn flush(&self) -> Result<(), Error> {
        self.record(State::flush_if_any)
    }

    fn read<'a>(
        &'a self,
        from: Span,
        into: &'a mut [u8],
        label: Option<Label>,
        wait: Wait,
    ) -> Task<'a> {
        Box::pin(self.read_span(from, into, label, wait))
    }

    fn sync(&self, wait: Wait) -> Task<'_> {
        Box::pin(self.wait_for_all(wait))
    }

    fn ready(&self) -> Task<'_> {
        Box::pin(self.wait_for_room(Wait::Yield))
    }

    fn start_timing(&self) -> Result<(), Error> {
        self.record(|state, context| {
            state.stopwatch = Some(Stopwatch::new(context)?);
            Ok(())
        })
    }

    fn stop_timing(&self, wait: Wait) -> Task<'_, Timeline> {
        let stopped = self.lock().and_then(|mut state| state.stop_timing(&self.context));
        Box::pin(async move { self.collect_times(stopped?, wait).await })
    }
}
