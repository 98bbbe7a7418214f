//! Strided tensors as the CPU device best takes them: a workgroup has a run of one row, so that it
//! finds its place once and with scalars.

use kernel_runtime::prelude::*;

use super::walk::Walk;
pub use on_device::{LANES, Rows, column_at, run_of};

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    use crate::tensor::Indexer;

    /// The size of a workgroup, and the shortest row.
    pub const LANES: usize = 16;

    /// The last run of a row also takes what is left over.
    pub(super) const RUN: usize = 2048;

    /// The first column of this workgroup's run, and its end. The grid has the runs along x, and the rows along y.
    pub fn run_of(width: usize) -> [usize; 2] {
        let first = group_id().x * RUN;
        [first, if group_id().x + 1 == group_count().x { width } else { first + RUN }]
    }

    /// This lane's column in the vector from `first`, and whether no earlier vector had it. A vector that
    /// would pass the `end` moves back, so that all its lanes can be loaded.
    pub fn column_at(first: usize, end: usize) -> (usize, bool) {
        let column = first.min(end - LANES) + local_index();
        (column, first + LANES <= end || column >= first)
    }

    #[derive(Clone, Copy)]
    pub struct Rows {
        pub(crate) first: u32,
        /// From one column to the next. It wraps, so it can lead back.
        pub(crate) step: u32,
        pub(crate) outer: Indexer,
    }

    impl Rows {
        /// The place of the first column of this workgroup's row.
        pub(crate) fn start(self) -> u32 {
            self.first.wrapping_add(self.outer.place(group_id().y) as u32)
        }

        pub(crate) fn place(self, start: u32, column: usize) -> usize {
            start.wrapping_add(self.step.wrapping_mul(column as u32)) as usize
        }
    }
}

/// The width of the rows that all these walks through `len` elements have, and the grid for those.
/// There are none if the device is no CPU, or they would be too short.
pub fn in_rows(
    device: &Device,
    len: usize,
    walks: impl IntoIterator<Item = Walk>,
) -> Option<(usize, Grid)> {
    let width = walks.into_iter().map(Walk::width).fold(len, usize::min);
    (device.info().kind == kernel_runtime::DeviceKind::Cpu && width >= LANES)
        .then(|| (width, Grid::groups([(width / on_device::RUN).max(1), len / width])))
}

impl Walk {
    /// In rows of `width`, from the place `first`.
    pub fn rows(self, first: usize, width: usize) -> Rows {
        let (step, outer) = self.split(width);
        Rows { first: first as u32, step: step as u32, outer: outer.indexer() }
    }
}
