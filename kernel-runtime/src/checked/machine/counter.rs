//! Counting a launch's traffic.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Job;
use super::memory::Memory;
use super::program::Site;
use crate::bounds::is_in_bounds;
use crate::checked::{Access, LineTraffic, Space, Traffic};
use crate::pool::FastMap;

const SECTOR: u64 = 32;
const VECTOR: u64 = 16;
const BANKS: u64 = 32;
const BANK_WIDTH: u64 = 4;

#[derive(Default)]
pub struct Counter {
    pub flops: u64,
    pub integer_operations: u64,
    bytes_read: u64,
    bytes_written: u64,
    /// The bytes that each invocation of the current request uses, and the first of those invocations.
    request: (Request, usize),
    /// Each subgroup's last request from each site, with its stretch. The next may continue it.
    open: FastMap<(Key, usize), (Stretch, Request)>,
    /// Requests, bytes, cost and least cost.
    sums: FastMap<Key, [u64; 4]>,
}

/// Tells apart the workgroups, the times between their barriers, and the rounds of their loops.
pub type Stretch = [u64; 4];

type Request = Vec<Range<u64>>;

type Key = (Site, usize, Space, Access);

impl Counter {
    pub fn gather(&mut self, address: u64, bytes: u64, lane: usize) {
        if self.request.0.is_empty() {
            self.request.1 = lane;
        }
        self.request.0.push(address..address + bytes);
    }

    pub fn end_request(
        &mut self,
        (site, stretch): (Site, Stretch),
        memory: usize,
        space: Option<Space>,
        access: Access,
    ) {
        let (ranges, lane) = std::mem::take(&mut self.request);
        let Some(space) = space.filter(|_| !ranges.is_empty()) else { return };
        let key = (site, memory, space, access);
        match self.open.get_mut(&(key, lane)) {
            Some((earlier, last))
                if *earlier == stretch && access != Access::Atomic && continues(last, &ranges) =>
            {
                last.iter_mut().zip(ranges).for_each(|(last, next)| last.end = next.end);
            }
            _ => {
                if let Some((_, last)) = self.open.insert((key, lane), (stretch, ranges)) {
                    self.count(key, last);
                }
            }
        }
    }

    fn count(&mut self, key @ (_, _, space, access): Key, mut ranges: Request) {
        if space == Space::Global {
            let bytes: u64 = ranges.iter().map(|range| range.end - range.start).sum();
            self.bytes_read += u64::from(access != Access::Write) * bytes;
            self.bytes_written += u64::from(access != Access::Read) * bytes;
        }
        ranges.sort_unstable_by_key(|range| range.start);
        let bytes = units(&ranges, 1).map(|run| run.end - run.start).sum();
        let (cost, least) = match space {
            Space::Global => {
                (units(&ranges, SECTOR).flatten().count() as u64, u64::div_ceil(bytes, SECTOR))
            }
            Space::Shared => passes(&ranges),
        };
        let sums = self.sums.entry(key).or_default();
        sums.iter_mut().zip([1, bytes, cost, least]).for_each(|(sum, amount)| *sum += amount);
    }

    pub fn finish(mut self, job: Job<'_>, memories: &[Memory<'_>]) -> Traffic {
        for ((key, _), (_, ranges)) in std::mem::take(&mut self.open) {
            self.count(key, ranges);
        }
        let mut lines = BTreeMap::new();
        for ((site, memory, space, access), [requests, bytes, cost, least_cost]) in self.sums {
            let (location, name) = (job.program.sites[site as usize].0, memories[memory].name());
            let line = lines
                .entry((location.file, location.line, access, space, name.clone()))
                .or_insert_with(|| {
                    let (requests, bytes, cost, least_cost) = Default::default();
                    LineTraffic {
                        location,
                        memory: name,
                        space,
                        access,
                        requests,
                        bytes,
                        cost,
                        least_cost,
                    }
                });
            line.location = line.location.min(location);
            line.requests += requests;
            line.bytes += bytes;
            line.cost += cost;
            line.least_cost += least_cost;
        }
        Traffic {
            kernel: job.launch.kernel.name().into(),
            bytes_read: self.bytes_read,
            bytes_written: self.bytes_written,
            flops: self.flops,
            integer_operations: self.integer_operations,
            failed_bounds_test: job.launch.kernel.has_bounds_test() && !is_in_bounds(job.launch),
            lines: lines.into_values().collect(),
        }
    }
}

/// Whether each invocation goes on through the same vector. A shader then makes one access of both.
fn continues(last: &[Range<u64>], next: &[Range<u64>]) -> bool {
    let joins = |(last, next): (&Range<u64>, &Range<u64>)| {
        last.end == next.start && last.start / VECTOR == (next.end - 1) / VECTOR
    };
    last.len() == next.len() && last.iter().zip(next).all(joins)
}

/// The numbers of the pieces of `size` bytes that sorted ranges touch, each once.
fn units(ranges: &[Range<u64>], size: u64) -> impl Iterator<Item = Range<u64>> {
    ranges.iter().scan(0, move |next: &mut u64, range| {
        let start = (range.start / size).max(*next);
        *next = range.end.div_ceil(size).max(start);
        Some(start..*next)
    })
}

/// The passes that a request to shared memory takes, and the fewest that so many words could.
fn passes(ranges: &[Range<u64>]) -> (u64, u64) {
    let mut words = [0; BANKS as usize];
    units(ranges, BANK_WIDTH).flatten().for_each(|word| words[(word % BANKS) as usize] += 1);
    (words.into_iter().max().unwrap_or(0), words.iter().sum::<u64>().div_ceil(BANKS))
}
