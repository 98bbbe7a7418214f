//! One pass of a radix sort, which orders each row by one digit and keeps equal digits in their order.
//!
//! A workgroup counts the digits of each part of a row. The counts are scanned along the parts, which
//! tells each workgroup where its keys go.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::scan::Fold;
pub use on_device::{Pairs, PairsMut, Pass};

/// The keys that a workgroup of a GPU takes.
#[device]
pub const TILE: usize = 512;

/// The digits of a pass on a GPU, and the invocations of its workgroups. With more, an access by digit
/// could meet more than one other in a bank.
#[device]
pub const DIGITS: usize = 64;

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    use crate::parallel::order::Order;

    /// Without `values`, a key's value is its index in its row.
    #[derive(Clone, Copy)]
    pub struct Pairs<'a> {
        pub keys: &'a [u32],
        pub values: Option<&'a [u32]>,
    }

    impl Pairs<'_> {
        pub fn value(&self, row_start: usize, index: usize) -> u32 {
            self.values.map_or(index as u32, |values| values[row_start + index])
        }
    }

    /// `values` is empty if they are not wanted.
    pub struct PairsMut<'a> {
        pub keys: &'a mut [u32],
        pub values: &'a mut [u32],
    }

    impl PairsMut<'_> {
        pub fn set(&mut self, place: usize, key: u32, value: u32) {
            self.keys[place] = key;
            if !self.values.is_empty() {
                self.values[place] = value;
            }
        }
    }

    /// The grid has the parts along x, and the rows along y.
    #[derive(Clone, Copy)]
    pub struct Pass {
        #[specialize]
        pub order: Order,
        /// The lowest bit of the digit.
        pub shift: usize,
        pub len: usize,
        pub part_len: usize,
    }

    impl Pass {
        pub fn digit(self, key: u32, digits: usize) -> usize {
            (self.order.rank(key) >> self.shift) as usize % digits
        }

        /// The place of this workgroup's row, and the start and the length of its part in that.
        pub fn part(self) -> [usize; 3] {
            let first = group_id().x * self.part_len;
            [group_id().y * self.len, first, self.part_len.min(self.len - first)]
        }

        /// How many keys of the row have a digit: in the earlier parts, in this one, and in all.
        pub fn counts(self, scanned: &[u32], digit: usize, digits: usize) -> [u32; 3] {
            let up_to =
                |part: usize| scanned[(group_id().y * group_count().x + part) * digits + digit];
            let earlier = if group_id().x > 0 { up_to(group_id().x - 1) } else { 0 };
            [earlier, up_to(group_id().x) - earlier, up_to(group_count().x - 1)]
        }
    }
}

/// For a processor, where one invocation counts a whole part.
#[kernel(workgroup_size = 1)]
pub fn count_in_turn(pass: Pass, keys: &[u32], counts: &mut [u32]) {
    let ([row, first, len], start) =
        (pass.part(), (group_id().y * group_count().x + group_id().x) * 256);
    counts[start..start + 256].fill(0);
    for i in first..first + len {
        counts[start + pass.digit(keys[row + i], 256)] += 1;
    }
}

#[kernel(workgroup_size = DIGITS, cpu = false)]
pub fn count_tile(pass: Pass, keys: &[u32], counts: &mut [u32]) {
    let (tally, [row, first, len]): (&mut [AtomicU32; DIGITS], _) = (shared(), pass.part());
    tally[local_index()].store(0, Ordering::Relaxed);
    barrier();
    for i in (local_index()..len).step_by(DIGITS) {
        tally[pass.digit(keys[row + first + i], DIGITS)].fetch_add(1, Ordering::Relaxed);
    }
    barrier(); // Between atomics.
    counts[(group_id().y * group_count().x + group_id().x) * DIGITS + local_index()] =
        tally[local_index()].load(Ordering::Relaxed);
}

