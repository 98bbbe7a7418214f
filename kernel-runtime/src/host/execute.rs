//! Carrying out one command on the host's memory.

use smallvec::SmallVec;

use super::{Argument, Engine, Host};
use crate::Error;
use crate::backend::{Command, Launch, lock};

impl<E: Engine> Host<E> {
    /// # Safety
    ///
    /// The command's blocks must stay alive, and nothing else may write them or use one that it
    /// writes. A span that it writes must overlap none of its others.
    pub(super) unsafe fn execute(&self, command: &Command<'_>) -> Result<(), Error> {
        let bytes = |span| lock(&self.blocks).bytes(span);
        // SAFETY: each slice is of a span of the command, and is mutable only if that is written.
        unsafe {
            match command {
                Command::Launch(launch) => self.launch(launch)?,
                Command::Write { to, data } => {
                    bytes(*to).as_mut_slice()[..data.len()].copy_from_slice(data);
                }
                Command::Fill { to, element } => fill(bytes(*to).as_mut_slice(), element),
                Command::Copy { from, to } => {
                    bytes(*to).as_mut_slice().copy_from_slice(bytes(*from).as_slice());
                }
            }
        }
        Ok(())
    }

    pub(super) fn check_launch(&self, launch: &Launch<'_>) -> Result<(), Error> {
        let (kernel, limit) = (&*launch.kernel, self.info.limits.max_binding_bytes);
        let refuse = |message: String| Error::unsupported(kernel.name(), message);
        kernel.check_needs(&self.info)?;
        if let Some(slot) = launch.buffers.iter().position(|span| span.bytes > limit) {
            let (name, len) = (kernel.slot(slot).name, launch.buffers[slot].bytes);
            return Err(refuse(format!(
                "argument `{name}` has {len} bytes, over the device's limit of {limit} bytes for \
                 one binding; pass it in slices"
            )));
        }
        self.engine.accept(kernel)
    }

    /// # Safety
    ///
    /// As for [`Self::execute`].
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<(), Error> {
        self.check_launch(launch)?;
        let mut blocks = lock(&self.blocks);
        let mut group_count = launch.group_count;
        if let Some(indirect) = launch.indirect {
            // SAFETY: nothing writes the size, and the slice is gone before the kernel runs.
            let (sizes, _) = unsafe { blocks.bytes(indirect.size).as_slice() }.as_chunks();
            for ((most, size), divisor) in group_count.iter_mut().zip(sizes).zip(indirect.divisor) {
                *most = u32::from_ne_bytes(*size).div_ceil(divisor).min(*most);
            }
            if group_count.contains(&0) {
                return Ok(());
            }
        }
        let mut arguments = SmallVec::<[Argument; 8]>::new();
        for (slot, &span) in launch.buffers.iter().enumerate() {
            let bytes = (span.bytes > 0).then(|| blocks.bytes(span));
            arguments.push(Argument { bytes, is_writable: launch.kernel.slot(slot).writable });
        }
        drop(blocks);
        // SAFETY: the caller's contract is that of the engine.
        unsafe { self.engine.run(launch, group_count, &arguments) }
    }
}

fn fill(target: &mut [u8], element: &[u8]) {
    /// Copies of this much stay in the cache.
    const RUN: usize = 16 << 10;

    if element.iter().all(|&byte| byte == element[0]) {
        return target.fill(element[0]);
    }
    target[..element.len()].copy_from_slice(element);
    let (mut filled, mut run) = (element.len(), element.len());
    while filled < target.len() {
        let count = run.min(target.len() - filled);
        target.copy_within(..count, filled);
        filled += count;
        if run < RUN {
            run = filled;
        }
    }
}
