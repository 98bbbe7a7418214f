//! What a device is, and what it can do.

use std::fmt;
use std::ops::RangeInclusive;

use crate::Features;

/// The description of a device. `Display` gives one line, for a log or a banner.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The adapter's name. A browser may leave it empty.
    pub name: String,
    /// The class of hardware, by which a library chooses among variants of a kernel.
    pub kind: DeviceKind,
    /// The graphics API, such as `vulkan` or `metal`, or the CPU's instruction set, such as `avx2`.
    pub backend: String,
    /// The driver's name and version, where it tells them.
    pub driver: String,
    /// The optional abilities that kernels may use.
    pub features: Features,
    /// The sizes among which the driver chooses for a subgroup.
    /// `None` without [`Features::SUBGROUPS`].
    pub subgroup_size: Option<RangeInclusive<u32>>,
    /// The largest requests that the device accepts.
    pub limits: Limits,
    /// Why this device was opened and no other, for a person to read.
    pub reason: String,
}

/// A class of hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with its own memory.
    Discrete,
    /// A GPU that shares memory with the host.
    Integrated,
    /// A driver that runs shaders on the CPU, such as lavapipe, SwiftShader or WARP.
    Software,
    /// The host's processor, which runs kernels as native code with no driver.
    Cpu,
    /// A GPU whose driver does not tell its class, as in a browser or a virtual machine.
    Other,
}

/// The largest requests that a device accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in one buffer.
    pub max_buffer_bytes: u64,
    /// Bytes in one argument of a kernel. A larger buffer can be passed in slices.
    pub max_binding_bytes: u64,
    /// Buffer arguments of one kernel.
    pub max_buffers: u32,
    /// Bytes of workgroup memory in one kernel.
    pub max_shared_bytes: u32,
    /// Invocations in one workgroup.
    pub max_workgroup_invocations: u32,
    /// A workgroup's size along each axis.
    pub max_workgroup_size: [u32; 3],
    /// Workgroups along one axis of one dispatch. A larger grid is split, not refused.
    pub max_groups_per_dispatch: u32,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.name.as_str() {
            "" => "unnamed adapter",
            name => name,
        };
        write!(f, "{name} ({}, {}", self.kind, self.backend)?;
        if !self.driver.is_empty() {
            write!(f, ", {}", self.driver)?;
        }
        f.write_str(")")
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Discrete => "discrete GPU",
            Self::Integrated => "integrated GPU",
            Self::Software => "software",
            Self::Cpu => "native code",
            Self::Other => "GPU",
        })
    }
}
