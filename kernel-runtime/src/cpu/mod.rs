//! The back end that runs kernels as native code. `docs/cpu.md` has its safety argument.
//!
//! Every call is done when it returns, and calls from several threads run at once.

mod blocks;
pub mod code;
mod execute;
mod helpers;
mod job;
mod level;
mod schedule;

use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

use web_time::Instant;

use blocks::Blocks;
pub use job::CpuCode;
use level::Level;

use crate::backend::{Backend, Command, Contents, ReplayCache, Span, Task, Wait, lock};
use crate::kernel::KernelRef;
use crate::pool::Allocation;
use crate::profile::{Label, Timeline};
use crate::{DeviceInfo, DeviceKind, Error, Features, Limits, MemoryStats};

const LIMITS: Limits = Limits {
    max_buffer_bytes: if usize::BITS > 32 { 1 << 40 } else { 1 << 30 },
    max_binding_bytes: if usize::BITS > 32 { (1 << 32) - 256 } else { 1 << 30 },
    max_buffers: 512,
    max_shared_bytes: 1 << 20,
    max_workgroup_invocations: 1024,
    max_workgroup_size: [1024; 3],
    max_groups_per_dispatch: u32::MAX,
};

pub(crate) struct Cpu {
    info: DeviceInfo,
    level: Level,
    blocks: Mutex<Blocks>,
    /// Other calls borrow their buffers, and share this. A replay borrows none, so it runs alone.
    access: RwLock<()>,
    is_destroyed: AtomicBool,
    /// The times so far, and their origin.
    timing: Mutex<Option<(Timeline, Instant)>>,
}

impl Cpu {
    pub fn open(reason: String) -> Result<Self, Error> {
        let level = Level::choose()?;
        let info = DeviceInfo {
            name: "CPU".into(),
            kind: DeviceKind::Cpu,
            backend: level.name().into(),
            driver: String::new(),
            features: Features::SUBGROUPS | Features::F64 | Features::INT64,
            subgroup_size: Some(level.lanes()..=level.lanes()),
            limits: LIMITS,
            loop_cap: None,
            has_timestamps: false,
            reason,
        };
        let (blocks, access, is_destroyed, timing) = Default::default();
        Ok(Self { info, level, blocks, access, is_destroyed, timing })
    }

    #[inline]
    fn timed(
        &self,
        label: Option<Label>,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.check()?;
        let Some(label) = label else { return work() };
        let start = Instant::now();
        work()?;
        let end = Instant::now();
        if let Some((timeline, origin)) = &mut *lock(&self.timing)
            && timeline.admit(label)
        {
            timeline.times.push(start - *origin..end - *origin);
        }
        Ok(())
    }
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn check(&self) -> Result<(), Error> {
        match self.is_destroyed.load(Ordering::Relaxed) {
            true => Err(Error::DeviceLost { reason: "it was destroyed".into() }),
            false => Ok(()),
        }
    }

    fn destroy(&self) {
        self.is_destroyed.store(true, Ordering::Relaxed);
        self.trim();
    }

    fn memory_stats(&self) -> MemoryStats {
        lock(&self.blocks).stats()
    }

    fn set_budget(&self, bytes: Option<u64>) {
        lock(&self.blocks).set_budget(bytes);
    }

    fn trim(&self) {
        lock(&self.blocks).trim();
    }

    fn allocate(&self, bytes: u64) -> Result<(Allocation, Contents), Error> {
        self.check()?;
        lock(&self.blocks).allocate(bytes, &LIMITS)
    }

    fn release(&self, allocation: Allocation) {
        lock(&self.blocks).release(allocation);
    }

    fn warm_up(&self, kernel: &KernelRef) -> Result<(), Error> {
        self.check()?;
        kernel.check_needs(&self.info)
    }

    fn validate(&self, command: &Command<'_>) -> Result<(), Error> {
        self.check()?;
        match command {
            Command::Launch(launch) => self.code_for(launch).map(drop),
            _ => Ok(()),
        }
    }

    fn run(&self, command: &Command<'_>, label: Option<Label>) -> Result<(), Error> {
        let _shared = self.access.read().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller borrows the buffers, and no replay is running.
        self.timed(label, || unsafe { self.execute(command) })
    }

    fn replay(
        &self,
        commands: &[Command<'_>],
        labels: Vec<Label>,
        _: &ReplayCache,
    ) -> Result<(), Error> {
        let _alone = self.access.write().unwrap_or_else(PoisonError::into_inner);
        let mut labels = labels.into_iter();
        for command in commands {
            // SAFETY: the caller keeps the blocks, and nothing else runs. The borrows under which
            // the command was recorded kept its outputs apart from its other buffers.
            self.timed(labels.next(), || unsafe { self.execute(command) })?;
        }
        self.check()
    }

    fn flush(&self) -> Result<(), Error> {
        self.check()
    }

    fn read<'a>(
        &'a self,
        from: Span,
        into: &'a mut [u8],
        label: Option<Label>,
        _: Wait,
    ) -> Task<'a> {
        let _shared = self.access.read().unwrap_or_else(PoisonError::into_inner);
        Box::pin(ready(self.timed(label, || {
            let source = lock(&self.blocks).bytes(from);
            // SAFETY: the caller borrows the buffer and no replay is running, so nothing writes it.
            into.copy_from_slice(unsafe { source.as_slice() });
            Ok(())
        })))
    }

    fn sync(&self, _: Wait) -> Task<'_> {
        Box::pin(ready(self.check()))
    }

    fn start_timing(&self) -> Result<(), Error> {
        *lock(&self.timing) = Some((Timeline::default(), Instant::now()));
        self.check()
    }

    fn stop_timing(&self, _: Wait) -> Task<'_, Timeline> {
        let timeline = lock(&self.timing).take().map(|(timeline, _)| timeline);
        Box::pin(ready(self.check().map(|()| timeline.unwrap_or_default())))
    }
}
