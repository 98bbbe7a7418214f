//! A profile in the Trace Event Format.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Event, EventKind, Profile, billions_per_second};

impl Profile {
    /// The events as JSON that [Perfetto](https://ui.perfetto.dev) and `chrome://tracing` open.
    pub fn trace_json(&self) -> String {
        let mut tracks = Tracks::default();
        let mut entries =
            Vec::from_iter(self.events.iter().map(|event| slice(event, tracks.place(event))));
        entries.push(metadata("process_name", 0, "device"));
        for (&(kind, lane), track) in &tracks.all {
            let name = if lane == 0 { kind.to_string() } else { format!("{kind} {}", lane + 1) };
            entries.push(metadata("thread_name", track.id, &name));
        }
        format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", entries.join(",\n"))
    }
}

/// The slices of one track must not overlap, so a kind gets as many tracks as that takes.
#[derive(Default)]
struct Tracks {
    all: BTreeMap<(EventKind, usize), Track>,
}

struct Track {
    id: usize,
    end: Duration,
}

impl Tracks {
    fn place(&mut self, event: &Event) -> usize {
        let mut lane = 0;
        loop {
            let id = self.all.len() + 1;
            let track =
                self.all.entry((event.kind, lane)).or_insert(Track { id, end: event.start });
            if track.end <= event.start {
                track.end = event.end;
                return track.id;
            }
            lane += 1;
        }
    }
}

fn slice(event: &Event, track: usize) -> String {
    let Event { kind, name, start, end, time, work } = event;
    let amounts = [("flops", "GFLOP/s", work.flops), ("bytes", "GB/s", work.bytes)];
    let arguments = Vec::from_iter(amounts.into_iter().filter_map(|(name, unit, amount)| {
        let rate = billions_per_second(amount, *time)?;
        Some(format!(r#""{name}":{amount},"{unit}":{rate:.3}"#))
    }));
    format!(
        r#"{{"ph":"X","pid":1,"tid":{track},"cat":"{kind}","name":{},"ts":{},"dur":{},"args":{{{}}}}}"#,
        quoted(name),
        microseconds(*start),
        microseconds(*end - *start),
        arguments.join(","),
    )
}

fn metadata(key: &str, track: usize, name: &str) -> String {
    format!(r#"{{"ph":"M","pid":1,"tid":{track},"name":"{key}","args":{{"name":"{name}"}}}}"#)
}

fn microseconds(time: Duration) -> String {
    format!("{}.{:03}", time.as_micros(), time.subsec_nanos() % 1000)
}

fn quoted(text: &str) -> String {
    let escape = |character| match character {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
