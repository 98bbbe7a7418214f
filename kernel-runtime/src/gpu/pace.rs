//! Bounding the time of a submission. Windows resets a GPU that one holds for two seconds, and Metal
//! aborts a long one.
//!
//! The invocations in a batch bound the work of kernels without loops. For the others, only a
//! measurement tells. A dispatch takes no longer than the wait for its batch, divided by the number
//! of its like there. That bound is loose, but it is tight enough: short batches stay whole, and a
//! long one is cut into submissions that are still long beside the cost of each.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use web_time::Instant;

use crate::backend::{Launch, lock};
use crate::pool::FastMap;

/// An eighth of Windows's limit, because the dispatches of one class differ.
const BUDGET: Duration = Duration::from_millis(250);

/// Far more than a model needs. Beyond it, all are measured again.
const MAX_CLASSES: usize = 1 << 14;

/// Dispatches that take about the same time: those of one shader whose grid, buffer lengths and
/// parameters lie between the same powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Class(u64);

impl Class {
    pub fn of_shader(wgsl: &str) -> Self {
        Self(foldhash::fast::FixedState::default().hash_one(wgsl))
    }

    #[inline]
    pub fn narrow(self, groups: u64, launch: &Launch<'_>) -> Self {
        let mut class = self.with_size(groups);
        for span in &*launch.buffers {
            class = class.with_size(span.bytes);
        }
        for &word in &*launch.parameters {
            class = class.with_size(word.into());
        }
        class
    }

    /// A step of FNV-1a.
    #[inline]
    fn with_size(self, size: u64) -> Self {
        Self((self.0 ^ u64::from(size.leading_zeros())).wrapping_mul(0x100_0000_01b3))
    }
}

/// The most that a dispatch of each class took, when it last ran.
#[derive(Clone, Default)]
pub(super) struct Times(Arc<Mutex<FastMap<Class, Duration>>>);

impl Times {
    fn note(&self, counts: FastMap<Class, u32>, elapsed: Duration) {
        let mut times = lock(&self.0);
        if times.len() >= MAX_CLASSES {
            times.clear();
        }
        times.extend(counts.into_iter().map(|(class, count)| (class, elapsed / count)));
    }

    /// Notes the time from `start` until all that is submitted has run.
    fn measure(&self, queue: &wgpu::Queue, counts: FastMap<Class, u32>, start: Instant) {
        let times = self.clone();
        queue.on_submitted_work_done(move || times.note(counts, start.elapsed()));
    }
}

/// Decides where one batch is cut into submissions.
pub(super) struct Pace<'a> {
    times: &'a Times,
    start: Instant,
    /// Of the whole batch.
    counts: FastMap<Class, u32>,
    /// Of the submission that is being encoded.
    spent: Duration,
    /// A class in that submission that has never been measured. It takes the whole budget.
    unknown: Option<Class>,
}

impl<'a> Pace<'a> {
    pub fn new(times: &'a Times) -> Self {
        let (counts, spent, unknown) = Default::default();
        Self { times, start: Instant::now(), counts, spent, unknown }
    }

    /// Adds dispatches to the submission while they fit, and tells how many did. One always fits in
    /// an empty submission.
    pub fn admit(&mut self, dispatches: impl Iterator<Item = Option<Class>>) -> usize {
        let times = lock(&self.times.0);
        let fits = |class: &Option<Class>| {
            let Some(class) = *class else { return true };
            let time = times.get(&class).copied();
            let spent = self.spent + time.unwrap_or(BUDGET);
            if spent > BUDGET && !self.spent.is_zero() {
                return false;
            }
            self.spent = spent;
            self.unknown = self.unknown.or(time.is_none().then_some(class));
            *self.counts.entry(class).or_default() += 1;
            true
        };
        dispatches.take_while(fits).count()
    }

    /// After each submission but the last. A new class need not wait for the batch's end to be known.
    pub fn cut(&mut self, queue: &wgpu::Queue) {
        self.spent = Duration::ZERO;
        if let Some(class) = self.unknown.take() {
            let counts = FastMap::from_iter([(class, self.counts[&class])]);
            self.times.measure(queue, counts, self.start);
        }
    }

    /// After the last.
    pub fn finish(self, queue: &wgpu::Queue) {
        if !self.counts.is_empty() {
            self.times.measure(queue, self.counts, self.start);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIGHT: Option<Class> = Some(Class(1));
    const HEAVY: Option<Class> = Some(Class(2));

    /// Plays a batch that takes so long, and returns the lengths of its submissions.
    fn run(times: &Times, mut batch: &[Option<Class>], milliseconds: u64) -> Vec<usize> {
        let (mut pace, mut lengths) = (Pace::new(times), Vec::new());
        while !batch.is_empty() {
            let length = pace.admit(batch.iter().copied());
            (batch, pace.spent) = (&batch[length..], Duration::ZERO);
            lengths.push(length);
        }
        times.note(pace.counts, Duration::from_millis(milliseconds));
        lengths
    }

    #[test]
    fn a_new_class_shares_a_submission_only_with_kernels_without_loops() {
        let batch = [None, HEAVY, None, HEAVY, LIGHT, None];
        assert_eq!(run(&Times::default(), &batch, 1), [3, 1, 2]);
    }

    #[test]
    fn short_dispatches_stay_together_and_long_ones_are_cut_to_the_budget() {
        let times = Times::default();
        run(&times, &[LIGHT; 100], 1);
        run(&times, &[HEAVY; 4], 400);
        assert_eq!(run(&times, &[LIGHT; 1600], 16), [1600]);
        assert_eq!(run(&times, &[HEAVY; 5], 500), [2, 2, 1]);
        // They have become slower than a whole submission may be.
        run(&times, &[HEAVY], 900);
        assert_eq!(run(&times, &[LIGHT, HEAVY, HEAVY, LIGHT], 1800), [1; 4]);
    }

    #[test]
    fn a_long_dispatch_does_not_hide_among_short_ones() {
        let times = Times::default();
        run(&times, &[&[LIGHT; 1599][..], &[HEAVY]].concat(), 200);
        assert_eq!(run(&times, &[HEAVY; 3], 600), [1; 3]);
    }

    #[test]
    fn a_class_ends_where_a_size_doubles() {
        let shader = Class::of_shader("fn main() { for(;;) {} }");
        assert_ne!(Class::of_shader("fn main() { loop {} }"), shader);
        let with_sizes = |sizes: [u64; 2]| sizes.into_iter().fold(shader, Class::with_size);
        assert_eq!(with_sizes([64, 5]), with_sizes([127, 4]));
        assert_ne!(with_sizes([64, 5]), with_sizes([128, 5]));
        assert_ne!(with_sizes([64, 5]), with_sizes([5, 64]));
    }
}
