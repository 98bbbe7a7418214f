//! Moving the words that are kept to the front, in their order.

use kernel_runtime::prelude::*;

use super::scan::Fold;

#[kernel(workgroup_size = 64)]
pub fn widen_flags(keep: &[bool], flags: &mut [u32]) {
    if let Some(flag) = flags.get_mut(global_id().x) {
        *flag = keep[global_id().x].into();
    }
}

#[kernel(workgroup_size = 64)]
pub fn move_kept(x: &[u32], keep: &[bool], earlier: &[u32], y: &mut [u32], count: &mut [u32]) {
    let i = global_id().x;
    if i < x.len() {
        let (is_kept, place, word) = (keep[i], earlier[i], x[i]);
        if is_kept {
            y[place as usize] = word;
        }
        if i == x.len() - 1 {
            count[0] = place + u32::from(is_kept);
        }
    }
}

/// `keep` and `y` are as long as `x`, and `count` is one word.
#[inline]
pub(crate) fn compact_words(
    x: View<u32>,
    keep: View<bool>,
    y: ViewMut<u32>,
    mut count: ViewMut<u32>,
) -> Result<(), Error> {
    if x.is_empty() {
        return count.fill(0);
    }
    let (device, grid) = (x.device(), Grid::threads(x.len()));
    let (mut flags, mut earlier) = (device.empty(x.len())?, device.empty(x.len())?);
    widen_flags::launch(device, grid, keep, &mut flags)?;
    Fold::Sum.scan(true, [1, x.len(), 1], flags.view(), earlier.view_mut())?;
    move_kept::launch(device, grid, x, keep, &earlier, y, count)
}
