//! Running sums and products along the middle axis of `[outer, len, inner]`.
//!
//! A *team* of invocations takes each part of a line. If a line has several parts, one launch folds
//! each, those totals are scanned, and a last launch starts each part from the total before it. So no
//! workgroup waits for another.

use kernel_runtime::prelude::*;
use kernel_runtime::{DeviceKind, Features};

use super::order::Order;
use crate::call::Call;
use crate::dtype::DType;
use crate::group::{lanes_in, subgroups_in};
pub use on_device::{Fold, Lines};

#[device]
const GROUP: usize = 64;

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    use super::GROUP;
    use crate::group::lanes_in;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Fold {
        Sum,
        Product,
        FloatSum,
        FloatProduct,
        /// It has no scan.
        Least,
    }

    impl Fold {
        pub fn identity(self) -> u32 {
            match self {
                Self::Sum | Self::FloatSum => 0,
                Self::Product => 1,
                Self::FloatProduct => 1f32.to_bits(),
                Self::Least => u32::MAX,
            }
        }

        pub fn apply(self, a: u32, b: u32) -> u32 {
            match self {
                Self::Sum => a.wrapping_add(b),
                Self::Product => a.wrapping_mul(b),
                Self::FloatSum => (f32::from_bits(a) + f32::from_bits(b)).to_bits(),
                Self::FloatProduct => (f32::from_bits(a) * f32::from_bits(b)).to_bits(),
                Self::Least => a.min(b),
            }
        }

        pub fn scan_subgroup(self, word: u32) -> u32 {
            match self {
                Self::Sum => subgroup::inclusive_sum(word),
                Self::Product => subgroup::inclusive_product(word),
                Self::FloatSum => subgroup::inclusive_sum(f32::from_bits(word)).to_bits(),
                Self::FloatProduct => subgroup::inclusive_product(f32::from_bits(word)).to_bits(),
                Self::Least => subgroup::min(word),
            }
        }
    }

    #[derive(Clone, Copy)]
    pub struct Lines {
        pub outer: usize,
        pub len: usize,
        pub inner: usize,
        pub part_len: usize,
    }

    pub struct Part {
        /// Its place among the totals, which are `[outer, parts, inner]`.
        pub team: usize,
        /// The index in the line of its first word, and that word's place in the buffer.
        pub first: usize,
        pub start: usize,
        /// It is 0 for a team past the last.
        pub len: usize,
        pub member: usize,
        pub members: usize,
    }

    impl Lines {
        pub fn parts(self) -> usize {
            self.len.div_ceil(self.part_len)
        }

        /// A team is a workgroup of `SIZE`. If that is 1, it is one invocation or one subgroup.
        pub fn part<const SIZE: usize, const SUBGROUPS: bool>(self) -> Part {
            let (team, member, members) = match (SIZE, SUBGROUPS) {
                (1, false) => (global_id().x, 0, 1),
                (1, true) => (
                    group_id().x * subgroup::count() + subgroup::id(),
                    subgroup::lane(),
                    lanes_in(GROUP),
                ),
                _ => (group_id().x, local_index(), SIZE),
            };
            let (outer, first) = (
                team / self.inner / self.parts(),
                team / self.inner % self.parts() * self.part_len,
            );
            let start =
                (outer.min(self.outer - 1) * self.len + first) * self.inner + team % self.inner;
            let len = if outer < self.outer { self.part_len.min(self.len - first) } else { 0 };
            Part { team, first, start, len, member, members }
        }
    }
}

/// With an `order`, it folds the words' ranks.
#[kernel(workgroup_size = GROUP, cpu = SIZE == 1, instances((SIZE, SUBGROUPS) = [(1, false), (1, true), (64, false)]))]
pub fn fold_parts<const SIZE: usize, const SUBGROUPS: bool>(
    #[specialize] fold: Fold,
    #[specialize] order: Option<Order>,
    lines: Lines,
    x: &[u32],
    totals: &mut [u32],
) {
    let (part, mut total) = (lines.part::<SIZE, SUBGROUPS>(), fold.identity());
    for first in (0..lines.part_len).step_by(part.members) {
        let i = first + part.member;
        if i < part.len {
            let word = x[part.start + i * lines.inner];
            total = fold.apply(total, order.map_or(word, |order| order.rank(word)));
        }
    }
    if SUBGROUPS {
        total = fold.scan_subgroup(total);
    } else if SIZE > 1 {
        total = workgroup::reduce(total, |a, b| fold.apply(a, b));
    }
    if part.len > 0 && part.member == part.members - 1 {
        totals[part.team] = total;
    }
}

