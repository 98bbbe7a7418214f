//! The static description of a compiled kernel.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::{DeviceInfo, DeviceKind, Error, Features};

/// One compiled instance of a kernel, and what it needs from a device.
pub struct Kernel {
    source: Source,
    guarantees: Option<Guarantees>,
}

enum Source {
    Generated(KernelParts),
    HandWritten(HandWritten),
}

/// A shader that was loaded at run time, and adapted to the interface of the generated ones.
pub(crate) struct HandWritten {
    pub name: String,
    pub wgsl: String,
    pub entry_point: String,
    pub workgroup_size: [u32; 3],
    pub shared_bytes: u32,
    /// The name of each storage variable, and whether it is writable.
    pub buffers: Vec<(String, bool)>,
    /// The bytes of a launch's record that each uniform variable sees. Their bindings follow the
    /// buffers'.
    pub uniforms: Vec<Range<u64>>,
}

/// A kernel that lives as long as this does. Its address keys the pipeline cache.
#[derive(Clone)]
pub(crate) enum KernelRef {
    Static(&'static Kernel),
    Loaded(Arc<Kernel>),
}

impl Deref for KernelRef {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        match self {
            Self::Static(kernel) => kernel,
            Self::Loaded(kernel) => kernel,
        }
    }
}

/// The compiler refuses a kernel that has more.
pub(crate) const MAX_PARAMETER_WORDS: usize = 256;
/// A launch's record begins with `group_base` and `group_count`.
pub(crate) const HEADER_WORDS: usize = 6;

/// No device aligns a binding to more bytes than this.
pub(crate) const RECORD_STEP: u64 = 256;

/// The uniform bindings that WebGPU lets one dispatch move, with that of the header.
pub(crate) const MAX_UNIFORMS: usize = 8;

/// What the compiler knows about a kernel.
pub struct KernelParts {
    /// The name in error messages and driver labels.
    pub name: &'static str,
    /// Standard WGSL with one entry point, `main`.
    pub wgsl: &'static str,
    /// Sources that need more features. A device runs the first that it can, in place of `wgsl`.
    pub variants: &'static [(Features, &'static str)],
    /// Whether its launches bring code for the CPU device.
    pub has_cpu_code: bool,
    /// The program for the checked device, and the texts to which it refers.
    pub checked_code: Option<(&'static str, &'static [&'static str])>,
    /// Invocations in a workgroup along each axis.
    pub workgroup_size: [u32; 3],
    /// The least and the most lanes that its subgroups may have.
    pub subgroup_sizes: [u32; 2],
    /// Bytes of workgroup memory.
    pub shared_bytes: u32,
    /// The features that `wgsl` needs.
    pub features: Features,
    /// The buffer parameters, in the order of their bindings.
    pub buffers: &'static [BufferSlot<'static>],
    /// The size of the other parameters, in 4-byte words.
    pub parameter_words: u32,
    /// The positions of the words for whose values a driver compiles.
    pub specialized: &'static [usize],
    /// What a launch must give, so that each row of a cooperative matrix is aligned.
    pub alignments: &'static [Alignment],
}

/// What the compiler has proved of each of a kernel's sources.
pub struct Guarantees {
    /// For each buffer. Given views of such elements, no access leaves its view or its array.
    pub element_bytes: &'static [u32],
    /// A launch that passes this may set the shader's `in_bounds`. It is empty if there is none.
    pub bounds_test: &'static [u8],
    /// What its loops are.
    pub loops: Loops,
    /// An indirect launch works that out on the device, so the host cannot pass it.
    pub reads_group_count: bool,
}

/// What a shader's loops are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loops {
    /// It has none.
    None,
    /// Each is sure to end.
    Finite,
    /// One may go on for ever.
    Unknown,
}

/// An argument from which a cooperative matrix's offset or stride is computed.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Alignment {
    /// The view must start at a multiple of 16 bytes.
    Start {
        buffer: usize,
    },
    Length {
        buffer: usize,
        multiple: u32,
    },
    Parameter {
        word: usize,
        name: &'static str,
        multiple: u32,
    },
}

/// One buffer parameter of a kernel.
#[derive(Clone, Copy)]
pub struct BufferSlot<'a> {
    /// The parameter's name.
    pub name: &'a str,
    /// Whether it is bound as `read_write`.
    pub writable: bool,
}

