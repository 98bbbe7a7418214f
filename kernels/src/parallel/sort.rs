//! The stable sort of each row of words.

use std::ops::Range;

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use super::order::Order;
use super::radix::{Pairs, PairsMut, Pass, TILE};

/// Each key counts those that come before it, which for a short row costs less than a radix sort's launches.
#[kernel(workgroup_size = [16, 4])]
pub fn sort_by_counting(
    #[specialize] order: Order,
    len: usize,
    rows: usize,
    from: Pairs,
    mut to: PairsMut,
) {
    if global_id().y < rows {
        let (own, row) = (global_id().x.min(len - 1), global_id().y * len);
        let (key, mut place) = (from.keys[row + own], 0);
        let rank = order.rank(key);
        for other in 0..len {
            let others = order.rank(from.keys[row + other]);
            place += usize::from((others < rank) | (others == rank) & (other < own));
        }
        if global_id().x < len {
            to.set(row + place, key, from.value(row, own));
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Method {
    Counting,
    RadixTiles,
    RadixInTurn,
}

/// A sort of rows of `len` keys.
pub(crate) struct Sort {
    pub order: Order,
    /// Those of a rank that can decide a comparison.
    pub bits: Range<usize>,
    pub len: usize,
}

/// The keys and their values.
pub(crate) type Sorted = [Buffer<u32>; 2];

impl Sort {
    pub fn new(order: Order, len: usize) -> Self {
        Self { order, bits: order.bits(), len }
    }

    /// For indices that are at most `most`.
    pub fn of_indices(most: usize, len: usize) -> Self {
        Self { order: Order::PLAIN, bits: 0..most.max(1).ilog2() as usize + 1, len }
    }

    /// Without `values`, those are the keys' indices in their rows.
    #[inline]
    pub fn sorted(&self, keys: View<u32>, values: Option<View<u32>>) -> Result<Sorted, Error> {
        let mut sorted = [keys.device().empty(keys.len())?, keys.device().empty(keys.len())?];
        self.run(keys, values, sorted.each_mut().map(Buffer::view_mut))?;
        Ok(sorted)
    }

    /// The second output is empty if the values are not wanted.
    #[inline]
    pub fn run(
        &self,
        keys: View<u32>,
        values: Option<View<u32>>,
        mut to: [ViewMut<u32>; 2],
    ) -> Result<(), Error> {
        use Method::*;
        if keys.is_empty() {
            return Ok(());
        }
        let (device, len, rows) = (keys.device(), self.len, keys.len() / self.len);
        let methods = match device.info().kind {
            DeviceKind::Cpu if len <= 192 => &[Counting][..],
            DeviceKind::Cpu => &[RadixInTurn],
            _ if len <= 64 => &[Counting],
            DeviceKind::Software if len <= 256 => &[Counting, RadixInTurn],
            DeviceKind::Software => &[RadixInTurn, RadixTiles],
            // A few rows leave most of a GPU idle anyway.
            _ if len <= 256 || len <= 4096 && keys.len() <= 1 << 15 => &[Counting, RadixTiles],
            _ => &[RadixTiles],
        };
        device.launch_fastest("sort", &[rows, len], methods, |method| {
            let (from, to) = (Host::<Pairs> { keys, values }, to.each_mut().map(ViewMut::reborrow));
            match method {
                Counting => sort_by_counting::launch(
                    device,
                    Grid::threads([len, rows]),
                    self.order,
                    len,
                    rows,
                    from,
                    pairs(to),
                ),
                RadixTiles => self.by_digits(TILE, from, to),
                RadixInTurn => self.by_digits(1 << 14, from, to),
            }
        })
    }

    #[inline]
    fn by_digits(
        &self,
        part_len: usize,
        from: Host<Pairs<'static>>,
        to: [ViewMut<u32>; 2],
    ) -> Result<(), Error> {
        let (device, pass) =
            (from.keys.device(), Pass { order: self.order, shift: 0, len: self.len, part_len });
        let mut scratch = [device.empty(to[0].len())?, device.empty(to[1].len())?];
        let (mut read, mut written) = (scratch.each_mut().map(Buffer::view_mut), to);
        // The passes take turns, and the last writes the output.
        let shifts = self.bits.clone().step_by(pass.bits());
        if shifts.len() % 2 == 0 {
            std::mem::swap(&mut read, &mut written);
        }
        for shift in shifts {
            let to = pairs(written.each_mut().map(ViewMut::reborrow));
            let (keys, values) = match shift == self.bits.start {
                true => (from.keys, from.values),
                false => (read[0].view(), Some(read[1].view()).filter(|values| !values.is_empty())),
            };
            Pass { shift, ..pass }.run(Host::<Pairs> { keys, values }, to)?;
            std::mem::swap(&mut read, &mut written);
        }
        Ok(())
    }
}

fn pairs([keys, values]: [ViewMut<'_, u32>; 2]) -> Host<'_, PairsMut<'static>> {
    Host::<PairsMut> { keys, values }
}
