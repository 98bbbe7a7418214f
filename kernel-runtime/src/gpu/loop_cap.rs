//! Finding the drivers that end a shader's loops early and report nothing, as old Mesa's do.

use super::Gpu;
use super::context::Context;
use super::helpers::count_up;
use crate::backend::{Backend, Command, Launch, Span, WORD, Wait};
use crate::kernel::KernelRef;
use crate::{DeviceInfo, DeviceKind, Error};

/// Well over Mesa's 65,535, and done in about a millisecond.
const ITERATIONS: u32 = 1 << 18;

/// Fills in `loop_cap`. No hardware is known to have one, nor any browser, so only software
/// pays for the test.
pub(super) async fn probe(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    info: DeviceInfo,
    wait: Wait,
) -> Result<DeviceInfo, Error> {
    if info.kind != DeviceKind::Software {
        return Ok(info);
    }
    // One of its own leaves no trace in the statistics.
    let gpu = Gpu::new(Context::new(device.clone(), queue.clone(), info)?)?;
    let (allocation, _) = gpu.allocate(WORD)?;
    let count = Span { allocation, offset: 0, bytes: WORD, element_size: WORD };
    let (buffers, parameters) = ([count], [ITERATIONS, 1]);
    let launch = Launch::direct(KernelRef::Static(count_up::KERNEL), [1; 3], &buffers, &parameters);
    gpu.run(&Command::Launch(launch), None)?;
    let mut bytes = [0; 4];
    gpu.read(count, &mut bytes, None, wait).await?;
    let loop_cap = Some(u32::from_le_bytes(bytes)).filter(|&count| count < ITERATIONS);
    Ok(DeviceInfo { loop_cap, ..gpu.context.info })
}