/// With a `shift` of 1, a word's result leaves that word out.
#[kernel(workgroup_size = GROUP, cpu = SIZE == 1, instances((SIZE, SUBGROUPS) = [(1, false), (1, true), (64, false)]))]
pub fn scan_parts<const SIZE: usize, const SUBGROUPS: bool>(
    #[specialize] fold: Fold,
    shift: usize,
    lines: Lines,
    x: &[u32],
    scanned_totals: &[u32],
    y: &mut [u32],
) {
    let (part, mut carry) = (lines.part::<SIZE, SUBGROUPS>(), fold.identity());
    if part.len > 0 && part.first > 0 {
        carry = scanned_totals[part.team - lines.inner];
    } else if part.len > 0 && part.member < shift {
        y[part.start] = carry;
    }
    let written = part.len.min(lines.len - part.first - shift);
    for first in (0..lines.part_len).step_by(part.members) {
        let i = first + part.member;
        let mut own = if i < part.len { x[part.start + i * lines.inner] } else { fold.identity() };
        let mut all = own;
        if SUBGROUPS {
            own = fold.scan_subgroup(own);
            all = subgroup::shuffle(own, lanes_in(GROUP) - 1);
        } else if SIZE > 1 {
            own = workgroup::scan(own, |a, b| fold.apply(a, b));
            all = workgroup::broadcast(own, SIZE - 1);
        }
        if i < written {
            y[part.start + (i + shift) * lines.inner] = fold.apply(carry, own);
        }
        carry = fold.apply(carry, all);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Team {
    Alone,
    Subgroup,
    Workgroup,
}

macro_rules! launch_team {
    ($team:expr, $kernel:ident $arguments:tt) => {
        match $team {
            Team::Alone => $kernel::launch::<1, false> $arguments,
            Team::Subgroup => $kernel::launch::<1, true> $arguments,
            Team::Workgroup => $kernel::launch::<64, false> $arguments,
        }
    };
}

impl Team {
    fn of(device: &Device, len: usize, inner: usize) -> Self {
        match device.info().kind {
            _ if len <= 8 || inner >= 8 => Self::Alone,
            _ if device.info().features.contains(Features::SUBGROUPS) => Self::Subgroup,
            DeviceKind::Cpu | DeviceKind::Software => Self::Alone,
            _ => Self::Workgroup,
        }
    }

    fn grid(self, device: &Device, lines: Lines) -> Grid {
        let in_group = match self {
            Self::Alone => GROUP,
            Self::Subgroup => subgroups_in(GROUP, device),
            Self::Workgroup => 1,
        };
        Grid::groups((lines.outer * lines.parts() * lines.inner).div_ceil(in_group))
    }
}

impl Fold {
    pub(crate) fn sum(dtype: DType) -> Self {
        if dtype.is_float() { Self::FloatSum } else { Self::Sum }
    }

    pub(crate) fn product(dtype: DType) -> Self {
        if dtype.is_float() { Self::FloatProduct } else { Self::Product }
    }

    /// Scans `x`, which is `[outer, len, inner]`.
    #[inline]
    pub(crate) fn scan(
        self,
        is_exclusive: bool,
        [outer, len, inner]: [usize; 3],
        x: View<u32>,
        y: ViewMut<u32>,
    ) -> Result<(), Error> {
        if x.is_empty() {
            return Ok(());
        }
        let (device, team) = (x.device(), Team::of(x.device(), len, inner));
        let lines = Lines {
            outer,
            len,
            inner,
            part_len: len.min(if team == Team::Alone { 256 } else { 2048 }),
        };
        let count = if lines.parts() > 1 { outer * lines.parts() * inner } else { 0 };
        let (mut totals, mut scanned, grid) =
            (device.empty(count)?, device.empty(count)?, team.grid(device, lines));
        if count > 0 {
            launch_team!(team, fold_parts(device, grid, self, None, lines, x, &mut totals))?;
            self.scan(false, [outer, lines.parts(), inner], totals.view(), scanned.view_mut())?;
        }
        launch_team!(
            team,
            scan_parts(device, grid, self, is_exclusive.into(), lines, x, &scanned, y)
        )
    }
}

/// The least rank in each `part_len` words of each row of `len`.
#[inline]
pub(crate) fn least_ranks(
    call: Call,
    order: Order,
    [len, part_len]: [usize; 2],
    x: View<u32>,
) -> Result<Buffer<u32>, Error> {
    let (device, lines) = (call.device, Lines { outer: x.len() / len, len, inner: 1, part_len });
    let (team, mut least) =
        (Team::of(device, part_len, 1), device.empty(lines.outer * lines.parts())?);
    launch_team!(
        team,
        fold_parts(
            device,
            team.grid(device, lines),
            Fold::Least,
            Some(order),
            lines,
            x,
            &mut least
        )
    )?;
    Ok(least)
}
