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
const BANKS: u64 = 32;
const BANK_WIDTH: u64 = 4;

#[derive(Default)]
pub struct Counter {
    pub flops: u64,
    pub integer_operations: u64,
    bytes_read: u64,
    bytes_written: u64,
    /// The bytes that each invocation of the current request uses.
    request: Vec<Range<u64>>,
    /// Requests, bytes, cost and least cost.
    sums: FastMap<(Site, usize, Space, Access), [u64; 4]>,
}

impl Counter {
    pub fn gather(&mut self, address: u64, bytes: u64) {
        self.request.push(address..address + bytes);
    }

    pub fn end_request(&mut self, site: Site, memory: usize, space: Option<Space>, access: Access) {
        if let Some(space) = space.filter(|_| !self.request.is_empty()) {
            if space == Space::Global {
                let bytes: u64 = self.request.iter().map(|range| range.end - range.start).sum();
                self.bytes_read += u64::from(access != Access::Write) * bytes;
                self.bytes_written += u64::from(access != Access::Read) * bytes;
            }
            self.request.sort_unstable_by_key(|range| range.start);
            let bytes = units(&self.request, 1).map(|run| run.end - run.start).sum();
            let (cost, least) = match space {
                Space::Global => (
                    units(&self.request, SECTOR).flatten().count() as u64,
                    u64::div_ceil(bytes, SECTOR),
                ),
                Space::Shared => passes(&self.request),
            };
            let sums = self.sums.entry((site, memory, space, access)).or_default();
            sums.iter_mut().zip([1, bytes, cost, least]).for_each(|(sum, amount)| *sum += amount);
        }
        self.request.clear();
    }

    pub fn finish(self, job: Job<'_>, memories: &[Memory<'_>]) -> Traffic {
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
