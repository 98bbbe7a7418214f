//! The conformance checks and the benchmark, in one program. `docs/performance.md` has the method.

mod benchmark;
mod chart;
mod conformance;
mod implementation;
mod library;
mod llama_cpp;
mod model;
mod options;
mod peaks;
mod race;
mod reference;
mod report;
mod serve;
mod table;
mod tensors;

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use kernel_benches::Result;
use kernel_benches::isolation::Clock;

use implementation::Implementation;
use options::{Options, Side};
use report::Report;

/// The share of `--minutes` that the checks and the tests may take, if timings follow them.
const CHECKING_SHARE: f64 = 0.5;

fn main() -> ExitCode {
    run(&Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result<()> {
    if let [side, model] = &options.serve[..] {
        return serve::serve(&Side::named(side)?.open()?, model, options.tune);
    }
    if let Some(programs) = &options.llama_cpp {
        println!("\n{}", llama_cpp::compare(programs, &options.gguf, options.rounds)?);
        return Ok(());
    }
    let whole = options.minutes.map(|minutes| Duration::from_secs(60 * u64::from(minutes)));
    let timeout = Duration::from_secs(options.timeout.into());
    let share = if options.check { 1.0 } else { CHECKING_SHARE };
    let checking = Clock::new(whole.map(|whole| whole.mul_f64(share)), timeout);
    let timing = Clock::new(whole, timeout);

    let chosen = options.timed(1.0);
    if chosen.is_empty() {
        return Err(format!("no benchmark's name contains any of {:?}", options.only).into());
    }
    let mut report = Report::new(options.out.clone())?;
    let folder = tempfile::tempdir()?;
    if chosen.iter().any(benchmark::Benchmark::uses_model) {
        model::write(folder.path())?;
    }

    let mut opened = Vec::new();
    let sides =
        instruction_sets().into_iter().map(|simd| (Side::Cpu, simd)).chain([(Side::Gpu, None)]);
    for (side, simd) in sides.filter(|&(side, _)| Some(side) != options.without) {
        let mut ours = Implementation::ours(side, folder.path(), options.tune)?;
        ours.hold_to(simd);
        match ours.start(&checking).and_then(|line| Ok((line, ours.hardware(&checking)?))) {
            Ok((description, hardware)) => {
                report.add_device(side, &description, &hardware.details);
                opened.push((ours, hardware));
            }
            Err(error) if options.without.is_some() => {
                return Err(format!("the {side} did not open: {error}").into());
            }
            Err(error) => println!("skipped the {side}: {error}"),
        }
    }
    for (table, (ours, _)) in opened.iter_mut().enumerate().filter(|_| options.only.is_empty()) {
        conformance::check(options, ours, &checking, |case| report.add_case(table, case))?;
    }
    for (table, ours) in opened.into_iter().enumerate().filter(|_| !options.check) {
        race::run(options, ours, folder.path(), &timing, (&mut report, table))?;
    }
    println!("\n{report}");
    match report.failures() {
        0 => Ok(()),
        count => Err(format!("{count} cases failed").into()),
    }
}

/// Those to time on the CPU: the one that `KERNEL_SIMD` names, or else the best and any lesser one
/// that many machines have.
fn instruction_sets() -> Vec<Option<String>> {
    match (env::var("KERNEL_SIMD"), Side::Cpu.open()) {
        (Ok(name), _) => vec![Some(name)],
        (_, Ok(best)) if best.info().backend == "avx512" => vec![None, Some("avx2".into())],
        _ => vec![None],
    }
}
