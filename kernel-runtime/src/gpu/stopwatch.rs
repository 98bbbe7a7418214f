//! A clock for commands: the device's timestamps or the host's clock.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use web_time::Instant;
use wgpu::BufferUsages;

use super::context::Context;
use super::encode::{Entry, Transfer};
use super::faults::Activity;
use crate::Error;
use crate::backend::Timeline;

pub(super) const QUERIES: u32 = wgpu::QUERY_SET_MAX_QUERIES;

pub(super) struct Stopwatch {
    pub timeline: Timeline,
    pub clock: Clock,
}

pub(super) enum Clock {
    /// One set of queries is used again and again, and resolved whenever it is full.
    Device { queries: wgpu::QuerySet, used: u32, resolved: Vec<wgpu::Buffer> },
    /// Each command is submitted alone, and waited for.
    Host { origin: Instant, times: Arc<Mutex<Vec<Range<Duration>>>> },
}

impl Stopwatch {
    pub fn new(context: &Context) -> Result<Self, Error> {
        let clock = if context.info.has_timestamps {
            let (label, ty) = (Some("profile"), wgpu::QueryType::Timestamp);
            let queries = context.attempt(Activity::Other("starting a profile"), || {
                context.device.create_query_set(&wgpu::QuerySetDescriptor {
                    label,
                    ty,
                    count: QUERIES,
                })
            })?;
            Clock::Device { queries, used: 0, resolved: Vec::new() }
        } else {
            Clock::Host { origin: Instant::now(), times: Arc::default() }
        };
        Ok(Self { timeline: Timeline::default(), clock })
    }
}

impl Clock {
    /// The command that saves the queries so far, once at least `least` are used.
    pub fn resolve(&mut self, context: &Context, least: u32) -> Result<Option<Entry>, Error> {
        let Self::Device { queries, used, resolved } = self else { return Ok(None) };
        if *used < least {
            return Ok(None);
        }
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        let to = context.create_buffer("profile", u64::from(*used * wgpu::QUERY_SIZE), usage)?;
        resolved.push(to.clone());
        let (queries, count) = (queries.clone(), std::mem::take(used));
        Ok(Some(Entry::Transfer(Transfer::Resolve { queries, count, to })))
    }
}
