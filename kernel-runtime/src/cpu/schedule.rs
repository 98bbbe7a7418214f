//! Which threads run a launch's workgroups.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::helpers::with_helpers;
use crate::simd::{CpuCode, Job};

/// Less work than this is done before another thread has woken.
const WORTH_SHARING: Duration = Duration::from_micros(30);
/// About as much, in vector instructions.
const STEPS_WORTH_SHARING: u64 = 200_000;
/// About as much, in memory to read or write.
const BYTES_WORTH_SHARING: u64 = 256 << 10;

pub(super) fn run(code: CpuCode, job: &Job<'_>) {
    let total = job.group_total();
    let steps = code.steps.saturating_mul(total * job.subgroups_in_a_group());
    if total == 1 {
        code.run(job, 0..total);
    } else if steps >= STEPS_WORTH_SHARING {
        share(code, job, 0..total);
    } else if !code.has_loops {
        code.run(job, 0..total);
    } else if job.argument_bytes() >= BYTES_WORTH_SHARING {
        share(code, job, 0..total);
    } else {
        share_if_slow(code, job, total);
    }
}

/// For loops over little memory, whose cost only the clock can tell.
fn share_if_slow(code: CpuCode, job: &Job<'_>, total: u64) {
    let (start, mut done) = (Instant::now(), 0);
    while done < total {
        let end = total.min(4 * done + 1);
        code.run(job, done..end);
        done = end;
        let elapsed = start.elapsed();
        let rest = elapsed.mul_f64((total - done) as f64 / done as f64);
        // The first microseconds may be cache misses alone.
        if elapsed > WORTH_SHARING / 8 && rest > WORTH_SHARING {
            return share(code, job, done..total);
        }
    }
}

fn share(code: CpuCode, job: &Job<'_>, Range { start, end }: Range<u64>) {
    let threads = (rayon_core::current_num_threads() as u64).min(end - start);
    // Pieces shrink towards the end, so that the threads finish together.
    let least = (end - start).div_ceil(64 * threads);
    let piece_end = |first: u64| end.min(first + least.max((end - first) / (2 * threads)));
    let next = AtomicU64::new(start);
    let work = || {
        let claim = |first| (first < end).then(|| piece_end(first));
        while let Ok(first) = next.try_update(Ordering::Relaxed, Ordering::Relaxed, claim) {
            code.run(job, first..piece_end(first));
        }
    };
    with_helpers(threads - 1, &work);
}
