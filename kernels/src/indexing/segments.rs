//! The kernels that combine words into the places that their indices name, in the same order in every run.
//!
//! A processor takes each line's indices in turn, also through a software driver. A GPU sorts them, so that each
//! place finds its own words in one *segment* of the sorted line.

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use crate::parallel::sort::Sort;
use crate::{Tensor, minimum};
pub use on_device::Scatter;
use on_device::Sorted;

/// How much of the inner axis a workgroup of a processor takes.
#[device]
const RUN: usize = 512;

#[device]
mod on_device {
    use crate::parallel::scan::Fold;

    /// The source is `[outer, count, inner]`, and the target `[outer, len, inner]`.
    #[derive(Clone, Copy)]
    pub struct Scatter {
        /// Without one, the last word replaces the target's.
        #[specialize]
        pub fold: Option<Fold>,
        pub count: usize,
        pub len: usize,
        pub inner: usize,
    }

    #[derive(Clone, Copy)]
    pub struct Sorted<'a> {
        /// For each line, the places in it of its indices, once those are sorted.
        pub order: &'a [u32],
        /// Lines are shared along an axis whose stride is 0.
        pub strides: [usize; 2],
        /// Where a segment has so many words from a multiple of that, their sum is ready.
        pub chunk: usize,
    }

    impl Sorted<'_> {
        pub fn line(&self, outer: usize, inner: usize) -> usize {
            outer * self.strides[0] + inner * self.strides[1]
        }

        pub fn word(
            &self,
            scatter: Scatter,
            source: &[u32],
            [outer, position, inner]: [usize; 3],
        ) -> u32 {
            let k = self.order[self.line(outer, inner) * scatter.count + position] as usize;
            source[(outer * scatter.count + k) * scatter.inner + inner]
        }
    }
}

/// With several `LANES`, the indices must not vary along the inner axis.
#[kernel(workgroup_size = LANES, instances(LANES = [1, 16]))]
pub fn scatter_in_turn<const LANES: usize>(
    scatter: Scatter,
    ids: Strided<u32, 3>,
    source: &[u32],
    y: &mut [u32],
) {
    let (Scatter { fold, count, len, inner }, outer) = (scatter, group_id().y);
    let (first, end) = (group_id().x * RUN, inner.min((group_id().x + 1) * RUN));
    if inner == 1 && fold.is_some() && len <= 16 * count {
        // Each sum of the next line would otherwise wait for its place.
        (0..len).step_by(16).for_each(|id| native::prefetch(y, (outer + 1) * len + id));
    }
    let mut move_run = |k: usize, [id, later]: [usize; 2], [first, end]: [usize; 2]| {
        for start in (first..if id < len { end } else { first }).step_by(LANES) {
            if LANES > 1 {
                native::prefetch(y, (outer * len + later.min(len - 1)) * inner + start);
                native::prefetch(source, (outer * count + k + 2) * inner + start);
            }
            let i = start + local_index();
            if i < end {
                let (place, word) =
                    ((outer * len + id) * inner + i, source[(outer * count + k) * inner + i]);
                y[place] = fold.map_or(word, |fold| fold.apply(y[place], word));
            }
        }
    };
    for k in 0..count {
        if LANES > 1 {
            move_run(
                k,
                [k, (k + 2).min(count - 1)].map(|k| ids[[outer, k, 0]] as usize),
                [first, end],
            );
        } else {
            (first..end).for_each(|i| move_run(k, [ids[[outer, k, i]] as usize; 2], [i, i + 1]));
        }
    }
}

/// An invocation for each line. A software driver has few lanes, so a few lines keep it busy.
#[kernel(workgroup_size = 64, cpu = false)]
pub fn scatter_lines(scatter: Scatter, ids: Strided<u32, 3>, source: &[u32], y: &mut [u32]) {
    let Scatter { fold, count, len, inner } = scatter;
    let [outer, i] = [global_id().x / inner, global_id().x % inner];
    for k in 0..if outer < ids.shape()[0] { count } else { 0 } {
        let id = ids[[outer, k, i]] as usize;
        if id < len {
            let (place, word) =
                ((outer * len + id) * inner + i, source[(outer * count + k) * inner + i]);
            y[place] = fold.map_or(word, |fold| fold.apply(y[place], word));
        }
    }
}

/// For each line and each index, where its segment ends.
#[kernel(workgroup_size = 64, cpu = false)]
pub fn find_segments(scatter: Scatter, sorted_ids: &[u32], ends: &mut [u32]) {
    if let Some(end) = ends.get_mut(global_id().x) {
        let (line, id) = (global_id().x / scatter.len, global_id().x % scatter.len);
        let line = &sorted_ids[line * scatter.count..(line + 1) * scatter.count];
        *end = line.partition_point(|&other| other as usize <= id) as u32;
    }
}

