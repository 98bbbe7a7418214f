//! The checks on a launch that are the same for every back end.

use crate::__private::CpuCode;
use crate::backend::Launch;
use crate::memory::Region;
use crate::{Device, Element, Error, Grid, Kernel, View, ViewMut};

/// The compiler refuses a kernel that has more.
pub(crate) const MAX_PARAMETER_WORDS: usize = 256;

/// A view with its element type erased.
#[derive(Debug)]
pub struct BufferArgument<'a> {
    pub(crate) region: Region<'a>,
    writable: bool,
}

/// Passes a view to a read-only parameter.
pub fn readable<'a, T: Element>(view: View<'a, T>) -> BufferArgument<'a> {
    BufferArgument { region: view.region, writable: false }
}

/// Passes a view to a writable parameter.
pub fn writable<'a, T: Element>(view: ViewMut<'a, T>) -> BufferArgument<'a> {
    BufferArgument { region: view.into_region(), writable: true }
}

/// Queues one run of `kernel` over `grid`. `buffers` is `&mut` so that no other launch can use a
/// writable one meanwhile.
///
/// # Errors
///
/// If the arguments do not match the kernel, a buffer belongs to another device, the grid or a
/// view is too large, the device cannot run the kernel, or the device has failed.
pub fn launch(
    device: &Device,
    kernel: &'static Kernel,
    cpu_code: Option<CpuCode>,
    grid: Grid,
    buffers: &mut [BufferArgument<'_>],
    parameters: &[u32],
) -> Result<(), Error> {
    let invalid = |message| Error::invalid_argument(kernel.name(), message);
    check_buffers(device, kernel, buffers).map_err(invalid)?;
    check_parameters(kernel, parameters).map_err(invalid)?;
    if grid.is_empty() {
        return Ok(());
    }
    device.backend().launch(&Launch {
        kernel,
        cpu_code,
        group_count: grid.group_count(kernel.workgroup_size()).map_err(invalid)?,
        buffers,
        parameters,
    })
}

fn check_buffers(
    device: &Device,
    kernel: &Kernel,
    buffers: &[BufferArgument<'_>],
) -> Result<(), String> {
    let (expected, given) = (kernel.buffer_count(), buffers.len());
    if given != expected {
        return Err(format!("expected {expected} buffers, but got {given}"));
    }
    for (slot, buffer) in kernel.parts.buffers.iter().zip(buffers) {
        let name = slot.name;
        if buffer.region.device != device {
            return Err(format!("argument `{name}` belongs to another device"));
        }
        if slot.writable && !buffer.writable {
            return Err(format!("argument `{name}` must be writable"));
        }
    }
    Ok(())
}

fn check_parameters(kernel: &Kernel, parameters: &[u32]) -> Result<(), String> {
    let (expected, given) = (kernel.parts.parameter_words as usize, parameters.len());
    if given != expected {
        return Err(format!("expected {expected} words of parameters, but got {given}"));
    }
    if given > MAX_PARAMETER_WORDS {
        return Err(format!(
            "the parameters take {given} words, over the limit of {MAX_PARAMETER_WORDS}"
        ));
    }
    Ok(())
}
