//! The static description of a compiled kernel.

use std::fmt;

use crate::{DeviceInfo, DeviceKind, Features};

/// One compiled instance of a kernel, and what it needs from a device.
pub struct Kernel {
    pub(crate) parts: KernelParts,
}

/// What the compiler knows about a kernel.
pub struct KernelParts {
    /// The name in error messages and driver labels.
    pub name: &'static str,
    /// Standard WGSL with one entry point, `main`.
    pub wgsl: &'static str,
    /// Used instead of `wgsl` on a device with [`Features::F16`].
    pub native_f16_wgsl: Option<&'static str>,
    /// Whether its launches bring code for the CPU device.
    pub has_cpu_code: bool,
    /// Invocations in a workgroup along each axis.
    pub workgroup_size: [u32; 3],
    /// Bytes of workgroup memory.
    pub shared_bytes: u32,
    /// The features that `wgsl` needs.
    pub features: Features,
    /// The buffer parameters, in the order of their bindings.
    pub buffers: &'static [BufferSlot],
    /// The size of the other parameters, in 4-byte words.
    pub parameter_words: u32,
}

/// One buffer parameter of a kernel.
pub struct BufferSlot {
    /// The parameter's name.
    pub name: &'static str,
    /// Whether it is bound as `read_write`.
    pub writable: bool,
}

/// Makes a kernel. Store it in a `static`: its address keys the pipeline cache.
pub const fn kernel(parts: KernelParts) -> Kernel {
    Kernel { parts }
}

impl Kernel {
    /// The kernel's name.
    pub const fn name(&self) -> &'static str {
        self.parts.name
    }

    /// The kernel as standard WGSL.
    pub const fn wgsl(&self) -> &'static str {
        self.parts.wgsl
    }

    /// Invocations in a workgroup along x, y and z.
    pub const fn workgroup_size(&self) -> [u32; 3] {
        self.parts.workgroup_size
    }

    /// Bytes of workgroup memory that it uses.
    pub const fn shared_bytes(&self) -> u32 {
        self.parts.shared_bytes
    }

    /// How many buffers it takes.
    pub const fn buffer_count(&self) -> usize {
        self.parts.buffers.len()
    }

    /// The features that a device needs to run it.
    pub const fn features(&self) -> Features {
        self.parts.features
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
        let lacks_code = device.kind == DeviceKind::Cpu && !self.parts.has_cpu_code;
        needs.into_iter().flatten().next().or(lacks_code.then_some(Need::Gpu))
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
    Amount { what: &'static str, needed: u64, limit: u32 },
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Features(missing) => {
                write!(f, "the kernel needs {missing}, which the device lacks")
            }
            Self::Gpu => f.write_str("the kernel needs a GPU, because its `cpu` option is false"),
            Self::Amount { what, needed, limit } => {
                write!(f, "the kernel needs {needed} {what}, over the device's limit of {limit}")
            }
        }
    }
}
