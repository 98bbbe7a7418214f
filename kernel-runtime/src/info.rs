//! What a device is, and what it can do.

use std::fmt;
use std::ops::RangeInclusive;

use crate::{ElementType, Features};

/// The description of a device. `{}` prints one line, for a log or a banner, and `{:#}` a report.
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
    /// The iterations after which the driver ends an invocation's loops, if it does. A kernel that
    /// reaches them fails the device.
    pub loop_cap: Option<u32>,
    /// Whether a profile has the device's own timestamps, and not the host's wall time.
    pub has_timestamps: bool,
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
    /// The multiply-adds that one launch should stay under, since Windows resets a GPU that a launch
    /// holds for two seconds. Nothing refuses a longer one, but the library cuts its work to fit.
    pub max_launch_work: u64,
}

impl Limits {
    pub(crate) fn allow_kernels(&self) -> bool {
        self.max_groups_per_dispatch > 0 && self.max_buffers > 0
    }
}

impl DeviceInfo {
    /// The scalars that kernels can compute with. A buffer can hold the others too.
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
