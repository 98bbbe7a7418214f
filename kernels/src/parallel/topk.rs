//! The first `k` of each row in some order, without sorting the row.
//!
//! A row is cut into runs. The first `k` words lie in the `k` runs whose own first words come first,
//! so only those runs are sorted.

use kernel_runtime::prelude::*;

use super::order::Order;
use super::radix::PairsMut;
use super::scan::least_ranks;
use super::sort::Sort;
use crate::call::Call;

/// Copies the ranks and the indices of each row's chosen runs. Past the row's end, they come last.
#[kernel(workgroup_size = 64)]
pub fn gather_runs(
    #[specialize] order: Order,
    len: usize,
    run: usize,
    k: usize,
    x: &[u32],
    chosen: &[u32],
    mut to: PairsMut,
) {
    let (i, row) = (global_id().x, group_id().y);
    if i < k * run {
        let index = chosen[row * k + i / run] as usize * run + i % run;
        let rank = if index < len { order.rank(x[row * len + index]) } else { u32::MAX };
        to.set(row * k * run + i, rank, index as u32);
    }
}

/// Looks up the first `k` of each row of `indices`.
#[kernel(workgroup_size = 64)]
pub fn take_first(len: usize, k: usize, x: &[u32], indices: Strided<u32, 2>, mut to: PairsMut) {
    let i = global_id().x;
    if i < to.keys.len() {
        let index = indices[[i / k, i % k]];
        to.set(i, x[i / k * len + index as usize], index);
    }
}

/// Writes the first `k` words of each row of `len`, and their indices.
#[inline]
pub(crate) fn first_in_order(
    call: Call,
    order: Order,
    [len, k]: [usize; 2],
    x: View<u32>,
    [keys, values]: [ViewMut<u32>; 2],
) -> Result<(), Error> {
    if keys.is_empty() {
        return Ok(());
    }
    let (device, rows, run) =
        (call.device, x.len() / len, (len / k).isqrt().next_power_of_two().clamp(16, 2048));
    let empty_pairs = |len| Ok::<_, Error>([device.empty(rows * len)?, device.empty(rows * len)?]);
    let [_, indices] = if len / k < 2 * run {
        Sort::new(order, len).sorted(x, None)?
    } else {
        let (least, runs, mut best) =
            (least_ranks(call, order, [len, run], x)?, len.div_ceil(run), empty_pairs(k)?);
        first_in_order(
            call,
            Order::PLAIN,
            [runs, k],
            least.view(),
            best.each_mut().map(Buffer::view_mut),
        )?;
        // In the row's own order, so that equal words stay in theirs.
        let [chosen, _] = Sort::of_indices(runs, k).sorted(best[1].view(), None)?;
        let [mut ranks, mut indices] = empty_pairs(k * run)?;
        let to = Host::<PairsMut> { keys: ranks.view_mut(), values: indices.view_mut() };
        gather_runs::launch(
            device,
            Grid::threads([k * run, rows]),
            order,
            len,
            run,
            k,
            x,
            &chosen,
            to,
        )?;
        Sort::new(Order::PLAIN, k * run).sorted(ranks.view(), Some(indices.view()))?
    };
    let (grid, indices) =
        (Grid::threads(keys.len()), indices.shaped([rows, indices.len() / rows])?);
    take_first::launch(device, grid, len, k, x, indices, Host::<PairsMut> { keys, values })
}
