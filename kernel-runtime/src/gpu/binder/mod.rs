//! From a launch to dispatches: its pipeline, its bind group and its record.

mod group;
mod slots;

use wgpu::BufferUsages;

use super::batch::{LARGEST_RECORD, List};
use super::bind_groups::{BindGroups, Binding};
use super::block::Block;
use super::context::Context;
use super::encode::{Entry, Groups, Step};
use super::helpers::{GROUP, RECORD_WORD, size_dispatch};
use super::pipelines::Pipelines;
use super::split::{Piece, split};
use crate::Error;
use crate::backend::{Indirect, Launch, Span, WORD};
use crate::kernel::KernelRef;
use crate::pool::{Allocation, FastMap};

/// Small writes are copied from among the records, and an indirect launch reads its own as storage.
pub(super) const RECORD_USAGE: BufferUsages = BufferUsages::UNIFORM
    .union(BufferUsages::STORAGE)
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST);

const SCRATCH_RECORD: u64 = RECORD_WORD as u64 * WORD;

#[derive(Default)]
pub(super) struct Binder {
    /// Every block that exists, in use or pooled.
    pub blocks: FastMap<Allocation, Block>,
    pub pipelines: Pipelines,
    pub bind_groups: BindGroups,
    /// How often a block has become another wgpu buffer.
    pub moves: u64,
    placeholders: FastMap<Placeholder, Allocation>,
    /// Holds the record and the size of the indirect dispatch that is about to run.
    scratch: Option<Allocation>,
    /// Those of the latest launch, kept so that a launch allocates nothing. Its records come first.
    bindings: Vec<Binding>,
    /// The offset and the length of each of its views.
    extents: Vec<u32>,
    /// A zero that no driver can know, and the last index to which each view's reads are clamped.
    trailer: Vec<u32>,
}

impl Binder {
    pub fn add_unpooled(&mut self, context: &Context, buffer: wgpu::Buffer) -> Allocation {
        let allocation = context.pool().new_name();
        self.blocks.insert(allocation, Block::new(buffer));
        allocation
    }

    pub fn validate(
        &mut self,
        context: &Context,
        list: &List,
        launch: &Launch<'_>,
    ) -> Result<(), Error> {
        self.resolve(context, list.records, list.is_lasting, launch).map(drop)
    }

    /// Adds one piece of a launch to `list`.
    #[inline]
    pub fn push(
        &mut self,
        context: &Context,
        list: &mut List,
        launch: &Launch<'_>,
        piece: Piece,
    ) -> Result<(), Error> {
        let step = match launch.indirect {
            None => {
                let step = self.resolve(context, list.records, list.is_lasting, launch)?;
                let record_offset = self.write_record(list, launch, piece.base);
                Step { groups: Groups::Direct(piece.groups), ..step.with_record(record_offset) }
            }
            Some(indirect) => self.prepare_indirect(context, list, launch, indirect, piece.base)?,
        };
        let groups: u64 = piece.groups.map(u64::from).iter().product();
        list.invocations += groups * launch.kernel.workgroup_invocations();
        let class = step.class.map(|class| class.narrow(groups, launch));
        list.push(Entry::Dispatch(Step { class, ..step }));
        Ok(())
    }

    /// Adds a dispatch that sizes the piece, and returns the piece's own.
    ///
    /// wgpu would drop a dispatch that is over the limit, and `group_count` must be the true one.
    fn prepare_indirect(
        &mut self,
        context: &Context,
        list: &mut List,
        launch: &Launch<'_>,
        Indirect { size, divisor: [x, y, z] }: Indirect,
        base: [u32; 3],
    ) -> Result<Step, Error> {
        let scratch = self.scratch(context)?;
        let step = self.resolve(context, scratch, true, launch)?;
        let step = step.with_record(self.write_record(list, launch, base));
        let offset = step.record_offset.into();
        let words =
            |allocation, offset, bytes| Span { allocation, offset, bytes, element_size: WORD };
        let record = words(list.records, offset, list.data.len() as u64 - offset);

        let buffers = [size, record, words(scratch, 0, SCRATCH_RECORD + record.bytes)];
        let parameters = [x, y, z, context.info.limits.max_groups_per_dispatch];
        let groups = [(record.bytes / WORD).div_ceil(GROUP as u64) as u32, 1, 1];
        let kernel = KernelRef::Static(size_dispatch::KERNEL);
        let sizing = Launch::direct(kernel, groups, &buffers, &parameters);
        let sizing = Launch { is_guest: launch.is_guest, ..sizing };
        for piece in split(groups, context.info.limits.max_groups_per_dispatch) {
            self.push(context, list, &sizing, piece)?;
        }
        let groups = Groups::Indirect(self.blocks[&scratch].buffer.clone());
        Ok(Step { groups, record_offset: SCRATCH_RECORD as u32, ..step })
    }

    /// A dispatch of no workgroups, whose record lies at the start of `records`.
    #[inline]
    fn resolve(
        &mut self,
        context: &Context,
        records: Allocation,
        is_lasting: bool,
        launch: &Launch<'_>,
    ) -> Result<Step, Error> {
        self.bindings.clear();
        self.extents.clear();
        self.trailer.clear();
        self.trailer.push(0);
        self.bindings.push(Binding::whole(records));
        for (slot, span) in launch.buffers.iter().enumerate() {
            let (binding, extent) = self.bind_slot(context, &launch.kernel, slot, span)?;
            self.bindings.push(binding);
            self.extents.extend(extent);
            self.trailer.push(extent[1].saturating_sub(1));
        }
        let pipeline = self.pipelines.get(context, launch)?;
        let (layout, bindings) = (&pipeline.layout, &self.bindings);
        let create = || group::create(context, &launch.kernel, layout, bindings, &self.blocks);
        Ok(Step {
            bind_group: match is_lasting {
                true => self.bind_groups.get_or_create(layout.id, bindings, create)?,
                false => create()?,
            },
            pipeline: pipeline.raw.clone(),
            record_offset: 0,
            uniform_count: layout.uniforms.len() as u32,
            immediates: 0..layout.immediate_bytes,
            groups: Groups::Direct([0; 3]),
            class: pipeline.class,
        })
    }

    /// For the launch that was resolved last. Returns the record's offset.
    #[inline]
    fn write_record(&self, list: &mut List, launch: &Launch<'_>, base: [u32; 3]) -> u32 {
        let offset = list.begin_record();
        list.push_words([base, launch.group_count].as_flattened());
        list.push_words(&self.extents);
        list.push_words(&launch.parameters);
        if launch.kernel.generated().is_some() {
            list.push_words(&self.trailer);
        }
        offset
    }

    fn scratch(&mut self, context: &Context) -> Result<Allocation, Error> {
        if let Some(scratch) = self.scratch {
            return Ok(scratch);
        }
        let usage = BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::INDIRECT;
        let buffer = context.create_buffer("indirect launch", LARGEST_RECORD, usage)?;
        let scratch = self.add_unpooled(context, buffer);
        Ok(*self.scratch.insert(scratch))
    }
}

/// Names a zeroed block that is bound in place of an empty view, since no binding can be empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Placeholder {
    /// Read-only slots can share a block, but a writable one needs its own.
    writable_slot: Option<usize>,
    size: u64,
}
