//! Starting the contenders, checking their results, and timing them in turn.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use kernel_benches::Result;

use crate::contender::Contender;
use crate::report::{Entry, Row, Table, Timing};
use crate::work::{self, Work};
use crate::{Arguments, Side, reference};

/// Thread pools spin for a while after their work, which would slow the next contender.
const REST: Duration = Duration::from_millis(150);
/// A shorter work is repeated for this many seconds.
const SHORTEST: f64 = 0.1;
const CHECKED_OUTPUTS: usize = 256;

struct Runner {
    side: Side,
    name: &'static str,
    command: Command,
    process: Contender,
}

pub fn run(arguments: &Arguments, sides: &[Side], works: &[Work]) -> Result<Vec<Table>> {
    let mut runners = Vec::new();
    for &side in sides {
        for (name, mut command) in commands(arguments, side)? {
            match Contender::start(&mut command)? {
                Some(process) => runners.push(Runner { side, name, command, process }),
                None => println!("skipped {name} on the {}: it did not start", side.name()),
            }
        }
    }
    let mut tables = Vec::from_iter(sides.iter().map(|&side| {
        let own = runners.iter().filter(|runner| runner.side == side);
        let entry = |Runner { name, process, .. }: &Runner| Entry::new(name, &process.description);
        Table { side, contenders: own.map(entry).collect(), rows: Vec::new() }
    }));
    for work in work::peaks(arguments.scale.into()).iter().chain(works) {
        println!("timing {}", work.title());
        let (timings, outputs) = time(&mut runners, work, arguments.rounds)?;
        let mut timings = timings.into_iter();
        for table in &mut tables {
            let own = timings.by_ref().take(table.contenders.len());
            table.rows.push(Row::new(work, outputs, own.collect()));
        }
    }
    if arguments.only.is_empty() {
        let entries = tables.iter_mut().flat_map(|table| &mut table.contenders);
        for (runner, entry) in runners.into_iter().zip(entries) {
            entry.first_product_seconds = Some(first_result(runner, &works[0])?);
        }
    }
    Ok(tables)
}

/// The library's comes first.
fn commands(arguments: &Arguments, side: Side) -> Result<Vec<(&'static str, Command)>> {
    let mut ours = Command::new(env::current_exe()?);
    ours.args(["--serve", side.name()]).args(arguments.tune.then_some("--tune"));
    let python = |name, part| {
        let mut command = Command::new(arguments.python.as_ref()?);
        // With these, OpenBLAS would not pick the kernels for this processor.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        // Else glibc may map new pages for each result, whose faults cost more than the work.
        command.env("MALLOC_MMAP_MAX_", "0").env("MALLOC_TRIM_THRESHOLD_", "4000000000");
        // The library has downloaded the model by the time that Python needs it.
        command.args(["-c", include_str!("peer.py"), part]).env("HF_HUB_OFFLINE", "1");
        Some((name, command))
    };
    let burn = arguments.burn.as_ref().map(|burn| ("Burn", Command::new(burn)));
    let peers = match side {
        Side::Gpu => [burn, python("PyTorch", "cuda")],
        Side::Cpu => [python("NumPy", "numpy"), python("PyTorch", "cpu")],
    };
    Ok([("kernels", ours)].into_iter().chain(peers.into_iter().flatten()).collect())
}

/// Each runner's timing, unless it cannot do the work, and the length of the result.
fn time(runners: &mut [Runner], work: &Work, rounds: u32) -> Result<(Vec<Option<Timing>>, usize)> {
    let (inputs, mut first, mut seconds) = (work.inputs(), None::<Vec<f32>>, Vec::new());
    for runner in &mut *runners {
        // A new process shows how much memory this work takes.
        if runner.name == "kernels" {
            runner.restart()?;
        }
        let checked = runner.process.prepare(work, &inputs).and_then(|result| {
            let Some(result) = result else { return Ok(None) };
            match (work.uses_model(), &first) {
                (false, _) => reference::check(work, &inputs, &result, CHECKED_OUTPUTS)?,
                (true, first) => {
                    reference::check_against(first.as_ref().unwrap_or(&result), &result)?
                }
            }
            first.get_or_insert(result);
            // A peer may tune itself in its first runs.
            runner.process.time(SHORTEST).map(|_| Some(Vec::new()))
        });
        seconds.push(checked.or_else(|error| {
            let message = format!("{} on the {}: {error}", runner.name, runner.side.name());
            if runner.name == "kernels" {
                return Err(message.into());
            }
            println!("  left out {message}");
            runner.restart().map(|()| None)
        })?);
    }
    for _ in 0..rounds {
        for (runner, times) in runners.iter_mut().zip(&mut seconds) {
            if let Some(times) = times {
                rest();
                times.push(runner.process.time(SHORTEST)?);
            }
        }
    }
    let timing = |(runner, times): (&Runner, Option<Vec<f64>>)| {
        let memory = runner.process.peak_mebibytes().filter(|_| runner.name == "kernels");
        Some(Timing::new(times?, memory))
    };
    Ok((runners.iter().zip(seconds).map(timing).collect(), first.map_or(0, |first| first.len())))
}

/// Keeps each core busy. After a sleep, a hypervisor may run several cores on one for a while.
fn rest() {
    let end = Instant::now() + REST;
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| while Instant::now() < end {});
        }
    });
}

/// From the start of a process to its first result, with the drivers' shader caches off.
fn first_result(mut runner: Runner, work: &Work) -> Result<f64> {
    runner.command.env("MESA_SHADER_CACHE_DISABLE", "true").env("__GL_SHADER_DISK_CACHE", "0");
    let (inputs, _old) = (work.inputs(), runner.process);
    let start = Instant::now();
    let mut process = Contender::start(&mut runner.command)?.ok_or("a process did not start")?;
    let result = process.prepare(work, &inputs)?.unwrap_or_default();
    let seconds = start.elapsed().as_secs_f64();
    reference::check(work, &inputs, &result, CHECKED_OUTPUTS).map(|()| seconds)
}

impl Runner {
    fn restart(&mut self) -> Result<()> {
        self.process = Contender::start(&mut self.command)?.ok_or("a process did not start")?;
        Ok(())
    }
}
