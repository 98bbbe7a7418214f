//! The variants of a kernel that works on rows.

use kernel_runtime::{Device, DeviceKind, Features};

/// The workgroup that shares a row.
#[derive(Clone, Copy, Debug)]
pub struct Team {
    pub size: TeamSize,
    pub subgroups: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum TeamSize {
    Of8,
    Of16,
    Of64,
    Of256,
}

impl Team {
    pub fn choose(device: &Device, row_len: usize) -> Self {
        let info = device.info();
        let widest = info.limits.max_workgroup_invocations.min(info.limits.max_workgroup_size[0]);
        // On a software driver, a barrier between subgroups costs more than the rest of the kernel.
        let size = if info.kind == DeviceKind::Software {
            TeamSize::Of8
        } else if info.kind == DeviceKind::Cpu || row_len <= 32 {
            TeamSize::Of16
        } else if row_len <= 1024 || widest < 256 {
            TeamSize::Of64
        } else {
            TeamSize::Of256
        };
        Self { size, subgroups: info.features.contains(Features::SUBGROUPS) }
    }

    /// Every team that the device can run.
    #[cfg(test)]
    pub fn all(device: &Device) -> impl Iterator<Item = Self> {
        let has_subgroups = device.info().features.contains(Features::SUBGROUPS);
        let is_cpu = device.info().kind == DeviceKind::Cpu;
        [TeamSize::Of8, TeamSize::Of16, TeamSize::Of64, TeamSize::Of256]
            .into_iter()
            .flat_map(|size| [false, true].map(|subgroups| Self { size, subgroups }))
            .filter(move |team| has_subgroups || !team.subgroups)
            .filter(move |team| {
                !is_cpu || matches!((team.size, team.subgroups), (TeamSize::Of16, true))
            })
    }
}

/// Launches the instance `<GROUP, SUBGROUPS>` of a kernel that a [`Team`] names.
macro_rules! launch_team {
    ($team:expr, $kernel:ident $arguments:tt) => {{
        use $crate::rows::TeamSize::*;
        match ($team.size, $team.subgroups) {
            (Of8, false) => $kernel::launch::<8, false> $arguments,
            (Of8, true) => $kernel::launch::<8, true> $arguments,
            (Of16, false) => $kernel::launch::<16, false> $arguments,
            (Of16, true) => $kernel::launch::<16, true> $arguments,
            (Of64, false) => $kernel::launch::<64, false> $arguments,
            (Of64, true) => $kernel::launch::<64, true> $arguments,
            (Of256, false) => $kernel::launch::<256, false> $arguments,
            (Of256, true) => $kernel::launch::<256, true> $arguments,
        }
    }};
}

pub(crate) use launch_team;
