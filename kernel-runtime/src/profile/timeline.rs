//! What a back end notes while it is profiled.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::{Call, Event, EventKind, Profile, Work};
use crate::backend::Command;
use crate::kernel::KernelRef;
use crate::pool::FastMap;

/// Keeps a profile that is never finished from taking all memory.
const MAX_ENTRIES: usize = 1 << 20;

/// What one timed command was.
#[derive(Clone)]
pub(crate) struct Label {
    pub kind: EventKind,
    pub kernel: Option<KernelRef>,
    pub bytes: u64,
    pub call: Option<Arc<Call>>,
}

impl Label {
    pub fn of(command: &Command<'_>) -> Self {
        match command {
            Command::Launch(launch) => {
                Self { kernel: Some(launch.kernel.clone()), ..Self::transfer(EventKind::Kernel, 0) }
            }
            Command::Write { data, .. } => Self::transfer(EventKind::Upload, data.len() as u64),
            Command::Fill { to, .. } => Self::transfer(EventKind::Fill, to.bytes),
            Command::Copy { to, .. } => Self::transfer(EventKind::Copy, to.bytes),
        }
    }

    pub fn transfer(kind: EventKind, bytes: u64) -> Self {
        Self { kind, kernel: None, bytes, call: Call::current() }
    }

    /// The label of one piece of a transfer.
    pub fn piece(&self, bytes: usize) -> Self {
        Self { bytes: bytes as u64, ..self.clone() }
    }
}

#[derive(Default)]
pub(crate) struct Timeline {
    pub labels: Vec<Label>,
    /// For each label, from any origin.
    pub times: Vec<Range<Duration>>,
    left_out: u64,
}

impl Timeline {
    /// Returns whether there was room. If so, the command must be timed.
    pub fn admit(&mut self, label: Label) -> bool {
        let has_room = self.labels.len() < MAX_ENTRIES;
        if has_room {
            self.labels.push(label);
        } else {
            self.left_out += 1;
        }
        has_room
    }

    pub(super) fn into_profile(self) -> Profile {
        let origin = self.times.iter().map(|time| time.start).min().unwrap_or_default();
        let mut events: Vec<Event> = Vec::new();
        let mut operations = FastMap::default();
        for (label, time) in self.labels.iter().zip(self.times) {
            let (start, end) = (time.start - origin, time.end.max(time.start) - origin);
            let event = |kind, name: &str, work, time| Event {
                kind,
                name: name.to_owned(),
                start,
                end,
                time,
                work,
            };
            let calls = std::iter::successors(label.call.as_ref(), |call| call.outer.as_ref());
            for call in Vec::from_iter(calls).into_iter().rev() {
                let index = *operations.entry(Arc::as_ptr(call)).or_insert_with(|| {
                    events.push(event(EventKind::Operation, call.name, call.work, Duration::ZERO));
                    events.len() - 1
                });
                let operation = &mut events[index];
                operation.end = operation.end.max(end);
                operation.time += end - start;
            }
            let name = label.kernel.as_ref().map_or(label.kind.name(), |kernel| kernel.name());
            events.push(event(label.kind, name, Work::new(0, label.bytes), end - start));
        }
        events.sort_by_key(|event| event.start);
        Profile { events, left_out: self.left_out }
    }
}
