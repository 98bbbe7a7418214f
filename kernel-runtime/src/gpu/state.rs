//! Everything behind the device's lock, and the flush that hands recorded work to wgpu.

use std::collections::VecDeque;

use super::batch::{Batch, List};
use super::binder::{Binder, RECORD_USAGE};
use super::context::Context;
use super::downloads::Downloads;
use super::helpers::count_pass;
use super::split::{Piece, split};
use super::stopwatch::Stopwatch;
use super::tally::Tally;
use super::uploads::RECORD_BYTES;
use super::waiter;
use crate::Error;
use crate::backend::{Command, Label, Launch, Span, WORD};
use crate::kernel::{KernelRef, RECORD_STEP};
use crate::pool::Allocation;

/// Enough that the device never idles while the host records, and few enough to bound memory.
const MAX_IN_FLIGHT: usize = 4;

pub(super) struct State {
    pub binder: Binder,
    pub batch: Batch,
    pub downloads: Downloads,
    pub stopwatch: Option<Stopwatch>,
    /// Each with the number of its batch.
    in_flight: VecDeque<(u64, wgpu::SubmissionIndex)>,
}

impl State {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let mut binder = Binder::default();
        let records = context.create_buffer("launch parameters", RECORD_BYTES, RECORD_USAGE)?;
        let name = binder.add_unpooled(context, records.clone());
        let mut batch = Batch::new(context, name, records)?;
        batch.tally = context.may_abort.then(|| start_tally(context, &mut binder)).transpose()?;
        let (downloads, stopwatch, in_flight) = Default::default();
        Ok(Self { binder, batch, downloads, stopwatch, in_flight })
    }

    #[inline]
    pub fn run(
        &mut self,
        context: &Context,
        command: &Command<'_>,
        label: Option<Label>,
    ) -> Result<(), Error> {
        // A launch checks itself as it goes, but a refused one must not become an event.
        if label.is_some() || !matches!(command, Command::Launch(_)) {
            self.validate(context, command)?;
        }
        self.timed(context, label, |state| match command {
            Command::Launch(launch) => state.launch(context, launch),
            Command::Write { to, data } => state.write(context, *to, data),
            Command::Fill { to, element } => state.fill(context, *to, element),
            Command::Copy { from, to } => state.copy(context, *from, *to),
        })?;
        self.flush_if_full(context)
    }

    pub fn validate(&mut self, context: &Context, command: &Command<'_>) -> Result<(), Error> {
        match command {
            Command::Launch(launch) => self.binder.validate(context, &self.batch.list, launch),
            _ => self.check_transfer(command),
        }
    }

    pub fn launch(&mut self, context: &Context, launch: &Launch<'_>) -> Result<(), Error> {
        for piece in split(launch.group_count, context.info.limits.max_groups_per_dispatch) {
            self.flush_if_full(context)?;
            self.binder.push(context, &mut self.batch.list, launch, piece)?;
            // For every piece, since a flush may fall between two of them.
            for span in launch.buffers.iter().chain(launch.indirect.as_ref().map(|i| &i.size)) {
                self.touch(span.allocation);
            }
        }
        Ok(())
    }

    /// Dispatches no workgroups, since some drivers put off most of the compiling until then.
    pub fn warm_up(&mut self, context: &Context, launch: &Launch<'_>) -> Result<(), Error> {
        if launch.kernel.generated().is_none() {
            return self.binder.pipelines.get(context, launch).map(drop);
        }
        let nothing = Piece { base: [0; 3], groups: [0; 3] };
        self.binder.push(context, &mut self.batch.list, launch, nothing)?;
        self.flush_if_full(context)
    }

    /// Notes that the batch uses a block. Returns whether it already did.
    pub fn touch(&mut self, allocation: Allocation) -> bool {
        let batch = Some(self.batch.number);
        let block = self.binder.blocks.get_mut(&allocation);
        block.is_some_and(|block| std::mem::replace(&mut block.last_batch, batch) == batch)
    }

    #[inline]
    pub fn flush_if_full(&mut self, context: &Context) -> Result<(), Error> {
        if self.batch.is_full() {
            self.flush(context)?;
        }
        Ok(())
    }

    pub fn flush_if_any(&mut self, context: &Context) -> Result<(), Error> {
        if !self.batch.is_empty() {
            self.flush(context)?;
        }
        Ok(())
    }

    /// Submits the batch. The index is `None` in a browser.
    pub fn flush(&mut self, context: &Context) -> Result<Option<wgpu::SubmissionIndex>, Error> {
        let submission = self.batch.submit(context)?;
        if submission.is_none() && !context.in_browser {
            return Err(context.faults.lose("the driver rejected a submission"));
        }
        self.in_flight.extend(submission.clone().map(|index| (self.batch.number - 1, index)));
        // Most calls wait after they let go of the lock, but one call may fill many batches.
        if self.in_flight.len() > 2 * MAX_IN_FLIGHT {
            let overdue = self.take_overdue();
            waiter::block_under_lock(context, overdue);
        }
        self.forget(context.take_abandoned());
        context.drop_discarded();
        Ok(submission)
    }

    /// The submission that must end before more work is recorded, if there is one.
    #[inline]
    pub fn take_overdue(&mut self) -> Option<wgpu::SubmissionIndex> {
        let excess = self.in_flight.len().checked_sub(MAX_IN_FLIGHT + 1)? + 1;
        self.in_flight.drain(..excess).next_back().map(|(_, submission)| submission)
    }

    /// The batch that must end before another can be submitted with no wait. It stays in flight,
    /// because an async caller may never see its wait through.
    pub fn in_the_way(&self) -> Option<(u64, wgpu::SubmissionIndex)> {
        self.in_flight.get(self.in_flight.len().checked_sub(MAX_IN_FLIGHT)?).cloned()
    }

    /// Notes that this batch is done, and so are those before it.
    pub fn retire(&mut self, batch: u64) {
        self.in_flight.retain(|(number, _)| *number > batch);
    }
}

/// Its dispatch has a record of its own, which never changes.
fn start_tally(context: &Context, binder: &mut Binder) -> Result<Tally, Error> {
    let create = || context.create_buffer("tally", RECORD_STEP, RECORD_USAGE);
    let (words, records) = (create()?, create()?);
    let allocation = binder.add_unpooled(context, words.clone());
    let buffers = [Span { allocation, offset: 0, bytes: 2 * WORD, element_size: WORD }];
    let launch = Launch::direct(KernelRef::Static(count_pass::KERNEL), [1; 3], &buffers, &[]);
    let mut list = List::new(context, binder.add_unpooled(context, records.clone()), false);
    binder.push(context, &mut list, &launch, Piece { base: [0; 3], groups: [1; 3] })?;
    context.commit("writing", || {
        context.queue.write_buffer(&records, 0, &list.data);
        Tally::new(&context.queue, words, list.into_steps())
    })
}
