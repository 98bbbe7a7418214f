//! The list of commands that the next submission will hold.

use wgpu::BufferUsages;

use super::WORD;
use super::context::Context;
use crate::Error;

/// More would save little on submissions, and leave the device idle for longer.
const MAX_COMMANDS: usize = 100;

/// Ends a batch early when its launches are large: Windows resets a GPU that stays busy with
/// one submission for two seconds.
const MAX_INVOCATIONS: u64 = 1 << 26;

/// wgpu holds on to the staging memory of a queue write until it is submitted.
const MAX_QUEUED_BYTES: u64 = 16 << 20;

/// A batch is full once it has used half of this, so the next record always fits.
const UNIFORM_BYTES: u64 = 128 << 10;

pub(super) struct Dispatch {
    pub pipeline: wgpu::ComputePipeline,
    pub bind_group: wgpu::BindGroup,
    pub uniform_offset: u32,
    pub groups: [u32; 3],
}

pub(super) enum Transfer {
    Clear { buffer: wgpu::Buffer, bytes: u64 },
    Copy { from: wgpu::Buffer, from_offset: u64, to: wgpu::Buffer, to_offset: u64, bytes: u64 },
}

enum Command {
    Dispatch(Dispatch),
    Transfer(Transfer),
}

pub(super) struct Batch {
    number: u64,
    /// Transfers that run before all of `commands`, and so do not split the compute pass.
    early: Vec<Transfer>,
    commands: Vec<Command>,
    invocations: u64,
    queue_writes: usize,
    queued_bytes: u64,
    /// Launch parameters and small writes. Every batch starts again at offset 0: the queue
    /// orders its upload after the batch before it.
    uniforms: wgpu::Buffer,
    uniform_data: Vec<u8>,
    uniform_alignment: usize,
}

impl Batch {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST | BufferUsages::COPY_SRC;
        let alignment = context.device.limits().min_uniform_buffer_offset_alignment;
        Ok(Self {
            number: 0,
            early: Vec::new(),
            commands: Vec::with_capacity(MAX_COMMANDS + 1),
            invocations: 0,
            queue_writes: 0,
            queued_bytes: 0,
            uniforms: context.create_buffer("launch parameters", UNIFORM_BYTES, usage)?,
            uniform_data: Vec::with_capacity(UNIFORM_BYTES as usize),
            uniform_alignment: alignment.max(WORD as u32) as usize,
        })
    }

    /// How many batches came before this one.
    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn uniforms(&self) -> &wgpu::Buffer {
        &self.uniforms
    }

    pub fn is_full(&self) -> bool {
        self.early.len() + self.commands.len() + self.queue_writes >= MAX_COMMANDS
            || self.invocations >= MAX_INVOCATIONS
            || self.queued_bytes >= MAX_QUEUED_BYTES
            || self.uniform_data.len() as u64 >= UNIFORM_BYTES / 2
    }

    /// Adds whole words to the uniform buffer, and returns their offset in it.
    pub fn push_uniforms(&mut self, words: &[u8]) -> u32 {
        let data = &mut self.uniform_data;
        let offset = data.len().next_multiple_of(self.uniform_alignment);
        data.resize(offset, 0);
        data.extend_from_slice(words);
        offset as u32
    }

    pub fn push_dispatch(&mut self, dispatch: Dispatch, workgroup_invocations: u64) {
        let groups: u64 = dispatch.groups.map(u64::from).iter().product();
        self.invocations += groups * workgroup_invocations;
        self.commands.push(Command::Dispatch(dispatch));
    }

    pub fn push_transfer(&mut self, transfer: Transfer) {
        self.commands.push(Command::Transfer(transfer));
    }

    /// For a transfer whose target no command of this batch has used yet.
    pub fn push_early_transfer(&mut self, transfer: Transfer) {
        self.early.push(transfer);
    }

    /// Counts a write that went straight to the queue, and leaves with this batch.
    pub fn count_queue_write(&mut self, bytes: u64) {
        self.queue_writes += 1;
        self.queued_bytes += bytes;
    }

    /// Encodes and submits the commands, and begins the next batch.
    pub fn submit(&mut self, context: &Context) -> Option<wgpu::SubmissionIndex> {
        let Context { device, queue, .. } = context;
        if !self.uniform_data.is_empty() {
            queue.write_buffer(&self.uniforms, 0, &self.uniform_data);
        }
        let mut encoder = device.create_command_encoder(&Default::default());
        for transfer in self.early.drain(..) {
            transfer.encode(&mut encoder);
        }
        encode(&self.commands, &mut encoder);
        self.commands.clear();
        self.uniform_data.clear();
        (self.invocations, self.queue_writes, self.queued_bytes) = (0, 0, 0);
        self.number += 1;
        queue.submit([encoder.finish()])
    }
}

/// Puts each run of dispatches in one pass.
fn encode(mut commands: &[Command], encoder: &mut wgpu::CommandEncoder) {
    while let [first, rest @ ..] = commands {
        if let Command::Transfer(transfer) = first {
            transfer.encode(encoder);
            commands = rest;
            continue;
        }
        let mut pass = encoder.begin_compute_pass(&Default::default());
        while let [Command::Dispatch(dispatch), rest @ ..] = commands {
            let [x, y, z] = dispatch.groups;
            pass.set_pipeline(&dispatch.pipeline);
            pass.set_bind_group(0, &dispatch.bind_group, &[dispatch.uniform_offset]);
            pass.dispatch_workgroups(x, y, z);
            commands = rest;
        }
    }
}

impl Transfer {
    fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        match self {
            Self::Clear { buffer, bytes } => encoder.clear_buffer(buffer, 0, Some(*bytes)),
            Self::Copy { from, from_offset, to, to_offset, bytes } => {
                encoder.copy_buffer_to_buffer(from, *from_offset, to, *to_offset, *bytes)
            }
        }
    }
}
