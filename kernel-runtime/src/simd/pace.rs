//! The choice between a kernel's two forms, which depends on its data and on the processor.
//!
//! Both give the same results. So now and then a few neighbouring workgroups of a launch run in each
//! form, and the clock decides. Trials grow rare while they confirm the choice.

use std::env;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Instant;

use crate::Error;

const VARIABLE: &str = "KERNEL_CPU_FORM";

/// The invocations that are timed together. Fewer would take no longer than reading the clock.
const SAMPLE: u64 = 1024;

/// The least and the most samples' worth of work between two trials. A trial loses the time of two.
const PAUSES: [u64; 2] = [8, 2048];

/// How the invocations of a workgroup run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// As the lanes of vectors.
    Lanes,
    /// One after another.
    Loop,
}

impl Form {
    /// The one that the environment asks for, if any.
    pub fn forced() -> Result<Option<Self>, Error> {
        let value = env::var_os(VARIABLE).unwrap_or_default();
        match &*value.to_string_lossy() {
            "" | "auto" => Ok(None),
            "lanes" => Ok(Some(Self::Lanes)),
            "loop" => Ok(Some(Self::Loop)),
            other => Err(Error::InvalidSetting {
                variable: VARIABLE,
                value: other.into(),
                expected: "`auto`, `lanes` or `loop`".into(),
            }),
        }
    }
}

/// What the trials of one kernel have shown. Threads may overwrite each other's updates, at no harm.
pub struct Pace {
    /// The nanoseconds that the loop has saved in the last few trials.
    lead: AtomicI64,
    /// In samples' worth of work.
    pause: AtomicU64,
    /// In workgroups.
    until_trial: AtomicU64,
}

impl Pace {
    /// The compiler's guess holds until the first trial.
    pub const fn new(loop_seems_faster: bool) -> Self {
        Self {
            lead: AtomicI64::new(loop_seems_faster as i64),
            pause: AtomicU64::new(PAUSES[0]),
            until_trial: AtomicU64::new(0),
        }
    }

    /// Has `run` take each of these workgroups once, in one form or the other.
    pub(super) fn run(
        &self,
        mut numbers: Range<u64>,
        invocations: u64,
        run: &dyn Fn(Form, Range<u64>),
    ) {
        let sample = SAMPLE.div_ceil(invocations);
        while !numbers.is_empty() {
            let (left, due) = (numbers.end - numbers.start, self.until_trial.load(Relaxed));
            if due == 0 && left >= 4 * sample {
                self.trial(numbers.start, sample, run);
                numbers.start += 4 * sample;
                continue;
            }
            let count = if due == 0 { left } else { left.min(due) };
            self.until_trial.store(due.saturating_sub(count), Relaxed);
            run(self.faster(), numbers.start..numbers.start + count);
            numbers.start += count;
        }
    }

    fn faster(&self) -> Form {
        if self.lead.load(Relaxed) > 0 { Form::Loop } else { Form::Lanes }
    }

    fn trial(&self, first: u64, sample: u64, run: &dyn Fn(Form, Range<u64>)) {
        // The lesser of two times leaves out an interruption, and code that was not yet in the cache.
        let mut least = [i64::MAX; 2];
        for (turn, form) in (0..).zip([Form::Lanes, Form::Loop, Form::Loop, Form::Lanes]) {
            let start = Instant::now();
            run(form, first + turn * sample..first + (turn + 1) * sample);
            least[form as usize] = least[form as usize].min(start.elapsed().as_nanos() as i64);
        }
        let (saved, lead) =
            (least[Form::Lanes as usize] - least[Form::Loop as usize], self.lead.load(Relaxed));
        self.lead.store(lead - lead / 4 + saved, Relaxed);
        let pause = self.pause.load(Relaxed);
        let pause = if (saved > 0) == (lead > 0) { 2 * pause } else { pause / 4 }
            .clamp(PAUSES[0], PAUSES[1]);
        self.pause.store(pause, Relaxed);
        self.until_trial.store(pause * sample, Relaxed);
    }
}
