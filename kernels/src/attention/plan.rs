//! Cutting attention into launches that each hold a bounded amount of work.

use kernel_runtime::{Device, DeviceKind};

use super::kernel::scores::{Problem, Span};
use super::table::Shape;

/// A shorter split costs more to merge than it gains.
const SHORTEST_SPLIT: usize = 128;

/// The most others that a kernel takes at a time.
const BLOCK: usize = 64;

/// The most values that the splits' results take at a time.
const MAX_PARTIAL: usize = 1 << 24;

/// One pass: each workgroup owns a tile of *lines*, and goes through the others that meet them.
pub struct Pass {
    /// Of each key head.
    pub lines: usize,
    /// The most others that meet one line, and how many more each further line brings.
    pub others: [usize; 2],
    /// All the others of a key head.
    pub all_others: usize,
    /// The values of a line's result.
    pub width: usize,
    /// The multiply-adds of the dot products of two lines, and the sums that each adds to.
    pub dots: usize,
    pub sums: usize,
    /// The others that lie together, as in a page.
    pub run: usize,
    /// Whether splits run side by side and are merged, or else one after another.
    pub merges: bool,
}

pub struct Plan {
    whole: Problem,
    tile: usize,
    pub splits: usize,
    /// The tiles, and then the splits of those, that one launch takes.
    at_once: [usize; 2],
}

impl Plan {
    pub fn new<L>(device: &Device, whole: Problem, shape: &Shape<L>, pass: Pass) -> Self {
        let ([tile, slice], limits) = (shape.tile, device.info().limits);
        let slices = pass.width.div_ceil(slice).max(1);
        let others = pass.others[0].saturating_add(pass.others[1] * tile).clamp(1, pass.all_others);
        // A short run takes as long as a whole block.
        let waste = BLOCK.div_ceil(pass.run);
        // Below these sizes, the loads and the softmax set the time.
        let cost = waste
            * tile.max(16)
            * slices
            * (pass.dots + pass.sums * slice.min(pass.width)).max(128);
        // The pairs of a tile and another line that one launch may take.
        let budget = limits.max_launch_work.saturating_mul(shape.speed) / cost as u64;
        let budget = usize::try_from(budget).unwrap_or(usize::MAX).max(SHORTEST_SPLIT);

        let tiles = whole.heads.len * pass.lines.div_ceil(tile);
        // Work that is cut needs shorter splits, to leave each launch enough workgroups.
        let crowd = if pass.merges { tiles.min(budget / others) } else { budget / others };
        let wanted =
            if crowd < tiles || pass.merges { shape.groups / slices / crowd.max(1) } else { 1 };
        let mut longest = others.div_ceil(wanted.max(1)).min(budget);
        if device.info().kind == DeviceKind::Software || device.info().loop_cap.is_some() {
            // Such a driver may end an invocation's loops after 65,535 rounds in all.
            longest =
                longest.min((1 << 21) / waste / (pass.dots + slice).next_power_of_two().max(256));
        }
        let split_len = others.div_ceil(others.div_ceil(longest)).next_multiple_of(SHORTEST_SPLIT);
        let (splits, per_tile) = (others.div_ceil(split_len), (budget / split_len).max(1));

        let room =
            MAX_PARTIAL.min(usize::try_from(limits.max_binding_bytes / 8).unwrap_or(usize::MAX));
        let at_once = match pass.merges {
            true => [(per_tile / splits).min(room / splits / (tile * (pass.width + 2))), per_tile],
            false => [per_tile, 1],
        };
        let lines = Span { first: 0, len: pass.lines };
        Self { whole: Problem { lines, slices, split_len, ..whole }, tile, splits, at_once }
    }

    /// Parts of the heads and the lines, of which the first is the largest.
    pub fn pieces(&self) -> impl Iterator<Item = Problem> {
        let (whole, tile, tiles) = (self.whole, self.tile, self.at_once[0].max(1));
        let each_head = whole.lines.len.div_ceil(tile);
        spans(whole.heads.len, (tiles / each_head).max(1)).flat_map(move |heads| {
            spans(whole.lines.len, tiles.min(each_head) * tile).map(move |lines| Problem {
                heads,
                lines,
                ..whole
            })
        })
    }

    /// The launches of a piece, each with the heads and the splits' slices of its grid.
    pub fn launches(&self, piece: Problem) -> impl Iterator<Item = (Problem, [usize; 2])> {
        spans(self.splits, self.at_once[1]).map(move |splits| {
            (
                Problem { first_split: splits.first, ..piece },
                [piece.heads.len, splits.len * piece.slices],
            )
        })
    }
}

/// `0..len` in runs of at most `most`.
fn spans(len: usize, most: usize) -> impl Iterator<Item = Span> {
    (0..len).step_by(most).map(move |first| Span { first, len: most.min(len - first) })
}
