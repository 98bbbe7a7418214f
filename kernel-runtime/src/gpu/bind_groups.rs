//! Reusing bind groups, which cost many times more to make than the rest of a launch.

use std::num::NonZeroU64;

use super::FastMap;
use super::allocate::Block;
use super::context::Context;
use super::faults::Activity;
use super::pipelines::Layout;
use crate::Error;
use crate::backend::Allocation;

/// For each layout. One step of a large model needs a few thousand in all.
const CAPACITY: usize = 4096;

/// The part of a block that one slot sees, from `start` to the block's end or the device's limit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Binding {
    pub allocation: Allocation,
    pub start: u64,
}

struct Entry {
    group: wgpu::BindGroup,
    last_use: u64,
}

type Cache = FastMap<Box<[Binding]>, Entry>;

#[derive(Default)]
pub(super) struct BindGroups {
    by_layout: FastMap<usize, Cache>,
    clock: u64,
}

impl BindGroups {
    pub fn get_or_create(
        &mut self,
        layout: &Layout,
        bindings: &[Binding],
        create: impl FnOnce() -> Result<wgpu::BindGroup, Error>,
    ) -> Result<wgpu::BindGroup, Error> {
        self.clock += 1;
        let cache = self.by_layout.entry(layout.id).or_default();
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

    /// Drops the groups that use a block which no longer exists.
    pub fn forget_freed(&mut self, blocks: &FastMap<Allocation, Block>) {
        let exists = |binding: &Binding| blocks.contains_key(&binding.allocation);
        for cache in self.by_layout.values_mut() {
            cache.retain(|bindings, _| bindings.iter().all(exists));
        }
    }
}

fn drop_older_half(cache: &mut Cache) {
    let mut uses: Vec<u64> = cache.values().map(|entry| entry.last_use).collect();
    let (_, &mut median, _) = uses.select_nth_unstable(cache.len() / 2);
    cache.retain(|_, entry| entry.last_use >= median);
}

pub(super) fn create(
    context: &Context,
    layout: &Layout,
    uniforms: &wgpu::Buffer,
    bindings: &[Binding],
    blocks: &FastMap<Allocation, Block>,
) -> Result<wgpu::BindGroup, Error> {
    let limit = context.info.limits.max_binding_bytes;
    let storage = bindings.iter().map(|&Binding { allocation, start }| {
        let block = &blocks[&allocation];
        (&block.buffer, start, limit.min(block.size - start))
    });
    let entries: Vec<_> = std::iter::once((uniforms, 0, layout.uniform_bytes))
        .chain(storage)
        .zip(0..)
        .map(|((buffer, offset, size), binding)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                size: NonZeroU64::new(size),
            }),
        })
        .collect();
    let descriptor =
        wgpu::BindGroupDescriptor { label: None, layout: &layout.bind_group, entries: &entries };
    context.attempt(Activity::Other("binding a kernel's buffers"), || {
        context.device.create_bind_group(&descriptor)
    })
}
