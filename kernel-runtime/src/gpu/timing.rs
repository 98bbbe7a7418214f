//! Putting a stopwatch around commands, and collecting its times.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use web_time::Instant;

use super::context::Context;
use super::encode::{Entry, Timestamp};
use super::state::State;
use super::stopwatch::{Clock, QUERIES, Stopwatch};
use super::{Gpu, waiter};
use crate::Error;
use crate::backend::{Label, Timeline, Wait, lock};

impl State {
    #[inline]
    pub fn timed(
        &mut self,
        context: &Context,
        label: Option<Label>,
        record: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (Some(label), Some(stopwatch)) = (label, &mut self.stopwatch) else {
            return record(self);
        };
        if let Some(resolve) = stopwatch.clock.resolve(context, QUERIES)? {
            self.batch.list.entries.push(resolve);
        }
        if !stopwatch.timeline.admit(label) {
            return record(self);
        }
        match &mut stopwatch.clock {
            Clock::Device { queries, used, .. } => {
                let stamp = |index| Timestamp { queries: queries.clone(), index };
                let (begin, end) = (stamp(*used), stamp(*used + 1));
                *used += 2;
                self.batch.list.entries.push(Entry::Begin(begin));
                let result = record(self);
                self.batch.list.entries.push(Entry::End(end));
                result
            }
            Clock::Host { origin, times } => {
                let (origin, times) = (*origin, times.clone());
                self.time_on_host(context, origin, times, record)
            }
        }
    }

    pub fn stop_timing(&mut self, context: &Context) -> Result<Option<Stopwatch>, Error> {
        let Some(mut stopwatch) = self.stopwatch.take() else { return Ok(None) };
        self.batch.list.entries.extend(stopwatch.clock.resolve(context, 1)?);
        Ok(Some(stopwatch))
    }

    fn time_on_host(
        &mut self,
        context: &Context,
        origin: Instant,
        times: Arc<Mutex<Vec<Range<Duration>>>>,
        record: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let finish = |state: &mut Self| {
            state.flush_if_any(context)?;
            waiter::block_under_lock(context, None);
            Ok(())
        };
        finish(self)?;
        let start = origin.elapsed();
        let result = record(self).and_then(|()| finish(self));
        let note_end = move || {
            let mut times = lock(&times);
            let start = times.last().map_or(start, |last| last.end.max(start));
            times.push(start..origin.elapsed());
        };
        if context.in_browser {
            context.queue.on_submitted_work_done(note_end);
        } else {
            note_end();
        }
        result
    }
}

impl Gpu {
    pub(super) async fn collect_times(
        &self,
        stopwatch: Option<Stopwatch>,
        wait: Wait,
    ) -> Result<Timeline, Error> {
        self.wait_for_all(wait).await?;
        let Some(Stopwatch { mut timeline, clock }) = stopwatch else {
            return Ok(Timeline::default());
        };
        timeline.times = match clock {
            Clock::Host { times, .. } => std::mem::take(&mut *lock(&times)),
            Clock::Device { resolved, .. } => self.read_timestamps(resolved, wait).await?,
        };
        Ok(timeline)
    }

    async fn read_timestamps(
        &self,
        resolved: Vec<wgpu::Buffer>,
        wait: Wait,
    ) -> Result<Vec<Range<Duration>>, Error> {
        let mut ticks = Vec::<[u64; 2]>::new();
        for buffer in resolved {
            let start = ticks.len();
            ticks.resize(start + buffer.size() as usize / size_of::<[u64; 2]>(), [0; 2]);
            let into = bytemuck::cast_slice_mut(&mut ticks[start..]);
            self.read_piece(|_| Ok(buffer), 0, into, None, wait).await?;
        }
        let first = ticks.first().map_or(0, |[begin, _]| *begin);
        let period = f64::from(self.context.queue.get_timestamp_period());
        let time =
            |tick: u64| Duration::from_nanos((tick.saturating_sub(first) as f64 * period) as u64);
        Ok(ticks.into_iter().map(|[begin, end]| time(begin)..time(end)).collect())
    }
}