/// Makes a kernel. Store it in a `static`: its address keys the pipeline cache.
pub const fn kernel(parts: KernelParts) -> Kernel {
    Kernel { source: Source::Generated(parts), guarantees: None }
}

/// Makes a kernel whose shader runs without wgpu's checks.
///
/// # Safety
///
/// The `guarantees` must hold for each source in `parts`, and the rest of those must describe it.
pub const unsafe fn trusted_kernel(parts: KernelParts, guarantees: Guarantees) -> Kernel {
    Kernel { source: Source::Generated(parts), guarantees: Some(guarantees) }
}

/// The field that both kinds of kernel have.
macro_rules! either {
    ($kernel:ident.$($field:tt)+) => {
        match &$kernel.source {
            Source::Generated(parts) => parts.$($field)+,
            Source::HandWritten(parts) => parts.$($field)+,
        }
    };
}

impl Kernel {
    /// The kernel's name.
    pub const fn name(&self) -> &str {
        match &self.source {
            Source::Generated(parts) => parts.name,
            Source::HandWritten(parts) => parts.name.as_str(),
        }
    }

    /// The kernel as standard WGSL.
    pub const fn wgsl(&self) -> &str {
        match &self.source {
            Source::Generated(parts) => parts.wgsl,
            Source::HandWritten(parts) => parts.wgsl.as_str(),
        }
    }

    /// The WGSL that is run on a device with these features. With [`Features::F16`], [`Features::INT16`]
    /// or [`Features::INT64`] it may differ from [`Kernel::wgsl`], which emulates those types.
    pub fn wgsl_for(&self, features: Features) -> &str {
        let variants = self.generated().map_or(&[][..], |parts| parts.variants);
        let best = variants.iter().find(|(needed, _)| features.contains(*needed));
        best.map_or(self.wgsl(), |(_, wgsl)| wgsl)
    }

    /// The number of invocations in a workgroup along x, y and z.
    pub const fn workgroup_size(&self) -> [u32; 3] {
        either!(self.workgroup_size)
    }

    /// The shared (workgroup) memory that the kernel uses, in bytes.
    pub const fn shared_bytes(&self) -> u32 {
        either!(self.shared_bytes)
    }

    /// The number of buffers that the kernel takes.
    pub const fn buffer_count(&self) -> usize {
        either!(self.buffers.len())
    }

    /// The features that a device needs to run the kernel.
    pub const fn features(&self) -> Features {
        match &self.source {
            Source::Generated(parts) => parts.features,
            // It was validated with those of its own device.
            Source::HandWritten(_) => Features::NONE,
        }
    }

    pub(crate) fn loaded(parts: HandWritten) -> Self {
        Self { source: Source::HandWritten(parts), guarantees: None }
    }

    pub(crate) fn generated(&self) -> Option<&KernelParts> {
        match &self.source {
            Source::Generated(parts) => Some(parts),
            Source::HandWritten(_) => None,
        }
    }

    pub(crate) fn guarantees(&self) -> Option<&Guarantees> {
        self.guarantees.as_ref()
    }

    /// The words of a launch's record, without a hand-written shader's uniforms.
    pub(crate) fn record_words(&self) -> usize {
        let own =
            |parts: &KernelParts| 3 * parts.buffers.len() + parts.parameter_words as usize + 1;
        HEADER_WORDS + self.generated().map_or(0, own)
    }

    pub(crate) fn has_bounds_test(&self) -> bool {
        self.guarantees.as_ref().is_some_and(|guarantees| !guarantees.bounds_test.is_empty())
    }

    /// For a shader that the compiler did not make, a keyword in a comment counts too.
    pub(crate) fn has_loops(&self) -> bool {
        let mut words = self.wgsl().split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        match &self.guarantees {
            Some(guarantees) => guarantees.loops != Loops::None,
            None => words.any(|word| matches!(word, "for" | "while" | "loop")),
        }
    }

    pub(crate) fn hand_written(&self) -> Option<&HandWritten> {
        match &self.source {
            Source::Generated(_) => None,
            Source::HandWritten(parts) => Some(parts),
        }
    }

    pub(crate) fn entry_point(&self) -> &str {
        self.hand_written().map_or("main", |parts| &parts.entry_point)
    }

