//! The variants of a kernel that works on rows.

use kernel_runtime::{Device, DeviceKind, Features};

use crate::forced::{forced, piece};
/// The invocations that share a row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Team {
    /// For rows that are very short, or that lie side by side.
    Alone,
    /// On a software driver, a barrier between subgroups costs more than the rest of the kernel.
    Of8,
    Of16,
    Of128,
    QuadsOf64,
    QuadsOf256,
    /// With no subgroups.
    TreeOf64,
}

impl Team {
    pub(super) fn choose(device: &Device, row_len: usize, is_tiny: bool, has_quads: bool) -> Self {
        if let Some(team) =
            forced(|forced| forced.team).filter(|team| has_quads || !team.takes_quads())
        {
            return team;
        }
        let info = device.info();
        let widest = info.limits.max_workgroup_invocations.min(info.limits.max_workgroup_size[0]);
        match (info.kind, row_len) {
            _ if is_tiny => Self::Alone,
            _ if !info.features.contains(Features::SUBGROUPS) || widest < 256 => Self::TreeOf64,
            (DeviceKind::Software, _) => Self::Of8,
            (DeviceKind::Cpu, _) | (_, ..=64) => Self::Of16,
            _ if !has_quads => Self::Of128,
            (_, ..=1024) => Self::QuadsOf64,
            _ => Self::QuadsOf256,
        }
    }

    /// Whether it reads four values at a time.
    pub fn takes_quads(self) -> bool {
        matches!(self, Self::QuadsOf64 | Self::QuadsOf256)
    }

    pub(super) fn rows_in_group(self) -> usize {
        if self == Self::Alone { 64 } else { 1 }
    }

    /// A row of up to this many elements is never cut.
    pub(super) fn longest_part(self) -> usize {
        if self == Self::Alone { 256 } else { piece(8192, 1040) }
    }
}

/// Makes a kernel of `<T, SIZE, SUBGROUPS, W>`, with an instance for each element type and [`Team`].
macro_rules! row_kernel {
    ($($function:tt)*) => {
        #[kernel(
            workgroup_size = if SIZE == 1 { 64 } else { SIZE },
            cpu = SIZE == 1 || SIZE == 16,
            instances(
                T = [f32, f16, bf16],
                (SIZE, SUBGROUPS, W) = [
                    (1, false, 1), (8, true, 1), (16, true, 1), (128, true, 1),
                    (64, true, 4), (256, true, 4), (64, false, 1),
                ],
            )
        )]
        $($function)*
    };
}

/// Launches the instance of a [`row_kernel`] that a [`Team`] names.
macro_rules! launch_team {
    ($team:expr, $kernel:ident::<$t:ty> $arguments:tt) => {{
        use $crate::rows::Team::*;
        match $team {
            Alone => $kernel::launch::<$t, 1, false, 1> $arguments,
            Of8 => $kernel::launch::<$t, 8, true, 1> $arguments,
            Of16 => $kernel::launch::<$t, 16, true, 1> $arguments,
            Of128 => $kernel::launch::<$t, 128, true, 1> $arguments,
            QuadsOf64 => $kernel::launch::<$t, 64, true, 4> $arguments,
            QuadsOf256 => $kernel::launch::<$t, 256, true, 4> $arguments,
            TreeOf64 => $kernel::launch::<$t, 64, false, 1> $arguments,
        }
    }};
}

pub(crate) use {launch_team, row_kernel};