/// Sums the chunks that lie within one segment, so that a much-used place does not keep one invocation busy.
#[kernel(workgroup_size = 64, cpu = false)]
pub fn add_chunks(
    scatter: Scatter,
    sorted: Sorted,
    sorted_ids: &[u32],
    source: &[u32],
    sums: &mut [u32],
) {
    let (i, chunks) = (global_id().x, scatter.count / sorted.chunk);
    let [outer, first, inner] =
        [i / scatter.inner / chunks, i / scatter.inner % chunks * sorted.chunk, i % scatter.inner];
    let id = |position: usize| sorted_ids[sorted.line(outer, inner) * scatter.count + position];
    if let Some(fold) = scatter.fold
        && i < sums.len()
        && id(first) == id(first + sorted.chunk - 1)
    {
        let words = (first..first + sorted.chunk)
            .map(|position| sorted.word(scatter, source, [outer, position, inner]));
        sums[i] = words.fold(0, |sum, word| fold.apply(sum, word));
    }
}

#[kernel(workgroup_size = 64, cpu = false)]
pub fn combine_segments(
    scatter: Scatter,
    sorted: Sorted,
    ends: &[u32],
    sums: &[u32],
    source: &[u32],
    y: &mut [u32],
) {
    let (i, Scatter { fold, count, len, .. }, chunk) = (global_id().x, scatter, sorted.chunk);
    if i >= y.len() {
        return;
    }
    let [outer, id, inner] = [i / scatter.inner / len, i / scatter.inner % len, i % scatter.inner];
    let place = sorted.line(outer, inner) * len + id;
    let (mut position, end) =
        (if id > 0 { ends[place - 1] as usize } else { 0 }, ends[place] as usize);
    if let Some(fold) = fold {
        let mut total = y[i];
        while position < end {
            let is_whole = position.is_multiple_of(chunk) && end - position >= chunk;
            total = fold.apply(
                total,
                match is_whole {
                    true => {
                        sums[(outer * (count / chunk) + position / chunk) * scatter.inner + inner]
                    }
                    false => sorted.word(scatter, source, [outer, position, inner]),
                },
            );
            position += if is_whole { chunk } else { 1 };
        }
        y[i] = total;
    } else if position < end {
        y[i] = sorted.word(scatter, source, [outer, end - 1, inner]);
    }
}

impl Scatter {
    /// `ids` has the shape of the source.
    #[inline]
    pub(crate) fn run(
        self,
        ids: &Tensor<u32>,
        source: View<u32>,
        y: ViewMut<u32>,
    ) -> Result<(), Error> {
        let (device, outer) = (ids.device(), ids.shape()[0]);
        if source.is_empty() || y.is_empty() {
            return Ok(());
        }
        let (kind, lines) = (device.info().kind, outer * self.inner);
        // Some of those drivers end loops after 65,535 rounds.
        if kind == DeviceKind::Software && lines >= 8 && self.count < 1 << 15 {
            return scatter_lines::launch(
                device,
                Grid::threads(lines),
                self,
                ids.strided()?,
                source,
                y,
            );
        }
        if kind != DeviceKind::Cpu {
            return self.by_sorting(ids, source, y);
        }
        let grid = Grid::groups([self.inner.div_ceil(RUN), outer]);
        match ids.strides()[2] == 0 && self.inner >= 4 {
            true => scatter_in_turn::launch::<16>(device, grid, self, ids.strided()?, source, y),
            false => scatter_in_turn::launch::<1>(device, grid, self, ids.strided()?, source, y),
        }
    }

    #[inline]
    fn by_sorting(
        self,
        ids: &Tensor<u32>,
        source: View<u32>,
        y: ViewMut<u32>,
    ) -> Result<(), Error> {
        let (device, outer) = (ids.device(), ids.shape()[0]);
        let distinct =
            [0, 2].map(|axis| if ids.strides()[axis] == 0 { 1 } else { ids.shape()[axis] });
        let lines = ids.narrow(0, 0, distinct[0])?.narrow(2, 0, distinct[1])?.transpose(1, 2)?;
        let lines = minimum(&lines, self.len as u32)?;
        let [sorted_ids, order] =
            Sort::of_indices(self.len, self.count).sorted(lines.view()?, None)?;

        let mut ends = device.empty(distinct[0] * distinct[1] * self.len)?;
        find_segments::launch(device, Grid::threads(ends.len()), self, &sorted_ids, &mut ends)?;
        let strides = [usize::from(distinct[0] > 1) * distinct[1], usize::from(distinct[1] > 1)];
        let sorted = Host::<Sorted> {
            order: order.view(),
            strides,
            chunk: (self.count.isqrt() / 2).max(64),
        };
        let mut sums = device
            .empty(self.fold.map_or(0, |_| outer * (self.count / sorted.chunk) * self.inner))?;
        add_chunks::launch(
            device,
            Grid::threads(sums.len()),
            self,
            sorted,
            &sorted_ids,
            source,
            &mut sums,
        )?;
        combine_segments::launch(
            device,
            Grid::threads(y.len()),
            self,
            sorted,
            &ends,
            &sums,
            source,
            y,
        )
    }
}
