//! A batch's commands, and how they become wgpu's.

use std::ops::Range;
use std::sync::Arc;

use super::pace::Class;
use crate::kernel::MAX_UNIFORMS;

/// One dispatch.
#[derive(Clone)]
pub(super) struct Step {
    pub pipeline: wgpu::ComputePipeline,
    pub bind_group: wgpu::BindGroup,
    /// Where its record lies. Each of its uniform bindings is moved by as much.
    pub record_offset: u32,
    pub uniform_count: u32,
    /// Where its record lies on the host, if it travels as immediates. Otherwise this is empty.
    pub immediates: Range<u32>,
    pub groups: Groups,
    /// `None` if its kernel has no loops.
    pub class: Option<Class>,
}

/// Dispatches with records of their own, which never change.
#[derive(Clone, Default)]
pub(crate) struct Steps {
    pub(super) steps: Vec<Step>,
    pub(super) records: Vec<u8>,
}

#[derive(Clone)]
pub(super) enum Groups {
    Direct([u32; 3]),
    Indirect(wgpu::Buffer),
}

pub(super) enum Transfer {
    Clear { buffer: wgpu::Buffer, offset: u64, bytes: u64 },
    Copy { from: wgpu::Buffer, from_offset: u64, to: wgpu::Buffer, to_offset: u64, bytes: u64 },
    Texel { from: wgpu::Texture, to: wgpu::Buffer, to_offset: u64 },
    Resolve { queries: wgpu::QuerySet, count: u32, to: wgpu::Buffer },
}

pub(super) struct Timestamp {
    pub queries: wgpu::QuerySet,
    pub index: u32,
}

pub(super) enum Entry {
    Dispatch(Step),
    /// Dispatches whose records lie so many bytes further on.
    Bundle(Arc<[Step]>, u32),
    Transfer(Transfer),
    Begin(Timestamp),
    End(Timestamp),
}

pub(super) fn begin_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    begin: Option<&Timestamp>,
    end: Option<&Timestamp>,
) -> wgpu::ComputePass<'a> {
    let timestamp_writes = begin.or(end).map(|stamp| wgpu::ComputePassTimestampWrites {
        query_set: &stamp.queries,
        beginning_of_pass_write_index: begin.map(|stamp| stamp.index),
        end_of_pass_write_index: end.map(|stamp| stamp.index),
    });
    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes })
}

/// Each step comes with how far its record is shifted. `records` is the host's copy of them all.
pub(super) fn encode_steps<'a>(
    steps: impl IntoIterator<Item = (&'a Step, u32)>,
    records: &[u8],
    pass: &mut wgpu::ComputePass<'_>,
) {
    let (mut pipeline, mut bound) = (None, None);
    for (step, shift) in steps {
        if pipeline.replace(&step.pipeline) != Some(&step.pipeline) {
            pass.set_pipeline(&step.pipeline);
        }
        let Range { start, end } = step.immediates;
        let offset = if start == end { step.record_offset + shift } else { 0 };
        if bound.replace((&step.bind_group, offset)) != Some((&step.bind_group, offset)) {
            let offsets = &[offset; MAX_UNIFORMS][..step.uniform_count as usize];
            pass.set_bind_group(0, &step.bind_group, offsets);
        }
        if start != end {
            pass.set_immediates(0, &records[(start + shift) as usize..(end + shift) as usize]);
        }
        match &step.groups {
            Groups::Direct([x, y, z]) => pass.dispatch_workgroups(*x, *y, *z),
            Groups::Indirect(size) => pass.dispatch_workgroups_indirect(size, 0),
        }
    }
}

impl Step {
    /// For one whose record lies at the start.
    pub fn with_record(self, offset: u32) -> Self {
        Self { record_offset: offset, immediates: offset..offset + self.immediates.end, ..self }
    }
}

impl Steps {
    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        encode_steps(self.steps.iter().map(|step| (step, 0)), &self.records, pass);
    }
}

impl Entry {
    /// Its dispatches, and how far their records are shifted.
    pub fn steps(&self) -> (&[Step], u32) {
        match self {
            Self::Dispatch(step) => (std::slice::from_ref(step), 0),
            Self::Bundle(steps, shift) => (steps, *shift),
            _ => (&[], 0),
        }
    }
}

impl Transfer {
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        match self {
            Self::Clear { buffer, offset, bytes } => {
                encoder.clear_buffer(buffer, *offset, Some(*bytes));
            }
            Self::Copy { from, from_offset, to, to_offset, bytes } => {
                encoder.copy_buffer_to_buffer(from, *from_offset, to, *to_offset, *bytes);
            }
            Self::Texel { from, to, to_offset } => {
                let layout =
                    wgpu::TexelCopyBufferLayout { offset: *to_offset, ..Default::default() };
                let to = wgpu::TexelCopyBufferInfo { buffer: to, layout };
                encoder.copy_texture_to_buffer(from.as_image_copy(), to, Default::default());
            }
            Self::Resolve { queries, count, to } => {
                encoder.resolve_query_set(queries, 0..*count, to, 0);
            }
        }
    }
}
