//! The kernels that give a quantised weight's values.

use kernel_runtime::prelude::*;

use super::block::{BLOCK, Blocks, PANEL, shares};
use crate::format::Format;

/// An invocation unpacks one block. The grid has the blocks along y, and the panels along x.
///
/// `y` is `[groups, rows, K]`: the rows are taken in groups, which are whole panels or else only one.
#[kernel(workgroup_size = PANEL)]
pub fn dequantize(blocks: Blocks, mut y: StridedMut<f32, 3>) {
    let start = blocks.start(group_id().x, group_id().y);
    let (scales, first, rows) = (blocks.scales(start), group_id().x * PANEL, y.shape()[1]);
    for k in (0..BLOCK).step_by(4) {
        let values = scales.apply(shares(blocks.bytes(blocks.format.bits(), start, k)), k);
        #[unroll]
        for n in 0..4 {
            let at = [first / rows, first % rows + local_index(), group_id().y * BLOCK + k + n];
            if let Some(value) = y.get_mut(at) {
                *value = values[n];
            }
        }
    }
}

/// So many rows of a weight from the start of a block, given its offset and the stride of its rows.
pub fn blocks(
    (words, format): (View<'_, u32>, Format),
    [offset, stride]: [usize; 2],
    rows: usize,
) -> Result<Host<'_, Blocks<'static>>, Error> {
    let (first, row_blocks, panels) =
        (offset / (BLOCK * PANEL), stride / BLOCK, rows.div_ceil(PANEL));
    Ok(Host::<Blocks> { words, halves: words.cast()?, format, first, row_blocks, panels })
}

/// Unpacks the first `depth` values of each row.
#[inline]
pub fn unpack(
    blocks: Host<Blocks<'static>>,
    depth: usize,
    y: Host<StridedMut<'static, f32, 3>>,
) -> Result<(), Error> {
    let grid = Grid::groups([blocks.panels, depth.div_ceil(BLOCK)]);
    dequantize::launch(blocks.words.device(), grid, blocks, y)
}
