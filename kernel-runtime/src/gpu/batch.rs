//! The commands that the next flush will submit.

use std::panic::{self, AssertUnwindSafe};

use super::context::Context;
use super::encode::{Entry, Steps, Transfer};
use super::pace::Times;
use super::submit::Submitter;
use super::tally::Tally;
use super::uploads::{RECORD_BYTES, Uploads};
use crate::Error;
use crate::backend::WORD;
use crate::pool::Allocation;

/// The first batch is short, so that an idle device starts soon.
pub(super) const FIRST_COMMANDS: usize = 100;

/// Each batch that fills up lets the next hold this many times as much. A submission costs as much
/// as hundreds of launches, and the host records a launch several times faster than a device runs it.
const GROWTH: usize = 4;
const MAX_COMMANDS: usize = 1600;

/// Ends a batch early when its launches are large: Windows resets a GPU that stays busy with
/// one submission for two seconds.
pub(super) const MAX_INVOCATIONS: u64 = 1 << 26;

/// A batch with less room than this is full, so the records of the next dispatch always fit.
pub(super) const LARGEST_RECORD: u64 = 32 << 10;

/// Commands, and the records from which their launches read parameters.
pub(super) struct List {
    /// The block that `data` is for.
    pub records: Allocation,
    /// Whether that block outlives the list, so that its bind groups are worth keeping.
    pub is_lasting: bool,
    pub data: Vec<u8>,
    pub entries: Vec<Entry>,
    /// Dispatches and transfers. Timestamps do not count, so they never end a batch.
    pub commands: usize,
    pub invocations: u64,
    alignment: usize,
}

impl List {
    pub fn new(context: &Context, records: Allocation, is_lasting: bool) -> Self {
        let alignment = context.device.limits().min_uniform_buffer_offset_alignment;
        let (data, entries, commands, invocations) = Default::default();
        let alignment = alignment.max(WORD as u32) as usize;
        Self { records, is_lasting, data, entries, commands, invocations, alignment }
    }

    #[inline]
    pub fn push(&mut self, command: Entry) {
        self.entries.push(command);
        self.commands += 1;
    }

    /// Pads the data to where a record can start, and returns that offset.
    pub fn begin_record(&mut self) -> u32 {
        let offset = self.data.len().next_multiple_of(self.alignment);
        self.data.resize(offset, 0);
        offset as u32
    }

    /// For a list that has only dispatches.
    pub fn into_steps(self) -> Steps {
        let steps = self.entries.iter().flat_map(|entry| entry.steps().0).cloned().collect();
        Steps { steps, records: self.data }
    }

    pub fn push_words(&mut self, words: &[u32]) {
        self.data.extend_from_slice(bytemuck::cast_slice(words));
    }
}

pub(super) struct Batch {
    /// How many batches came before this one.
    pub number: u64,
    /// Every batch starts its records at offset 0: their upload comes after the batch before it.
    pub list: List,
    pub records: wgpu::Buffer,
    /// Transfers that run before all of `list`, and so do not split the compute pass.
    pub early: Vec<Transfer>,
    pub uploads: Uploads,
    pub tally: Option<Tally>,
    /// Whether it ends with the copies of a [receipt](super::receipt).
    pub has_receipt: bool,
    capacity: usize,
    times: Times,
}

impl Batch {
    pub fn new(context: &Context, name: Allocation, records: wgpu::Buffer) -> Result<Self, Error> {
        let mut list = List::new(context, name, true);
        list.data.reserve(RECORD_BYTES as usize);
        list.entries.reserve(FIRST_COMMANDS + 1);
        let uploads = Uploads::new(context)?;
        let (number, early, tally, has_receipt, times) = Default::default();
        let capacity = FIRST_COMMANDS;
        Ok(Self { number, list, records, early, uploads, tally, has_receipt, capacity, times })
    }

    pub fn is_empty(&self) -> bool {
        self.early.is_empty() && self.list.entries.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.early.len() + self.list.commands >= self.capacity
            || self.list.invocations >= MAX_INVOCATIONS
            || self.list.data.len() as u64 > RECORD_BYTES - LARGEST_RECORD
            || self.uploads.is_full()
    }

    /// Encodes and submits the commands, and begins the next batch.
    pub fn submit(&mut self, context: &Context) -> Result<Option<wgpu::SubmissionIndex>, Error> {
        // A batch that leaves before it is full is one that the program waits for.
        self.capacity = match self.is_full() {
            true => MAX_COMMANDS.min(GROWTH * self.capacity),
            false => FIRST_COMMANDS,
        };
        // A callback of the program's may panic, when the work has been submitted already.
        let submission = panic::catch_unwind(AssertUnwindSafe(|| self.encode_and_submit(context)));
        let recalled = context.commit("submitting work", || self.uploads.recall(context));
        self.early.clear();
        self.list.entries.clear();
        self.list.data.clear();
        (self.list.invocations, self.list.commands) = (0, 0);
        self.has_receipt = false;
        self.number += 1;
        let submission = submission.unwrap_or_else(|panic| panic::resume_unwind(panic));
        let submission = submission.map_err(|error| context.faults.fail(error))?;
        recalled.map(|()| submission)
    }

    fn encode_and_submit(
        &mut self,
        context: &Context,
    ) -> Result<Option<wgpu::SubmissionIndex>, Error> {
        context.check()?;
        let records = self.uploads.stage_records(context, &self.list.data, &self.records)?;
        context.commit("submitting work", || {
            self.uploads.unmap(context);
            let mut submitter =
                Submitter::new(context, &self.list.data, &self.times, self.tally.as_mut());
            records.iter().chain(&self.early).for_each(|transfer| submitter.transfer(transfer));
            submitter.encode(&self.list.entries);
            submitter.finish(self.has_receipt)
        })
    }
}
