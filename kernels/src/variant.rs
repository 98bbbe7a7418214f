//! Choosing among the ways to run an operation.

use std::fmt;

use kernel_runtime::{Device, DeviceKind, Error, Kernel};

/// One implementation of an operation. [`Device::with_candidate`] selects it by name.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Variant {
    /// The name of the operation, as [tuning](Device::tune) reports it.
    pub operation: &'static str,
    /// The name of this variant among the operation's tuning candidates.
    pub name: &'static str,
    /// A kernel that the device must [support](Device::supports) to run this variant.
    pub kernel: &'static Kernel,
    kinds: Kinds,
}

impl Variant {
    /// Whether this variant can be selected on `device`, for at least some sizes and element types.
    pub fn runs_on(&self, device: &Device) -> bool {
        self.kinds.include(device) && device.supports(self.kernel)
    }
}

/// The classes of device that a variant is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kinds {
    Gpus,
    Software,
    Drivers,
    Cpu,
    CpuAndSoftware,
}

impl Kinds {
    pub fn include(self, device: &Device) -> bool {
        match device.info().kind {
            DeviceKind::Cpu => matches!(self, Self::Cpu | Self::CpuAndSoftware),
            DeviceKind::Software => !matches!(self, Self::Gpus | Self::Cpu),
            _ => matches!(self, Self::Gpus | Self::Drivers),
        }
    }
}

/// A row of an operation's table, for problems that `P` describes.
pub struct Row<P, H> {
    pub name: &'static str,
    pub kinds: Kinds,
    /// Its features and limits are what the variant needs.
    pub kernel: &'static Kernel,
    /// Whether it can solve a problem, and is worth timing for it.
    pub suits: fn(&P) -> bool,
    /// Of the rows that suit a problem, the first with this is the default, or else the last.
    pub is_default: fn(&P) -> bool,
    /// How it is launched.
    pub how: H,
}

impl<P, H> fmt::Debug for Row<P, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

pub struct Table<P: 'static, H: 'static> {
    pub operation: &'static str,
    pub rows: &'static [Row<P, H>],
}

impl<P, H> Table<P, H> {
    pub fn variants(&self) -> impl Iterator<Item = Variant> + use<P, H> {
        let operation = self.operation;
        let describe = move |&Row { name, kinds, kernel, .. }: &Row<P, H>| Variant {
            operation,
            name,
            kernel,
            kinds,
        };
        self.rows.iter().map(describe)
    }

    /// Calls `launch` for the default row, or for the one that tuning has found fastest for `sizes`.
    pub fn launch(
        &self,
        device: &Device,
        (problem, sizes): (&P, &[usize]),
        launch: &mut dyn FnMut(&H) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut candidates = Vec::from_iter(self.rows.iter().filter(|row| {
            row.kinds.include(device) && (row.suits)(problem) && device.supports(row.kernel)
        }));
        let Some(last) = candidates.len().checked_sub(1) else {
            let message =
                format!("no kernel for this operation is within the limits of {}", device.info());
            return Err(Error::unsupported(self.operation, message));
        };
        let default = candidates.iter().position(|row| (row.is_default)(problem));
        candidates[..=default.unwrap_or(last)].rotate_right(1);
        device.launch_fastest(self.operation, sizes, &candidates, |row| launch(&row.how))
    }
}
