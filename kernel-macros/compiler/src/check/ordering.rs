//! Where invocations must agree on the order of their accesses to buffers.

use super::requirements::{Features, has_matrices};
use crate::analysis::fences::fences;
use crate::diagnostic::Result;
use crate::ir::*;

/// The first access to a writable buffer, if a barrier must order any. Most kernels have none, since
/// they write only after their last barrier.
fn access_before_barrier(module: &Module) -> Option<Site> {
    let mut first = None;
    module.each_instruction(|&Instruction { op, site, .. }| {
        if let Some(Location::Buffer(buffer, ..)) = op.location()
            && module.buffers[buffer].is_writable
        {
            first.get_or_insert(site);
        }
    });
    first.filter(|_| fences(module).iter().any(|fence| fence.buffers))
}

/// Refuses what would make a shader with cooperative matrices invalid for Vulkan.
///
/// Matrices bring Vulkan's memory model, in which device scope needs a capability that naga never
/// declares. naga gives that scope to `storageBarrier`, and to each atomic in a buffer.
pub fn check(module: &Module, features: &Features) -> Result<()> {
    if !has_matrices(features) {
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
            Op::Store(Location::Buffer(buffer, Access::Narrow(_), _))
                if !module.stores_halves(buffer) =>
            {
                "store part of a 32-bit word in a buffer, because that needs an atomic operation; \
                 store whole words, or use a buffer of 16-bit numbers"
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
