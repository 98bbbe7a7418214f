//! What the operations share that reduce each row of a tensor to a summary.
//!
//! A workgroup takes a row. A long row is cut into parts, with a workgroup each, and takes two
//! passes: one stores each part's summary, and the next merges them. That fills a GPU when the rows
//! are few, and keeps loops under the 65,535 rounds after which some drivers end them.

mod reduce;
mod team;

use kernel_runtime::prelude::*;

use crate::tensor::{Layout, Walk};
pub(crate) use on_device::{Pass, Rows};
pub(crate) use reduce::{group_max, group_sum};
pub(crate) use team::{Team, TeamSize, launch_team};

/// A row of up to this many elements is never cut.
const WHOLE_ROW: usize = 8192;

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    use super::Walk;

    /// The lines of a strided tensor along one axis.
    #[derive(Clone, Copy)]
    pub struct Rows {
        pub starts: Walk,
        pub stride: usize,
    }

    #[derive(Clone, Copy)]
    pub struct Row {
        pub start: usize,
        pub stride: usize,
    }

    impl Rows {
        pub fn row(self, index: usize) -> Row {
            Row { start: self.starts.place(index), stride: self.stride }
        }
    }

    impl Row {
        /// The place of element `i` in the tensor's storage.
        pub fn at(self, i: usize) -> usize {
            self.start + i * self.stride
        }
    }

    /// One launch, with the rows along the grid's `x` and their parts along its `y`.
    #[derive(Clone, Copy)]
    pub struct Pass {
        pub row_len: usize,
        pub part_len: usize,
        pub parts: usize,
        /// Whether the parts' summaries are stored already.
        pub merges: bool,
    }

    impl Pass {
        /// Visits this invocation's share of its workgroup's part.
        pub fn for_each<const GROUP: usize>(self, mut visit: impl FnMut(usize)) {
            let start = group_id().y * self.part_len;
            let end = self.row_len.min(start + self.part_len);
            for i in (start + local_index()..end).step_by(GROUP) {
                visit(i);
            }
        }

        /// Whether [`Pass::summarise`] covers the whole row, and not only a part.
        pub fn is_last(self) -> bool {
            self.merges || self.parts == 1
        }

        /// Summarises a row. Each invocation `merge`s the summaries of its `element`s, from
        /// `empty`, and `across` merges those of the workgroup.
        pub fn summarise<S: Copy, const GROUP: usize>(
            self,
            partials: &mut [S],
            empty: S,
            element: impl Fn(usize) -> S,
            merge: impl Fn(S, S) -> S,
            across: impl Fn(S) -> S,
        ) -> S {
            let first = group_id().x * self.parts;
            let mut summary = empty;
            if self.merges {
                for part in (local_index()..self.parts).step_by(GROUP) {
                    summary = merge(summary, partials[first + part]);
                }
            } else {
                self.for_each::<GROUP>(|i| summary = merge(summary, element(i)));
            }
            summary = across(summary);
            if !self.is_last() && local_index() == 0 {
                partials[first + group_id().y] = summary;
            }
            summary
        }
    }
}

impl Rows {
    pub fn along(layout: &Layout, axis: usize) -> Self {
        Self { starts: layout.line_starts(axis).walk(), stride: layout.strides()[axis] }
    }
}

/// Calls `launch` for each pass over the rows along `axis`, with room for the parts' summaries.
pub(crate) fn run_passes<S: Element>(
    device: &Device,
    layout: &Layout,
    axis: usize,
    mut launch: impl FnMut(Grid, Pass, &mut Buffer<S>) -> Result<(), Error>,
) -> Result<(), Error> {
    if layout.len() == 0 {
        return Ok(());
    }
    let row_len = layout.shape()[axis];
    // Each part reads every part's summary, so there must not be more parts than a part is long.
    let part_len = WHOLE_ROW.max(row_len.isqrt());
    let (rows, parts) = (layout.len() / row_len, row_len.div_ceil(part_len));
    let pass = Pass { row_len, part_len, parts, merges: false };
    let mut partials = device.empty(if parts > 1 { rows * parts } else { 0 })?;
    launch(Grid::groups([rows, parts]), pass, &mut partials)?;
    if parts > 1 {
        launch(Grid::groups([rows, parts]), Pass { merges: true, ..pass }, &mut partials)?;
    }
    Ok(())
}