    pub(crate) fn slot(&self, index: usize) -> BufferSlot<'_> {
        match &self.source {
            Source::Generated(parts) => parts.buffers[index],
            Source::HandWritten(parts) => {
                let (name, writable) = &parts.buffers[index];
                BufferSlot { name, writable: *writable }
            }
        }
    }

    /// Invocations in a workgroup.
    pub(crate) fn workgroup_invocations(&self) -> u64 {
        let [x, y, z] = self.workgroup_size().map(u64::from);
        (x * y).saturating_mul(z)
    }

    /// The first thing that this kernel needs and the device lacks.
    pub(crate) fn unmet_need(&self, device: &DeviceInfo) -> Option<Need> {
        let missing = self.features().without(device.features);
        if missing != Features::NONE {
            return Some(Need::Features(missing));
        }
        // Vulkan's rule for matrices. A pipeline may get any of the sizes, which are powers of two.
        if self.features().has_matrices()
            && let Some(sizes) = &device.subgroup_size
            && let (width, subgroup) = (self.workgroup_size()[0], *sizes.end())
            && !width.is_multiple_of(subgroup)
        {
            return Some(Need::WholeSubgroups { width, subgroup });
        }
        if let (Some(parts), Some(sizes)) = (self.generated(), &device.subgroup_size)
            && let (needed, offered) = (parts.subgroup_sizes, [*sizes.start(), *sizes.end()])
            && (offered[0] < needed[0] || offered[1] > needed[1])
        {
            return Some(Need::SubgroupSizes { needed, offered });
        }
        let limits = &device.limits;
        let over = |what, needed: u64, limit: u32| {
            (needed > limit.into()).then_some(Need::Amount { what, needed, limit })
        };
        let along = |what, axis: usize| {
            let needed = self.workgroup_size()[axis].into();
            over(what, needed, limits.max_workgroup_size[axis])
        };
        let needs = [
            over("buffers", self.buffer_count() as u64, limits.max_buffers),
            over("bytes of workgroup memory", self.shared_bytes().into(), limits.max_shared_bytes),
            over(
                "invocations in a workgroup",
                self.workgroup_invocations(),
                limits.max_workgroup_invocations,
            ),
            along("invocations along x of a workgroup", 0),
            along("invocations along y of a workgroup", 1),
            along("invocations along z of a workgroup", 2),
        ];
        let lacks_code = match &self.source {
            _ if device.kind != DeviceKind::Cpu => None,
            Source::Generated(parts) => (!parts.has_cpu_code).then_some(Need::Gpu),
            Source::HandWritten(_) => Some(Need::Driver),
        };
        needs.into_iter().flatten().next().or(lacks_code)
    }

    /// Refuses a kernel that has an unmet need.
    pub(crate) fn check_needs(&self, device: &DeviceInfo) -> Result<(), Error> {
        match self.unmet_need(device) {
            Some(need) => Err(Error::unsupported(self.name(), format!("{need}, on {device}"))),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.name())
            .field("workgroup_size", &self.workgroup_size())
            .field("shared_bytes", &self.shared_bytes())
            .field("features", &self.features())
            .finish_non_exhaustive()
    }
}

/// Data rather than text, because a library asks [`crate::Device::supports`] before each launch.
pub(crate) enum Need {
    Features(Features),
    Gpu,
    Driver,
    WholeSubgroups { width: u32, subgroup: u32 },
    SubgroupSizes { needed: [u32; 2], offered: [u32; 2] },
    Amount { what: &'static str, needed: u64, limit: u32 },
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Features(missing) => {
                write!(f, "the kernel needs {missing}, which the device lacks")
            }
            Self::Gpu => f.write_str("the kernel needs a GPU, because its `cpu` option is false"),
            Self::Driver => f.write_str("hand-written WGSL needs a device from `Device::gpu`"),
            Self::WholeSubgroups { width, subgroup } => write!(
                f,
                "cooperative matrices need a workgroup whose size along x is a multiple of the \
                 subgroup size, {subgroup}, but the kernel's size along x is {width}"
            ),
            Self::SubgroupSizes { needed: [least, most], offered: [low, high] } => write!(
                f,
                "the kernel needs subgroups of {least} to {most} lanes, but the device's subgroups \
                 have {low} to {high}"
            ),
            Self::Amount { what, needed, limit } => {
                write!(f, "the kernel needs {needed} {what}, over the device's limit of {limit}")
            }
        }
    }
}
