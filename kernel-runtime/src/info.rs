//! What a device is, and what it can do.

use std::fmt;
use std::ops::RangeInclusive;

use crate::{ElementType, Features};

/// A device's name, kind, features and limits.
///
/// `{}` prints one line, for a log or a banner, and `{:#}` prints a full report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The adapter's name. A browser may leave it empty.
    pub name: String,
    /// The class of hardware, by which a library chooses among variants of a kernel.
    pub kind: DeviceKind,
    /// The graphics API, such as `vulkan` or `metal`, or the CPU's instruction set, such as `avx2`.
    pub backend: String,
    /// The driver's name and version, if it reports them.
    pub driver: String,
    /// The optional features that kernels may use.
    pub features: Features,
    /// The range from which the driver picks the subgroup (warp) size. It is `None` without [`Features::SUBGROUPS`].
    pub subgroup_size: Option<RangeInclusive<u32>>,
    /// The largest requests that the device accepts.
    pub limits: Limits,
    /// The number of iterations after which the driver silently ends an invocation's loops, if it
    /// has such a cap. A kernel that reaches the cap makes the device fail.
    pub loop_cap: Option<u32>,
    /// Whether profiles use the device's own timestamps. If not, they use the host's wall-clock time.
    pub has_timestamps: bool,
    /// A human-readable explanation of why this device was chosen.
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
    /// A GPU whose driver does not report its class, as in a browser or a virtual machine.
    Other,
}

/// The largest requests that a device accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The maximum size of a buffer, in bytes.
    pub max_buffer_bytes: u64,
    /// The maximum size of one buffer argument of a kernel, in bytes. A larger buffer can be passed in slices.
    pub max_binding_bytes: u64,
    /// The maximum number of buffer arguments of a kernel.
    pub max_buffers: u32,
    /// The maximum shared (workgroup) memory of a kernel, in bytes.
    pub max_shared_bytes: u32,
    /// The maximum number of invocations (threads) in a workgroup.
    pub max_workgroup_invocations: u32,
    /// The maximum size of a workgroup along x, y and z.
    pub max_workgroup_size: [u32; 3],
    /// The maximum number of workgroups along one axis of a dispatch. A larger grid is split into several dispatches.
    pub max_groups_per_dispatch: u32,
    /// The number of multiply-adds that one launch should stay under, because Windows resets a GPU that spends two
    /// seconds on a launch. The runtime does not enforce this limit, but the library splits its work to fit.
    pub max_launch_work: u64,
}

impl Limits {
    pub(crate) fn allow_kernels(&self) -> bool {
        self.max_groups_per_dispatch > 0 && self.max_buffers > 0
    }
}

impl DeviceInfo {
    /// The scalar types that kernels can compute with on this device. A buffer can also hold the other types.
    pub fn element_types(&self) -> impl Iterator<Item = ElementType> + use<> {
        let features = self.features;
        ElementType::ALL.into_iter().filter(move |ty| features.contains(ty.features()))
    }

    fn report(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limits = &self.limits;
        let types = Vec::from_iter(self.element_types().map(ElementType::name));
        let subgroups = match &self.subgroup_size {
            Some(sizes) if sizes.start() == sizes.end() => sizes.start().to_string(),
            Some(sizes) => format!("{} to {}", sizes.start(), sizes.end()),
            None => "none".into(),
        };
        let workgroup = format!(
            "{} invocations, within {:?}, and {} bytes of shared memory",
            limits.max_workgroup_invocations, limits.max_workgroup_size, limits.max_shared_bytes
        );
        let arguments = format!("{}, of {} bytes", limits.max_buffers, limits.max_binding_bytes);
        let clock = if self.has_timestamps { "timestamps" } else { "wall time" };
        let rows = [
            ("features", self.features.to_string()),
            ("element types", types.join(", ")),
            ("subgroup size", subgroups),
            ("buffer", format!("{} bytes", limits.max_buffer_bytes)),
            ("buffer arguments", arguments),
            ("workgroup", workgroup),
            ("profiles", clock.into()),
        ];
        rows.iter().try_for_each(|(name, value)| write!(f, "\n  {name:18}{value}"))
    }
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
        if let Some(cap) = self.loop_cap {
            write!(f, "; cuts loops short after {cap} iterations")?;
        }
        f.write_str(")")?;
        if f.alternate() { self.report(f) } else { Ok(()) }
    }
}

impl DeviceKind {
    /// As the environment's variables spell it.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "discrete" => Self::Discrete,
            "integrated" => Self::Integrated,
            "software" => Self::Software,
            "cpu" => Self::Cpu,
            "other" => Self::Other,
            _ => return None,
        })
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Discrete => "discrete GPU",
            Self::Integrated => "integrated GPU",
            Self::Software => "software",
            Self::Cpu if cfg!(target_arch = "wasm32") => "WebAssembly",
            Self::Cpu => "native code",
            Self::Other => "GPU",
        })
    }
}
