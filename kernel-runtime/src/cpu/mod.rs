//! The back end that runs kernels as native code. `docs/cpu.md` has its safety argument.
//!
//! Every call is done when it returns. The lock guards only the table of blocks, so launches from
//! several threads run at once.

mod blocks;
pub mod code;
mod helpers;
mod job;
mod level;
mod schedule;

use std::future::ready;
use std::sync::Mutex;

use smallvec::SmallVec;

use blocks::{Blocks, Bytes};
pub use job::CpuCode;
use job::{Argument, Job};
use level::Level;

use crate::backend::{Allocation, Backend, Contents, Launch, Task, Wait, lock};
use crate::launch::BufferArgument;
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
            reason,
        };
        Ok(Self { info, level, blocks: Mutex::default() })
    }

    fn bytes(&self, allocation: Allocation, offset: u64, len: usize) -> Bytes {
        lock(&self.blocks).bytes(allocation, offset, len)
    }
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn memory_stats(&self) -> MemoryStats {
        lock(&self.blocks).stats()
    }

    fn allocate(&self, bytes: u64, contents: Contents) -> Result<Allocation, Error> {
        let (allocation, is_new) = lock(&self.blocks).allocate(bytes, &LIMITS)?;
        if contents == Contents::Zeros && !is_new {
            let target = self.bytes(allocation, 0, bytes as usize);
            // SAFETY: the bytes lie in a block that no buffer owns yet.
            unsafe { target.start.write_bytes(0, target.len) };
        }
        Ok(allocation)
    }

    fn release(&self, allocation: Allocation) {
        lock(&self.blocks).release(allocation);
    }

    fn write(&self, allocation: Allocation, offset: u64, data: &[u8]) -> Result<(), Error> {
        let target = self.bytes(allocation, offset, data.len());
        // SAFETY: the bytes lie in a block whose buffer the caller has borrowed exclusively.
        unsafe { target.start.copy_from_nonoverlapping(data.as_ptr(), target.len) };
        Ok(())
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<(), Error> {
        let refuse = |message: String| Error::unsupported(launch.kernel.name(), message);
        if let Some(need) = launch.kernel.unmet_need(&self.info) {
            return Err(refuse(need.to_string()));
        }
        let code = launch.cpu_code.ok_or_else(|| refuse("the launch has no CPU code".into()))?;
        let mut arguments = SmallVec::<[Argument; 8]>::new();
        let mut blocks = lock(&self.blocks);
        for (BufferArgument { region, .. }, slot) in
            launch.buffers.iter().zip(launch.kernel.parts.buffers)
        {
            let (name, len, limit) = (slot.name, region.bytes(), LIMITS.max_binding_bytes);
            if len > limit {
                return Err(refuse(format!(
                    "argument `{name}` has {len} bytes, over the device's limit of {limit}"
                )));
            }
            let bytes = region.occupied().map(|id| blocks.bytes(id, region.offset, len as usize));
            arguments.push(Argument { bytes, is_writable: slot.writable });
        }
        drop(blocks);
        // SAFETY: the launch borrows each argument's buffer, and a writable one exclusively.
        let job = unsafe { Job::new(self.level, launch, &arguments) };
        schedule::run(code, &job);
        Ok(())
    }

    fn read<'a>(
        &'a self,
        allocation: Allocation,
        offset: u64,
        into: &'a mut [u8],
        _: Wait,
    ) -> Task<'a> {
        let source = self.bytes(allocation, offset, into.len());
        // SAFETY: the bytes lie in a block whose buffer the caller has borrowed, so none writes it.
        unsafe { source.start.copy_to_nonoverlapping(into.as_mut_ptr(), source.len) };
        Box::pin(ready(Ok(())))
    }

    fn sync(&self, _: Wait) -> Task<'_> {
        Box::pin(ready(Ok(())))
    }
}
