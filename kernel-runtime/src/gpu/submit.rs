//! Handing a batch's commands to wgpu, in as many submissions as their time asks for.

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use super::context::Context;
use super::encode::{Entry, Timestamp, Transfer, begin_pass, encode_steps};
use super::pace::{Pace, Times};
use super::tally::Tally;
use super::turn::with_callbacks;

pub(super) struct Submitter<'a> {
    context: &'a Context,
    records: &'a [u8],
    encoder: wgpu::CommandEncoder,
    pace: Pace<'a>,
    tally: Option<&'a mut Tally>,
    ends_in_transfer: bool,
    /// That of a callback of the program's, which must not keep the rest from being submitted.
    panic: Option<Box<dyn Any + Send>>,
}

impl<'a> Submitter<'a> {
    pub fn new(
        context: &'a Context,
        records: &'a [u8],
        times: &'a Times,
        tally: Option<&'a mut Tally>,
    ) -> Self {
        let (encoder, pace) = (new_encoder(context), Pace::new(times));
        Self { context, records, encoder, pace, tally, ends_in_transfer: false, panic: None }
    }

    pub fn transfer(&mut self, transfer: &Transfer) {
        transfer.encode(&mut self.encoder);
        self.ends_in_transfer = true;
    }

    /// Puts each run of dispatches in one pass, which takes the timestamps on both sides of it.
    pub fn encode(&mut self, mut entries: &[Entry]) {
        loop {
            let (begin, rest) = match entries {
                [] => return,
                [Entry::Dispatch(_) | Entry::Bundle(..), ..] => (None, entries),
                [Entry::Begin(stamp), rest @ ..] if matches!(rest, [Entry::Dispatch(_), ..]) => {
                    (Some(stamp), rest)
                }
                [Entry::Begin(stamp) | Entry::End(stamp), rest @ ..] => {
                    self.timestamp(stamp);
                    entries = rest;
                    continue;
                }
                [Entry::Transfer(transfer), rest @ ..] => {
                    self.transfer(transfer);
                    entries = rest;
                    continue;
                }
            };
            let count = rest.iter().take_while(|entry| !entry.steps().0.is_empty()).count();
            let (run, rest) = rest.split_at(count);
            let (end, rest) = match rest {
                [Entry::End(stamp), rest @ ..] => (Some(stamp), rest),
                _ => (None, rest),
            };
            self.pass(run, begin, end);
            entries = rest;
        }
    }

    /// Returns the index of the last submission, which is `None` in a browser.
    pub fn finish(mut self, has_receipt: bool) -> Option<wgpu::SubmissionIndex> {
        // Transfers at the end need a pass to count them, unless they bring a receipt themselves.
        if self.tally.is_some() && self.ends_in_transfer && !has_receipt {
            self.pass(&[], None, None);
        }
        let submission = submit(self.context, self.encoder);
        self.pace.finish(&self.context.queue);
        self.panic.map_or(submission, |panic| panic::resume_unwind(panic))
    }

    fn timestamp(&mut self, stamp: &Timestamp) {
        let features = self.context.device.features();
        if features.contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS) {
            self.encoder.write_timestamp(&stamp.queries, stamp.index);
        } else {
            self.pass(&[], None, Some(stamp));
        }
    }

    /// Where the dispatches do not fit in one submission, the pass goes on in the next.
    fn pass(&mut self, run: &[Entry], mut begin: Option<&Timestamp>, end: Option<&Timestamp>) {
        if mem::take(&mut self.ends_in_transfer)
            && let Some(tally) = &mut self.tally
        {
            tally.end_transfers(&mut self.encoder);
        }
        let mut left: usize = run.iter().map(|entry| entry.steps().0.len()).sum();
        let mut steps = run
            .iter()
            .map(Entry::steps)
            .flat_map(|(steps, shift)| steps.iter().map(move |step| (step, shift)));
        loop {
            let count = self.pace.admit(steps.clone().map(|(step, _)| step.class));
            left -= count;
            if count > 0 || left == 0 {
                let mut pass =
                    begin_pass(&mut self.encoder, begin.take(), end.filter(|_| left == 0));
                encode_steps(steps.by_ref().take(count), self.records, &mut pass);
                self.tally.iter_mut().for_each(|tally| tally.end_pass(&mut pass));
            }
            if left == 0 {
                return;
            }
            self.cut();
        }
    }

    fn cut(&mut self) {
        let full = mem::replace(&mut self.encoder, new_encoder(self.context));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| submit(self.context, full)));
        self.panic = self.panic.take().or(outcome.err());
        self.pace.cut(&self.context.queue);
    }
}

fn new_encoder(context: &Context) -> wgpu::CommandEncoder {
    context.device.create_command_encoder(&Default::default())
}

fn submit(context: &Context, encoder: wgpu::CommandEncoder) -> Option<wgpu::SubmissionIndex> {
    with_callbacks(|| context.queue.submit([encoder.finish()]))
}
