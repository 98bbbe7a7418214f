//! Where a device's time goes.

mod events;
mod operation;
mod profiler;
mod table;
mod trace;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

pub use operation::Operation;
pub use profiler::Profiler;

use crate::backend::{EventKind, Work};

/// The timings of everything that ran while a [`Profiler`] was active. `Display` prints the totals as a table.
#[derive(Clone, Debug)]
pub struct Profile {
    events: Vec<Event>,
    left_out: u64,
}

/// One timed launch, transfer or operation in a profile.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Whether this is a launch, an operation or one of the kinds of transfer.
    pub kind: EventKind,
    /// The name of the kernel or operation. For a transfer, it is the name of the kind, such as `upload`.
    pub name: String,
    /// The start time, measured from the start of the first event.
    pub start: Duration,
    /// The end time, measured from the start of the first event.
    pub end: Duration,
    /// How long the device worked on the event. For an operation, this excludes the gaps between
    /// its launches and transfers.
    pub time: Duration,
    /// The FLOPs and bytes that an operation declared, or the bytes of a transfer. It is zero for a
    /// kernel, whose work is not known.
    pub work: Work,
}

/// The totals of all events in a profile that have the same kind and name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Total {
    /// The kind of the events.
    pub kind: EventKind,
    /// The name of the events.
    pub name: String,
    /// The number of events.
    pub count: u64,
    /// The total time that the device worked on the events.
    pub time: Duration,
    /// The total FLOPs and bytes of the events.
    pub work: Work,
}

impl Profile {
    /// The events, in the order in which they began.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// How many launches and transfers were not timed: those after the first 1,048,576, and those
    /// for which the device wrote no timestamp.
    pub fn left_out(&self) -> u64 {
        self.left_out
    }

    /// The totals for each kind and name, sorted by kind and then by decreasing time.
    pub fn totals(&self) -> Vec<Total> {
        let mut totals = BTreeMap::new();
        for Event { kind, name, time, work, .. } in &self.events {
            let total = totals.entry((kind, name)).or_insert_with(|| Total {
                kind: *kind,
                name: name.clone(),
                count: 0,
                time: Duration::ZERO,
                work: Work::default(),
            });
            total.count += 1;
            total.time += *time;
            total.work.flops = total.work.flops.saturating_add(work.flops);
            total.work.bytes = total.work.bytes.saturating_add(work.bytes);
        }
        let mut totals = Vec::from_iter(totals.into_values());
        totals.sort_by_key(|total| (total.kind, Reverse(total.time)));
        totals
    }
}

impl Total {
    /// The throughput in GFLOP/s, if the FLOPs and the time are known.
    pub fn gigaflops_per_second(&self) -> Option<f64> {
        billions_per_second(self.work.flops, self.time)
    }

    /// The bandwidth in GB/s, if the bytes and the time are known.
    pub fn gigabytes_per_second(&self) -> Option<f64> {
        billions_per_second(self.work.bytes, self.time)
    }
}

fn billions_per_second(amount: u64, time: Duration) -> Option<f64> {
    (amount > 0 && !time.is_zero()).then(|| amount as f64 / time.as_nanos() as f64)
}
