//! Reusing bind groups, which cost many times more to make than the rest of a launch.

use crate::Error;
use crate::pool::{Allocation, FastMap};

/// For each layout. One step of a large model needs a few thousand in all.
const CAPACITY: usize = 4096;

/// The part of a block that one slot sees.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Binding {
    pub allocation: Allocation,
    pub start: u64,
    /// 0 for all up to the block's end or the device's limit, which many views can share.
    pub bytes: u32,
}

impl Binding {
    pub fn whole(allocation: Allocation) -> Self {
        Self { allocation, start: 0, bytes: 0 }
    }
}

struct Entry {
    group: wgpu::BindGroup,
    last_use: u64,
}

type Cache = FastMap<Box<[Binding]>, Entry>;

#[derive(Default)]
pub(super) struct BindGroups {
    by_layout: Vec<Cache>,
    clock: u64,
}

impl BindGroups {
    #[inline]
    pub fn get_or_create(
        &mut self,
        layout: usize,
        bindings: &[Binding],
        create: impl FnOnce() -> Result<wgpu::BindGroup, Error>,
    ) -> Result<wgpu::BindGroup, Error> {
        self.clock += 1;
        if self.by_layout.len() <= layout {
            self.by_layout.resize_with(layout + 1, Cache::default);
        }
        let cache = &mut self.by_layout[layout];
        if let Some(entry) = cache.get_mut(bindings) {
            entry.last_use = self.clock;
            return Ok(entry.group.clone());
        }
        if cache.len() >= CAPACITY {
            drop_older_half(cache);
        }
        let group = create()?;
        let entry = Entry { group: group.clone(), last_use: self.clock };
        cache.insert(bindings.into(), entry);
        Ok(group)
    }

    /// Keeps the groups whose blocks all pass.
    pub fn retain(&mut self, passes: impl Fn(Allocation) -> bool) {
        for cache in &mut self.by_layout {
            cache.retain(|bindings, _| bindings.iter().all(|binding| passes(binding.allocation)));
        }
    }
}

fn drop_older_half(cache: &mut Cache) {
    let mut uses: Vec<u64> = cache.values().map(|entry| entry.last_use).collect();
    let (_, &mut median, _) = uses.select_nth_unstable(cache.len() / 2);
    cache.retain(|_, entry| entry.last_use >= median);
}
