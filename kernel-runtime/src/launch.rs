//! The checks on a launch that are the same for every back end.

use smallvec::SmallVec;

use crate::backend::{Command, Indirect, Launch, Span};
use crate::bounds::is_in_bounds;
use crate::device::Handle;
use crate::kernel::{Alignment, KernelRef, MAX_PARAMETER_WORDS};
use crate::memory::Region;
use crate::simd::CpuCode;
use crate::{Device, DeviceKind, Error, Grid, Kernel, Storable, View, ViewMut};

/// A grid, and the buffer that holds its size if it is indirect.
pub(crate) type GridParts<'a> = (Grid, Option<View<'a, u32>>);

/// A view with its element type erased.
#[derive(Debug)]
pub struct BufferArgument<'a> {
    pub(crate) region: Region<'a>,
    pub(crate) writable: bool,
}

/// Passes a view to a read-only parameter.
pub fn readable<'a, T: Storable>(view: View<'a, T>) -> BufferArgument<'a> {
    BufferArgument { region: view.region, writable: false }
}

/// Passes a view to a writable parameter.
pub fn writable<'a, T: Storable>(view: ViewMut<'a, T>) -> BufferArgument<'a> {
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
    grid: GridParts<'_>,
    buffers: &mut [BufferArgument<'_>],
    parameters: &[u32],
) -> Result<(), Error> {
    Request { device, kernel: KernelRef::Static(kernel), cpu_code, grid, buffers, parameters }
        .submit()
}

/// A launch as the program asked for it.
pub(crate) struct Request<'a> {
    pub device: &'a Device,
    pub kernel: KernelRef,
    pub cpu_code: Option<CpuCode>,
    pub grid: GridParts<'a>,
    pub buffers: &'a [BufferArgument<'a>],
    pub parameters: &'a [u32],
}

impl<'a> Request<'a> {
    #[inline]
    pub fn submit(self) -> Result<(), Error> {
        match self.check(&mut Spans::new())? {
            Some(launch) => self.device.submit(Command::Launch(launch), self.handles()),
            None => self.device.backend().check(),
        }
    }

    /// The launch for a back end, unless the grid is empty.
    #[inline]
    pub fn check<'s>(&'s self, spans: &'s mut Spans) -> Result<Option<Launch<'s>>, Error> {
        let invalid = |message| Error::invalid_argument(self.kernel.name(), message);
        self.check_buffers().map_err(invalid)?;
        self.check_parameters().map_err(invalid)?;
        let ((grid, size), workgroup_size) = (self.grid, self.kernel.workgroup_size());
        let indirect = match size {
            Some(size) => Some(Indirect {
                size: self.check_size(size).map_err(invalid)?,
                divisor: grid.divisor(workgroup_size),
            }),
            None => None,
        };
        if grid.is_empty() {
            return Ok(None);
        }
        self.buffers.iter().for_each(|buffer| spans.push(buffer.region.span()));
        let mut launch = Launch {
            kernel: self.kernel.clone(),
            cpu_code: self.cpu_code,
            group_count: grid.group_count(workgroup_size).map_err(invalid)?,
            indirect,
            buffers: spans.as_slice().into(),
            parameters: self.parameters.into(),
            is_in_bounds: false,
            is_guest: false,
        };
        // Native code checks each access in any case.
        launch.is_in_bounds = self.device.info().kind != DeviceKind::Cpu && is_in_bounds(&launch);
        Ok(Some(launch))
    }

    pub fn handles(&self) -> impl Iterator<Item = &'a Handle> + Clone {
        let regions = self.buffers.iter().map(|buffer| buffer.region);
        regions.chain(self.grid.1.map(|size| size.region)).map(|region| region.handle)
    }

    fn check_buffers(&self) -> Result<(), String> {
        let (expected, given) = (self.kernel.buffer_count(), self.buffers.len());
        if given != expected {
            return Err(format!("expected {expected} buffers, but got {given}"));
        }
        for (index, buffer) in self.buffers.iter().enumerate() {
            let slot = self.kernel.slot(index);
            if buffer.region.device != self.device {
                return Err(format!("argument `{}` belongs to another device", slot.name));
            }
            let size = buffer.region.element_size;
            if let Some(wanted) = self.kernel.guarantees().map(|it| it.element_bytes[index])
                && size != wanted.into()
            {
                let name = slot.name;
                return Err(format!(
                    "the elements of `{name}` must have {wanted} bytes, but have {size}"
                ));
            }
            if slot.writable && !buffer.writable {
                return Err(format!("argument `{}` must be writable", slot.name));
            }
        }
        Ok(())
    }

    fn check_parameters(&self) -> Result<(), String> {
        let Some(parts) = self.kernel.generated() else { return Ok(()) };
        let (expected, given) = (parts.parameter_words as usize, self.parameters.len());
        if given != expected {
            return Err(format!("expected {expected} words of parameters, but got {given}"));
        }
        if given > MAX_PARAMETER_WORDS {
            return Err(format!(
                "the parameters take {given} words, over the limit of {MAX_PARAMETER_WORDS}"
            ));
        }
        parts.alignments.iter().try_for_each(|alignment| self.check_alignment(*alignment))
    }

    fn check_alignment(&self, alignment: Alignment) -> Result<(), String> {
        let view = |buffer: usize| (self.kernel.slot(buffer).name, self.buffers[buffer].region);
        let (what, name, value, multiple) = match alignment {
            Alignment::Start { buffer } => {
                ("the byte offset of ", view(buffer).0, view(buffer).1.offset, 16)
            }
            Alignment::Length { buffer, multiple } => {
                ("the length of ", view(buffer).0, view(buffer).1.len as u64, multiple)
            }
            Alignment::Parameter { word, name, multiple } => {
                ("", name, self.parameters[word].into(), multiple)
            }
        };
        if value.is_multiple_of(multiple.into()) {
            return Ok(());
        }
        Err(format!(
            "a cooperative matrix's rows must start at multiples of 16 bytes, so {what}`{name}` \
             must be a multiple of {multiple}, but it is {value}"
        ))
    }

    fn check_size(&self, size: View<'_, u32>) -> Result<Span, String> {
        match size.len() {
            _ if size.device() != self.device => {
                Err("the indirect grid's size belongs to another device".into())
            }
            1..=3 => Ok(size.region.span()),
            len => Err(format!("an indirect grid's size must have 1 to 3 elements, but has {len}")),
        }
    }
}

/// Room for the arguments of most kernels, with no allocation.
pub(crate) type Spans = SmallVec<[Span; 12]>;
