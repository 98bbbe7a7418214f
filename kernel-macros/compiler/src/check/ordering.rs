//! Where invocations must agree on the order of their accesses to buffers.

use super::requirements::Features;
use crate::diagnostic::Result;
use crate::ir::*;

/// An access to a writable buffer that a barrier must order. Most kernels have none, since they
/// write only after their last barrier.
fn access_before_barrier(module: &Module) -> Option<Site> {
    let is_barrier = |statement: &Statement| {
        matches!(statement, Statement::Do(Instruction { op: Op::Barrier, .. }))
    };
    let last = module.body.iter().rposition(|statement| statement.any(&is_barrier))?;
    let found = std::cell::Cell::new(None);
    let is_access = |statement: &Statement| {
        if let Statement::Do(Instruction { op, site, .. }) = statement
            && let Some(Location::Buffer(buffer, ..)) = op.location()
            && module.buffers[buffer].is_writable
        {
            found.set(Some(*site));
        }
        found.get().is_some()
    };
    module.body[..=last].iter().find(|statement| statement.any(&is_access)).and(found.get())
}

/// Refuses what would make a shader with cooperative matrices invalid for Vulkan.
///
/// Matrices bring Vulkan's memory model, in which device scope needs a capability that naga never
/// declares. naga gives that scope to `storageBarrier`, and to each atomic in a buffer.
pub fn check(module: &Module, features: &Features) -> Result<()> {
    if !features.iter().any(|feature| feature.starts_with("COOPERATIVE_MATRIX")) {
        return Ok(());
    }
    let mut fault = access_before_barrier(module).map(|site| {
        let why = "use a writable buffer before a `barrier()`; keep the values in shared memory, and \
                   write them after the last barrier";
        (site, why)
    });
    module.each_instruction(|&Instruction { op, site, .. }| {
        let why = match op {
            Op::Atomic(_, Location::Buffer(..)) => {
                "use an atomic in a buffer; do that in another kernel"
            }
            Op::Store(Location::Buffer(_, Access::Narrow(_), _)) => {
                "store part of a word in a buffer, which takes an atomic; store whole words"
            }
            _ => return,
        };
        fault.get_or_insert((site, why));
    });
    fault.map_or(Ok(()), |(site, why)| {
        let message = format!("on Vulkan, a kernel with cooperative matrices cannot {why}");
        Err(module.error_at(site, message).into())
    })
}
