//! How many invocations a launch runs.

use crate::{IntoView, View};

/// Far more than any buffer can give work to, so a larger grid is a mistake in its arithmetic.
const MAX_INVOCATIONS: u128 = 1 << 36;

/// The size of a launch, in invocations or in workgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    unit: Unit,
    size: [usize; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Unit {
    Threads,
    Groups,
}

impl Grid {
    /// A grid of at least `size` invocations (threads). Each axis is rounded up to whole workgroups.
    pub fn threads(size: impl GridSize) -> Self {
        Self { unit: Unit::Threads, size: size.axes() }
    }

    /// A grid of exactly `size` workgroups (thread blocks).
    pub fn groups(size: impl GridSize) -> Self {
        Self { unit: Unit::Groups, size: size.axes() }
    }

    /// Makes an indirect grid, which reads its size from the buffer `size` when the launch runs.
    /// This lets an earlier kernel set the size.
    ///
    /// `size` has one to three elements, for x, y and z. They count threads or workgroups, as this
    /// grid does. Each axis is capped at this grid's size, and an axis that `size` omits keeps this
    /// grid's size. [`group_count`](crate::group_count) gives the size that ran.
    pub fn indirect<'a>(self, size: impl IntoView<'a, u32>) -> IndirectGrid<'a> {
        IndirectGrid { most: self, size: size.into_view() }
    }

    /// How much of a size along each axis makes one workgroup.
    pub(crate) fn divisor(self, workgroup_size: [u32; 3]) -> [u32; 3] {
        match self.unit {
            Unit::Threads => workgroup_size.map(|width| width.max(1)),
            Unit::Groups => [1; 3],
        }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.size.contains(&0)
    }

    /// The number of workgroups along each axis, or why the grid is too large.
    pub(crate) fn group_count(self, workgroup_size: [u32; 3]) -> Result<[u32; 3], String> {
        let mut count = [0; 3];
        let mut total = 1;
        let divisor = self.divisor(workgroup_size);
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let width = workgroup_size[axis].max(1);
            let groups = self.size[axis].div_ceil(divisor[axis] as usize);
            let invocations = groups as u128 * u128::from(width);
            count[axis] =
                u32::try_from(groups).ok().filter(|_| invocations <= 1 << 32).ok_or_else(|| {
                    format!(
                        "the grid has {groups} workgroups of size {width} along {name}, but ids \
                         and counts must fit in 32 bits"
                    )
                })?;
            total *= invocations;
        }
        if total > MAX_INVOCATIONS {
            return Err(format!(
                "the grid has {total} invocations ({count:?} workgroups of {workgroup_size:?}), \
                 over the limit of {MAX_INVOCATIONS} for one launch"
            ));
        }
        Ok(count)
    }
}

/// A grid whose size is read from a buffer when the launch runs. [`Grid::indirect`] makes one.
#[derive(Clone, Copy, Debug)]
pub struct IndirectGrid<'a> {
    most: Grid,
    size: View<'a, u32>,
}

/// The grid argument of a launch: a [`Grid`] or an [`IndirectGrid`].
#[diagnostic::on_unimplemented(
    message = "expected a grid, found `{Self}`",
    label = "this is the size of the launch",
    note = "pass `Grid::threads(n)` or `Grid::groups(n)`"
)]
pub trait AnyGrid {
    /// The largest size, and the buffer that may ask for less.
    #[doc(hidden)]
    fn parts(&self) -> (Grid, Option<View<'_, u32>>);
}

impl AnyGrid for Grid {
    #[inline]
    fn parts(&self) -> (Grid, Option<View<'_, u32>>) {
        (*self, None)
    }
}

impl AnyGrid for IndirectGrid<'_> {
    #[inline]
    fn parts(&self) -> (Grid, Option<View<'_, u32>>) {
        (self.most, Some(self.size))
    }
}

/// A size along one, two or three axes: `usize`, `[usize; 2]` or `[usize; 3]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the size of a grid",
    label = "expected `usize`, `[usize; 2]` or `[usize; 3]`"
)]
pub trait GridSize {
    /// The size along x, y and z, with 1 for a missing axis.
    fn axes(self) -> [usize; 3];
}

impl GridSize for usize {
    fn axes(self) -> [usize; 3] {
        [self, 1, 1]
    }
}

impl GridSize for [usize; 2] {
    fn axes(self) -> [usize; 3] {
        [self[0], self[1], 1]
    }
}

impl GridSize for [usize; 3] {
    fn axes(self) -> [usize; 3] {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::Grid;

    #[test]
    fn threads_round_up_and_groups_do_not() {
        assert_eq!(Grid::threads(3).group_count([64, 1, 1]), Ok([1, 1, 1]));
        assert_eq!(Grid::threads([17, 16]).group_count([8; 3]), Ok([3, 2, 1]));
        assert_eq!(Grid::groups([5, 6, 7]).group_count([8; 3]), Ok([5, 6, 7]));
    }

    #[test]
    fn the_last_id_may_be_the_largest_u32() {
        assert!(Grid::groups(1 << 26).group_count([64, 1, 1]).is_ok());
        assert!(Grid::groups((1 << 26) + 1).group_count([64, 1, 1]).is_err());
    }

    #[test]
    fn huge_sizes_do_not_overflow() {
        for grid in [Grid::threads([usize::MAX; 3]), Grid::groups([1 << 24; 3])] {
            assert!(grid.group_count([256; 3]).is_err());
        }
    }
}