#[kernel(workgroup_size = 1)]
pub fn move_in_turn(pass: Pass, scanned: &[u32], from: Pairs, mut to: PairsMut) {
    let (places, [row, first, len]): (&mut [u32; 256], _) = (shared(), pass.part());
    let mut start = row as u32;
    for (digit, place) in places.iter_mut().enumerate() {
        let [earlier, _, all] = pass.counts(scanned, digit, 256);
        (*place, start) = (start + earlier, start + all);
    }
    for i in first..first + len {
        let key = from.keys[row + i];
        let place = &mut places[pass.digit(key, 256)];
        to.set(*place as usize, key, from.value(row, i));
        *place += 1;
    }
}

/// For a GPU. The tile is sorted in shared memory first, so that neighbours write to neighbouring places.
#[kernel(workgroup_size = DIGITS, cpu = false)]
pub fn move_tile(pass: Pass, scanned: &[u32], from: Pairs, mut to: PairsMut) {
    // For each 32 keys and each digit: a bit for each key that has it, and where the first of those goes.
    let masks: &mut [[AtomicU32; DIGITS]; TILE / 32] = shared();
    let places: &mut [[u32; DIGITS]; TILE / 32] = shared();
    let (sorted, shifts): (&mut [[u32; TILE]; 2], &mut [u32; DIGITS]) = (shared(), shared());
    let (own, [row, first, len]) = (local_index(), pass.part());

    for run in masks.iter() {
        run[own].store(0, Ordering::Relaxed);
    }
    barrier();
    let keys: [u32; TILE / DIGITS] =
        from_fn(|n| from.keys[row + first + (n * DIGITS + own).min(len - 1)]);
    #[unroll]
    for (n, key) in keys.into_iter().enumerate() {
        let i = n * DIGITS + own;
        masks[i / 32][pass.digit(key, DIGITS)]
            .fetch_or(u32::from(i < len) << (i % 32), Ordering::Relaxed);
    }

    let [earlier, here, all] = pass.counts(scanned, own, DIGITS);
    let starts = workgroup::exclusive_scan(vec2(here, all), Vec2::ZERO, |a, b| a + b);
    shifts[own] = (starts.y + earlier).wrapping_sub(starts.x);
    let mut place = starts.x;
    for run in 0..TILE / 32 {
        places[run][own] = place;
        place += masks[run][own].load(Ordering::Relaxed).count_ones();
    }
    barrier();

    #[unroll]
    for (n, key) in keys.into_iter().enumerate() {
        let (i, digit) = (n * DIGITS + own, pass.digit(key, DIGITS));
        let equal_before = masks[i / 32][digit].load(Ordering::Relaxed) & ((1 << (i % 32)) - 1);
        let place = (places[i / 32][digit] + equal_before.count_ones()) as usize;
        if i < len {
            (sorted[0][place], sorted[1][place]) = (key, from.value(row, first + i));
        }
    }
    barrier();
    for i in (own..len).step_by(DIGITS) {
        let key = sorted[0][i];
        to.set(
            row + shifts[pass.digit(key, DIGITS)].wrapping_add(i as u32) as usize,
            key,
            sorted[1][i],
        );
    }
}

impl Pass {
    /// The bits of a digit. A pass is one for a GPU if its parts are tiles.
    pub fn bits(self) -> usize {
        if self.part_len == TILE { DIGITS.ilog2() as usize } else { 8 }
    }

    #[inline]
    pub fn run(self, from: Host<Pairs<'static>>, to: Host<PairsMut<'static>>) -> Result<(), Error> {
        let (device, digits) = (from.keys.device(), 1 << self.bits());
        let (rows, parts) = (from.keys.len() / self.len, self.len.div_ceil(self.part_len));
        let (grid, mut counts) =
            (Grid::groups([parts, rows]), device.empty(rows * parts * digits)?);
        match digits {
            DIGITS => count_tile::launch(device, grid, self, from.keys, &mut counts),
            _ => count_in_turn::launch(device, grid, self, from.keys, &mut counts),
        }?;
        if parts > 1 {
            let mut scanned = device.empty(counts.len())?;
            Fold::Sum.scan(false, [rows, parts, digits], counts.view(), scanned.view_mut())?;
            counts = scanned;
        }
        match digits {
            DIGITS => move_tile::launch(device, grid, self, &counts, from, to),
            _ => move_in_turn::launch(device, grid, self, &counts, from, to),
        }
    }
}
