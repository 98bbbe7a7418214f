//! From what a back end noted to a profile's events.

use std::sync::Arc;
use std::time::Duration;

use super::{Event, Profile};
use crate::backend::{EventKind, Timeline, Work};
use crate::pool::FastMap;

impl Timeline {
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
