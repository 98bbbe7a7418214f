//! Which blocks of memory to reuse and which to free. A back end holds the blocks themselves.

mod size_class;

use std::collections::{BTreeMap, HashMap};

pub(crate) use size_class::size_class;

use crate::Error;

/// Kept on top of twice the peak, so that a small program never frees anything.
const SLACK_BYTES: u64 = 64 << 20;

/// Keys are ids and addresses that the runtime made, so a fast fixed hash is safe.
pub(crate) type FastMap<K, V> = HashMap<K, V, foldhash::fast::FixedState>;

/// Names a block of one back end's memory. Older blocks order first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Allocation(u64);

/// Statistics on a device's memory. Each buffer counts as the whole pool block that holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Bytes held by buffers and recordings that exist now.
    pub live_bytes: u64,
    /// Bytes of dropped buffers that are kept for reuse.
    pub pooled_bytes: u64,
    /// The highest value that `live_bytes` has reached.
    pub peak_bytes: u64,
    /// The limit on `live_bytes` and `pooled_bytes` together, if one is set.
    pub budget_bytes: Option<u64>,
    /// How many buffers were served from the pool.
    pub hits: u64,
    /// How many buffers needed new memory from the driver.
    pub allocations: u64,
    /// Bytes of staging buffers, which carry transfers to and from the host. The other sizes exclude them.
    pub staging_bytes: u64,
    /// How many staging buffers were allocated from the driver.
    pub staging_allocations: u64,
}

#[derive(Default)]
pub(crate) struct Pool {
    live: FastMap<Allocation, Live>,
    /// Idle blocks by size, with the time at which each came back.
    idle: BTreeMap<(u64, Allocation), u64>,
    /// What `idle` held when it was last sorted, with the longest idle last. Sorting it for each
    /// block that must go would be quadratic.
    by_age: Vec<(u64, (u64, Allocation))>,
    clock: u64,
    names: u64,
    stats: MemoryStats,
}

#[derive(Clone, Copy)]
struct Live {
    size: u64,
    /// Not if the program has had wgpu's own handle to it, whose uses we cannot see.
    is_reusable: bool,
}

impl Pool {
    pub fn stats(&self) -> MemoryStats {
        self.stats
    }

    /// A name for a block that the pool does not count.
    pub fn new_name(&mut self) -> Allocation {
        self.names += 1;
        Allocation(self.names)
    }

    /// Hands out the oldest idle block of this size.
    ///
    /// The choice does not depend on the order in which blocks came back. So every round of a
    /// loop gets the same blocks for the same roles, and finds its bind groups cached.
    pub fn reuse(&mut self, size: u64) -> Option<Allocation> {
        if self.stats.budget_bytes.is_some_and(|budget| self.stats.live_bytes + size > budget) {
            return None;
        }
        let class = (size, Allocation(0))..=(size, Allocation(u64::MAX));
        let (&(_, allocation), _) = self.idle.range(class).next()?;
        self.idle.remove(&(size, allocation));
        self.stats.pooled_bytes -= size;
        self.stats.hits += 1;
        self.add_live(allocation, size);
        Some(allocation)
    }

    /// Counts a block that the back end has just made.
    pub fn add_new(&mut self, size: u64) -> Allocation {
        let allocation = self.new_name();
        self.stats.allocations += 1;
        self.add_live(allocation, size);
        allocation
    }

    /// Counts a block of `size` that takes over a name, and is never reused. Returns the new name
    /// of the old block, which is still live.
    pub fn replace(&mut self, allocation: Allocation, size: u64) -> Allocation {
        let renamed = self.add_new(size);
        if let Some(old) = self.live.insert(allocation, Live { size, is_reusable: false }) {
            self.live.insert(renamed, old);
        }
        renamed
    }

    /// Returns whether the block is kept. If not, the back end must let go of it.
    pub fn release(&mut self, allocation: Allocation) -> bool {
        let Some(Live { size, is_reusable }) = self.live.remove(&allocation) else { return false };
        let total = self.stats.live_bytes + self.stats.pooled_bytes;
        let is_reusable =
            is_reusable && self.stats.budget_bytes.is_none_or(|budget| total <= budget);
        self.stats.live_bytes -= size;
        if is_reusable {
            self.clock += 1;
            self.idle.insert((size, allocation), self.clock);
            self.stats.pooled_bytes += size;
        }
        is_reusable
    }

