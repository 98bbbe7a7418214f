//! The variants of a kernel that works on rows.

use kernel_runtime::{Device, DeviceKind, Features};

use super::row::SHARED_GROUP;
use crate::group::subgroups_in;

/// The invocations that share a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Team {
    /// For rows that are very short, or that lie side by side.
    Alone,
    /// A software driver then loads what all rows share only once.
    QuadsAlone,
    /// It needs no barrier, which on a CPU or a software driver costs more than the rest.
    Subgroup,
    QuadsOfSubgroup,
    /// For the CPU, and rows of whole runs.
    RunsOfSubgroup,
    Of128,
    QuadsOf256,
    /// With no subgroups.
    TreeOf64,
}

impl Team {
    /// The usual team, and those that tuning may find faster.
    pub(super) fn choose(
        device: &Device,
        [rows, row_len]: [usize; 2],
        is_tiny: bool,
        [has_quads, has_runs]: [bool; 2],
    ) -> (Self, impl Iterator<Item = Self> + use<>) {
        use Team::*;
        let info = device.info();
        let widest = info.limits.max_workgroup_invocations.min(info.limits.max_workgroup_size[0]);
        let fits = move |team: &Self| has_quads || !team.takes_quads();
        let on_gpu = &[Subgroup, QuadsOfSubgroup, Of128, QuadsOf256][..];
        let on_software = &[QuadsAlone, Subgroup, QuadsOfSubgroup][..];
        let (usual, others) = match (info.kind, row_len) {
            _ if is_tiny => (Alone, &[][..]),
            _ if !info.features.contains(Features::SUBGROUPS) || widest < 256 => {
                (TreeOf64, &[][..])
            }
            (DeviceKind::Cpu, _) if has_runs => (RunsOfSubgroup, &[Subgroup][..]),
            (DeviceKind::Cpu, _) => (Subgroup, &[][..]),
            // Alone, an invocation could pass the cap that some of these drivers put on its loops.
            (DeviceKind::Software, 0x100_0000..) if !has_quads => (Subgroup, &[][..]),
            (DeviceKind::Software, _) if !has_quads => (Subgroup, &[Alone][..]),
            (DeviceKind::Software, _) if rows >= SHARED_GROUP => (QuadsAlone, on_software),
            (DeviceKind::Software, _) => (QuadsOfSubgroup, on_software),
            (_, ..=64) => (Subgroup, on_gpu),
            _ if !has_quads => (Of128, on_gpu),
            (_, ..=1024) => (QuadsOfSubgroup, on_gpu),
            _ => (QuadsOf256, on_gpu),
        };
        (usual, others.iter().copied().filter(fits))
    }

    /// Whether it reads four values at a time.
    pub fn takes_quads(self) -> bool {
        matches!(self, Self::QuadsAlone | Self::QuadsOfSubgroup | Self::QuadsOf256)
    }

    /// The fewest, where the driver chooses the size of a subgroup.
    pub(super) fn rows_in_group(self, device: &Device) -> usize {
        match self {
            Self::Alone | Self::QuadsAlone => SHARED_GROUP,
            Self::Subgroup | Self::QuadsOfSubgroup | Self::RunsOfSubgroup => {
                subgroups_in(SHARED_GROUP, device)
            }
            _ => 1,
        }
    }

    /// A row of up to this many elements is never cut.
    pub(super) fn longest_part(self, device: &Device) -> usize {
        match self {
            Self::Alone => 256,
            Self::QuadsAlone => 1024,
            // With few lanes, each one's running sum would grow long and lose accuracy.
            Self::Subgroup | Self::RunsOfSubgroup if subgroups_in(16, device) > 2 => 2048,
            _ => 8192,
        }
    }
}

/// Makes a kernel of `<T, SIZE, SUBGROUPS, W>`, with an instance for each element type and [`Team`].
macro_rules! row_kernel {
    (for $types:tt $($function:tt)*) => {
        #[kernel(
            workgroup_size = if SIZE == 1 { 64 } else { SIZE },
            cpu = SIZE == 1 && W != 4,
            instances(
                T = $types,
                (SIZE, SUBGROUPS, W) = [
                    (1, false, 1), (1, false, 4), (1, true, 1), (1, true, 4), (1, true, 64),
                    (128, true, 1), (256, true, 4), (64, false, 1),
                ],
            )
        )]
        $($function)*
    };
    ($($function:tt)*) => {
        row_kernel!(for [f32, f16, bf16] $($function)*);
    };
}

/// Launches the instance of a [`row_kernel`] that a step's [`Team`] names, with its other arguments.
macro_rules! launch_team {
    ($step:ident, $kernel:ident::<$t:ty>($($argument:expr),*)) => {
        launch_team!(@match $step.team, $kernel $t, (
            $step.pass.partials.device(), $step.grid, $step.pass, $($argument),*
        ))
    };
    (@match $team:expr, $kernel:ident $t:ty, $arguments:tt) => {{
        use $crate::rows::team::Team;
        match $team {
            Team::Alone => $kernel::launch::<$t, 1, false, 1> $arguments,
            Team::QuadsAlone => $kernel::launch::<$t, 1, false, 4> $arguments,
            Team::Subgroup => $kernel::launch::<$t, 1, true, 1> $arguments,
            Team::QuadsOfSubgroup => $kernel::launch::<$t, 1, true, 4> $arguments,
            Team::RunsOfSubgroup => $kernel::launch::<$t, 1, true, 64> $arguments,
            Team::Of128 => $kernel::launch::<$t, 128, true, 1> $arguments,
            Team::QuadsOf256 => $kernel::launch::<$t, 256, true, 4> $arguments,
            Team::TreeOf64 => $kernel::launch::<$t, 64, false, 1> $arguments,
        }
    }};
}

pub(crate) use launch_team;
pub(crate) use row_kernel;
