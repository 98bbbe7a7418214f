//! Which blocks of memory to reuse and which to free. A back end holds the blocks themselves.

mod size_class;

use std::collections::BTreeMap;

pub(crate) use size_class::size_class;

use crate::backend::Allocation;

/// Kept on top of twice the peak, so that a small program never frees anything.
const SLACK_BYTES: u64 = 64 << 20;

/// A device's use of memory for buffers. Sizes are those of whole pooled blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Bytes held by buffers that exist now.
    pub live_bytes: u64,
    /// Bytes of dropped buffers that are kept for reuse.
    pub pooled_bytes: u64,
    /// The most that `live_bytes` has been.
    pub peak_bytes: u64,
    /// How many buffers needed new memory from the driver.
    pub allocations: u64,
    /// How many buffers were served from the pool.
    pub reuses: u64,
}

#[derive(Default)]
pub(crate) struct Pool {
    /// Idle blocks by size, with the time at which each came back.
    idle: BTreeMap<(u64, Allocation), u64>,
    clock: u64,
    stats: MemoryStats,
}

impl Pool {
    pub fn stats(&self) -> MemoryStats {
        self.stats
    }

    /// Hands out the oldest idle block of this size.
    ///
    /// The choice does not depend on the order in which blocks came back. So every round of a
    /// loop gets the same blocks for the same roles, and finds its bind groups cached.
    pub fn reuse(&mut self, size: u64) -> Option<Allocation> {
        let class = (size, Allocation(0))..=(size, Allocation(u64::MAX));
        let (&(_, allocation), _) = self.idle.range(class).next()?;
        self.idle.remove(&(size, allocation));
        self.stats.pooled_bytes -= size;
        self.stats.reuses += 1;
        self.add_live(size);
        Some(allocation)
    }

    /// Counts a block that the back end has just made.
    pub fn add_new(&mut self, size: u64) {
        self.stats.allocations += 1;
        self.add_live(size);
    }

    pub fn release(&mut self, allocation: Allocation, size: u64) {
        self.clock += 1;
        self.idle.insert((size, allocation), self.clock);
        self.stats.live_bytes -= size;
        self.stats.pooled_bytes += size;
    }

    /// The blocks to free before making a new one of `size`. Only then does the total grow, so
    /// a loop that finds all its blocks in the pool never loses one.
    pub fn make_room(&mut self, size: u64) -> Vec<Allocation> {
        let live = self.stats.live_bytes + size;
        let budget = 2 * self.stats.peak_bytes.max(live) + SLACK_BYTES;
        self.shrink_to(budget - live)
    }

    /// Gives up blocks, the longest idle first, until at most `bytes` are pooled.
    pub fn shrink_to(&mut self, bytes: u64) -> Vec<Allocation> {
        let mut freed = Vec::new();
        if self.stats.pooled_bytes <= bytes {
            return freed;
        }
        let mut by_age: Vec<_> = self.idle.iter().map(|(&key, &at)| (at, key)).collect();
        by_age.sort_unstable();
        for (_, (size, allocation)) in by_age {
            if self.stats.pooled_bytes <= bytes {
                break;
            }
            self.idle.remove(&(size, allocation));
            self.stats.pooled_bytes -= size;
            freed.push(allocation);
        }
        freed
    }

    fn add_live(&mut self, size: u64) {
        self.stats.live_bytes += size;
        self.stats.peak_bytes = self.stats.peak_bytes.max(self.stats.live_bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pool_of(blocks: &[(u64, u64)]) -> Pool {
        let mut pool = Pool::default();
        for &(id, size) in blocks {
            pool.add_new(size);
            pool.release(Allocation(id), size);
        }
        pool
    }

    #[test]
    fn the_order_of_release_does_not_matter() {
        let mut pool = pool_of(&[(2, 256), (0, 256), (3, 512), (1, 256)]);
        let order: Vec<_> = std::iter::from_fn(|| pool.reuse(256)).collect();
        assert_eq!(order, [0, 1, 2].map(Allocation));
        assert_eq!(pool.stats().pooled_bytes, 512);
    }

    #[test]
    fn the_longest_idle_blocks_go_first() {
        let mut pool = pool_of(&[(2, 512), (0, 1024), (1, 256)]);
        assert_eq!(pool.shrink_to(1000), [2, 0].map(Allocation));
        assert_eq!(pool.reuse(256), Some(Allocation(1)));
    }

    #[test]
    fn ever_different_sizes_stay_within_the_budget() {
        let mut pool = Pool::default();
        for id in 1..1000 {
            let size = id << 20;
            pool.make_room(size);
            pool.add_new(size);
            pool.release(Allocation(id), size);
            assert!(pool.stats().pooled_bytes <= 2 * size + SLACK_BYTES);
        }
    }
}