    /// The blocks to free before making a new one of `size`. Only then does the total grow, so
    /// a loop that finds all its blocks in the pool never loses one.
    pub fn make_room(&mut self, size: u64) -> Result<Vec<Allocation>, Error> {
        let MemoryStats { live_bytes, peak_bytes, budget_bytes, .. } = self.stats;
        let (live, budget) = (live_bytes + size, budget_bytes.unwrap_or(u64::MAX));
        if live > budget {
            let reason = format!("{live_bytes} bytes are in use, and the budget is {budget}");
            return Err(Error::OutOfMemory { bytes: size, reason });
        }
        Ok(self.shrink_to(budget.min(2 * peak_bytes.max(live) + SLACK_BYTES) - live))
    }

    /// Returns the blocks to free.
    pub fn set_budget(&mut self, bytes: Option<u64>) -> Vec<Allocation> {
        self.stats.budget_bytes = bytes;
        self.shrink_to(bytes.unwrap_or(u64::MAX).saturating_sub(self.stats.live_bytes))
    }

    /// Gives up blocks, the longest idle first, until at most `bytes` are pooled.
    pub fn shrink_to(&mut self, bytes: u64) -> Vec<Allocation> {
        let mut freed = Vec::new();
        while self.stats.pooled_bytes > bytes {
            if self.by_age.is_empty() {
                self.by_age.extend(self.idle.iter().map(|(&key, &at)| (at, key)));
                self.by_age.sort_unstable_by(|a, b| b.cmp(a));
            }
            let Some((at, key @ (size, allocation))) = self.by_age.pop() else { break };
            if self.idle.get(&key) == Some(&at) {
                self.idle.remove(&key);
                self.stats.pooled_bytes -= size;
                freed.push(allocation);
            }
        }
        freed
    }

    pub fn add_staging(&mut self, bytes: u64) {
        self.stats.staging_allocations += 1;
        self.stats.staging_bytes += bytes;
    }

    pub fn remove_staging(&mut self, bytes: u64) {
        self.stats.staging_bytes -= bytes;
    }

    fn add_live(&mut self, allocation: Allocation, size: u64) {
        self.live.insert(allocation, Live { size, is_reusable: true });
        self.stats.live_bytes += size;
        self.stats.peak_bytes = self.stats.peak_bytes.max(self.stats.live_bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes blocks of these sizes, and releases them in this order.
    fn pool_of(sizes: &[u64], order: &[usize]) -> (Pool, Vec<Allocation>) {
        let mut pool = Pool::default();
        let blocks = Vec::from_iter(sizes.iter().map(|&size| pool.add_new(size)));
        assert!(order.iter().all(|&index| pool.release(blocks[index])));
        (pool, blocks)
    }

    #[test]
    fn the_order_of_release_does_not_matter() {
        let (mut pool, blocks) = pool_of(&[256, 256, 256, 512], &[2, 0, 3, 1]);
        let order: Vec<_> = std::iter::from_fn(|| pool.reuse(256)).collect();
        assert_eq!(order, blocks[..3]);
        assert_eq!(pool.stats().pooled_bytes, 512);
    }

    #[test]
    fn the_longest_idle_blocks_go_first() {
        let (mut pool, blocks) = pool_of(&[1024, 256, 512], &[2, 0, 1]);
        assert_eq!(pool.shrink_to(1000), [blocks[2], blocks[0]]);
        assert_eq!(pool.reuse(256), Some(blocks[1]));
    }

    #[test]
    fn a_block_that_was_reused_meanwhile_stays_or_goes_last() {
        let (mut pool, blocks) = pool_of(&[256, 512, 1024, 2048], &[0, 1, 2, 3]);
        assert_eq!(pool.shrink_to(3584), [blocks[0]]);
        assert_eq!([pool.reuse(512), pool.reuse(1024)], [Some(blocks[1]), Some(blocks[2])]);
        pool.release(blocks[1]);
        assert_eq!(pool.shrink_to(0), [blocks[3], blocks[1]]);
    }

    #[test]
    fn ever_different_sizes_stay_bounded() {
        let mut pool = Pool::default();
        for id in 1..1000 {
            let size = id << 20;
            pool.make_room(size).unwrap();
            let block = pool.add_new(size);
            pool.release(block);
            assert!(pool.stats().pooled_bytes <= 2 * size + SLACK_BYTES);
        }
    }
}
