//! Checking the results of one device's implementations, and timing them in turn.

use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use kernel_benches::Result;
use kernel_benches::isolation::{Clock, Failure, Outcome};

use crate::benchmark::{self, Benchmark, Operation};
use crate::implementation::{Hardware, Implementation};
use crate::options::{Options, Side};
use crate::reference;
use crate::report::{Case, Report};
use crate::table::{Entry, Row, Timing};

/// Thread pools spin for a while after their work, which would slow the next implementation. LLVM's OpenMP,
/// which some builds of PyTorch use, spins for 200 ms.
const REST: Duration = Duration::from_millis(250);
/// A shorter run is repeated for this many seconds.
const SHORTEST: f64 = 0.1;
const CHECKED_OUTPUTS: usize = 256;
/// A GPU finishes most runs in less time than it takes to wait for one.
const QUEUED_ON_A_GPU: u32 = 32;
/// Smaller tensors would lie in a discrete GPU's cache, and would not fill it.
const DISCRETE_SCALE: u32 = 8;

struct Race<'a> {
    options: &'a Options,
    clock: &'a Clock,
    /// The library's comes first.
    all: Vec<Implementation>,
    uses_cpu: bool,
}

pub fn run(
    options: &Options,
    (ours, hardware): (Implementation, Hardware),
    model: &Path,
    clock: &Clock,
    (report, table): (&mut Report, usize),
) -> Result<()> {
    let (side, uses_cpu) = (ours.side, hardware.is_cpu);
    let mut race = Race { options, clock, all: vec![ours], uses_cpu };
    for mut peer in peers(options, side, model) {
        peer.hold_to(race.all[0].simd.clone());
        match peer.start(clock) {
            Ok(description) => {
                report.table(table).implementations.push(Entry::new(peer.name, &description));
                race.all.push(peer);
            }
            Err(error) => {
                report.add_note(table, format!("{} did not start: {error}", peer.name))?
            }
        }
    }

    let usual_scale = if hardware.is_discrete { DISCRETE_SCALE } else { 1 };
    let scale = options.scale.unwrap_or(usual_scale).into();
    let chosen = options.timed(scale);
    for mut benchmark in benchmark::peaks(scale).into_iter().chain(chosen.iter().cloned()) {
        if !uses_cpu && !benchmark.uses_model() && benchmark.operation != Operation::Launches {
            benchmark.queued = QUEUED_ON_A_GPU;
        }
        println!("timing {}", benchmark.title());
        let (row, outcomes) = race.time(&benchmark);
        report.table(table).rows.push(row);
        let mut outcomes = race.all.iter().zip(outcomes);
        let outcome = outcomes.next().map_or(Ok(()), |(_, outcome)| outcome).map(|()| None);
        report
            .add_case(table, Case { group: "timings".into(), name: benchmark.title(), outcome })?;
        for (peer, outcome) in outcomes {
            if let Err(Failure::Failed(error)) = outcome {
                report.add_note(
                    table,
                    format!("{} failed {}: {error}", peer.name, benchmark.title()),
                )?;
            }
        }
    }
    for (index, each) in
        race.all.iter_mut().enumerate().filter(|_| options.only.is_empty() && !options.tensors)
    {
        let seconds = first_result(each, clock, &chosen[0]).ok();
        report.table(table).implementations[index].first_product_seconds = seconds;
    }
    report.save()
}

fn peers(options: &Options, side: Side, model: &Path) -> impl Iterator<Item = Implementation> {
    let python = |name, part| {
        let mut command = Command::new(options.python.as_ref()?);
        // With these, OpenBLAS would not pick the kernels for this processor.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        // Else glibc may map new pages for each result, whose faults cost more than the work.
        command.env("MALLOC_MMAP_MAX_", "0").env("MALLOC_TRIM_THRESHOLD_", "4000000000");
        command.args(["-c", include_str!("peer.py"), part]).arg(model).env("HF_HUB_OFFLINE", "1");
        Some(Implementation::new(name, side, command))
    };
    let burn =
        options.burn.as_ref().map(|burn| Implementation::new("Burn", side, Command::new(burn)));
    let peers = match side {
        Side::Gpu => [burn, python("PyTorch", "cuda")],
        Side::Cpu => [python("NumPy", "numpy"), python("PyTorch", "cpu")],
    };
    peers.into_iter().flatten()
}

impl Race<'_> {
    /// The row, and whether each implementation got through.
    fn time(&mut self, benchmark: &Benchmark) -> (Row, Vec<Outcome<()>>) {
        let (clock, mut first) = (self.clock, None::<Vec<f32>>);
        let inputs = clock.allowance().map(|_| benchmark.inputs()).unwrap_or_default();
        // A new process shows how much memory this benchmark takes.
        self.all[0].stop();
        // For each implementation, the seconds of each round, unless it has no way to run.
        let mut seconds = Vec::from_iter(self.all.iter_mut().map(|each| {
            let Some(result) = each.prepare(clock, benchmark, &inputs)? else { return Ok(None) };
            match benchmark.has_reference() {
                true => reference::check(benchmark, &inputs, &result, CHECKED_OUTPUTS),
                false => reference::compare(benchmark, first.as_ref().unwrap_or(&result), &result),
            }?;
            first.get_or_insert(result);
            // A peer may tune itself in its first runs.
            each.time(clock, SHORTEST).map(|_| Some(Vec::new()))
        }));
        for _ in 0..self.options.rounds {
            for (each, outcome) in self.all.iter_mut().zip(&mut seconds) {
                let Ok(Some(times)) = outcome else { continue };
                if self.uses_cpu {
                    rest();
                }
                match each.time(clock, SHORTEST) {
                    Ok(time) => times.push(time),
                    Err(failure) => *outcome = Err(failure),
                }
            }
        }

        let timings = seconds.iter().map(|times| times.clone().ok().flatten().map(Timing::new));
        let mut row = Row::new(benchmark, first.map_or(0, |first| first.len()), timings.collect());
        let mut outcomes = Vec::from_iter(seconds.into_iter().map(|times| times.map(drop)));
        row.peak_mebibytes = self.all[0].peak_mebibytes().map(f64::round);
        if self.options.variants && outcomes[0].is_ok() {
            outcomes[0] = self.all[0].variants(clock).map(|lines| row.variants = lines);
        }
        (row, outcomes)
    }
}

/// Keeps each core busy. After a sleep, a hypervisor may run several cores on one for a while.
pub fn rest() {
    let end = Instant::now() + REST;
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| while Instant::now() < end {});
        }
    });
}

/// From the start of a process to its first result, with the drivers' shader caches off.
fn first_result(each: &mut Implementation, clock: &Clock, benchmark: &Benchmark) -> Outcome<f64> {
    each.command.env("MESA_SHADER_CACHE_DISABLE", "true").env("__GL_SHADER_DISK_CACHE", "0");
    each.stop();
    let (inputs, start) = (benchmark.inputs(), Instant::now());
    let result = each.prepare(clock, benchmark, &inputs)?.unwrap_or_default();
    let seconds = start.elapsed().as_secs_f64();
    Ok(reference::check(benchmark, &inputs, &result, CHECKED_OUTPUTS).map(|()| seconds)?)
}
