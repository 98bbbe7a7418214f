//! Everything behind the device's lock, and the flush that hands recorded work to wgpu.

use std::collections::VecDeque;

use super::FastMap;
use super::allocate::{Block, Placeholder};
use super::batch::{Batch, Transfer};
use super::bind_groups::{BindGroups, Binding};
use super::context::Context;
use super::pipelines::Pipelines;
use super::staging::Staging;
use crate::Error;
use crate::backend::Allocation;
use crate::pool::Pool;

/// Enough that the device never idles while the host records, and few enough to bound memory.
const MAX_IN_FLIGHT: usize = 4;

pub(super) struct State {
    pub pool: Pool,
    /// Every block that exists, in use or pooled.
    pub blocks: FastMap<Allocation, Block>,
    pub blocks_made: u64,
    pub placeholders: FastMap<Placeholder, Allocation>,
    pub staging: Staging,
    pub pipelines: Pipelines,
    pub bind_groups: BindGroups,
    pub batch: Batch,
    /// Scratch space for one launch, kept so that a launch allocates nothing.
    pub bindings: Vec<Binding>,
    pub arguments: Vec<u32>,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
}

impl State {
    pub fn new(context: &Context) -> Result<Self, Error> {
        Ok(Self {
            pool: Pool::default(),
            blocks: FastMap::default(),
            blocks_made: 0,
            placeholders: FastMap::default(),
            staging: Staging::default(),
            pipelines: Pipelines::default(),
            bind_groups: BindGroups::default(),
            batch: Batch::new(context)?,
            bindings: Vec::new(),
            arguments: Vec::new(),
            in_flight: VecDeque::new(),
        })
    }

    /// Notes that the batch uses a block. Returns whether it already did.
    pub fn touch(&mut self, allocation: Allocation) -> bool {
        let batch = Some(self.batch.number());
        let block = self.blocks.get_mut(&allocation);
        block.is_some_and(|block| std::mem::replace(&mut block.last_batch, batch) == batch)
    }

    /// Records a transfer into a block, ahead of the compute pass where that changes nothing.
    pub fn transfer(
        &mut self,
        context: &Context,
        target: Allocation,
        transfer: Transfer,
    ) -> Result<(), Error> {
        if self.touch(target) {
            self.batch.push_transfer(transfer);
        } else {
            self.batch.push_early_transfer(transfer);
        }
        self.flush_if_full(context)
    }

    pub fn flush_if_full(&mut self, context: &Context) -> Result<(), Error> {
        if self.batch.is_full() {
            self.flush(context)?;
        }
        Ok(())
    }

    /// Submits the batch. The index is `None` in a browser.
    pub fn flush(&mut self, context: &Context) -> Result<Option<wgpu::SubmissionIndex>, Error> {
        let submission = context.commit("submitting work", || self.batch.submit(context))?;
        // Error scopes do not see a loss.
        if submission.is_none() && !context.in_browser {
            return Err(context.faults.lose("it refused a submission"));
        }
        self.in_flight.extend(submission.clone());
        Ok(submission)
    }

    /// The submission that must end before more work is recorded, if there is one.
    pub fn take_overdue(&mut self) -> Option<wgpu::SubmissionIndex> {
        let excess = self.in_flight.len().saturating_sub(MAX_IN_FLIGHT);
        self.in_flight.drain(..excess).next_back()
    }
}
