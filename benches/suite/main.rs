//! The conformance checks and the benchmark, in one program. `docs/performance.md` has the method.

mod chart;
mod conformance;
mod contender;
mod library;
mod peaks;
mod race;
mod reference;
mod report;
mod work;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use kernel_benches::Result;
use kernels::Device;

/// Checks the library on this machine's GPU and CPU, and then times it beside its peers.
#[derive(Parser)]
struct Arguments {
    /// Time only the works whose names contain one of these, and skip the checks
    only: Vec<String>,
    /// Run only the conformance checks
    #[arg(long, conflicts_with = "only")]
    check: bool,
    /// Leave out one of the two devices, and its peers
    #[arg(long, value_name = "DEVICE")]
    without: Option<Side>,
    /// Leave out the model, which downloads 269 MB once
    #[arg(long)]
    no_model: bool,
    /// Let the library time its variants first
    #[arg(long)]
    tune: bool,
    /// So many times the work. 64 gives products of 4096³
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=64))]
    scale: u32,
    /// How often the contenders take turns
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..=1000))]
    rounds: u32,
    /// A Python that has NumPy, and perhaps PyTorch, transformers and peft
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    /// The program that `benches/burn` builds
    #[arg(long, value_name = "PROGRAM")]
    burn: Option<PathBuf>,
    /// Write `benchmark.json` and `benchmark.svg` there
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Be a contender
    #[arg(long, hide = true)]
    serve: Option<Side>,
}

/// One of the library's devices, with the peers that run on the same hardware.
#[derive(Clone, Copy, PartialEq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Gpu,
    Cpu,
}

impl Side {
    fn open(self) -> Result<Device> {
        Ok(if self == Self::Gpu { Device::gpu() } else { Device::cpu() }?)
    }

    fn name(self) -> &'static str {
        if self == Self::Gpu { "gpu" } else { "cpu" }
    }
}

fn main() -> ExitCode {
    run(&Arguments::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(arguments: &Arguments) -> Result<()> {
    if let Some(side) = arguments.serve {
        return contender::serve(&side.open()?, arguments.tune);
    }
    let is_named = |name: &str| arguments.only.iter().any(|part| name.contains(part));
    let mut works = work::all(arguments.scale.into());
    works.retain(|work| arguments.only.is_empty() || is_named(&work.name));
    works.retain(|work| !(arguments.no_model && work.uses_model()));
    if works.is_empty() {
        return Err(format!("no work's name contains any of {:?}", arguments.only).into());
    }
    let in_folder = |error| format!("cannot write to the folder of `--out`: {error}");
    arguments.out.iter().try_for_each(fs::create_dir_all).map_err(in_folder)?;

    let mut sides = Vec::new();
    for side in [Side::Cpu, Side::Gpu].into_iter().filter(|&side| Some(side) != arguments.without) {
        match side.open() {
            Ok(device) if arguments.only.is_empty() => conformance::check(&device)?,
            Ok(_) => {}
            Err(error) if arguments.without.is_some() => return Err(error),
            Err(error) => {
                println!("skipped the {}: {error}", side.name());
                continue;
            }
        }
        sides.push(side);
    }
    if arguments.check {
        return Ok(());
    }

    let tables = race::run(arguments, &sides, &works)?;
    tables.iter().for_each(|table| println!("\n{table}"));
    if let Some(folder) = &arguments.out {
        let json = serde_json::to_string(&tables)?.replace("{\"work\"", "\n{\"work\"");
        fs::write(folder.join("benchmark.json"), json + "\n").map_err(in_folder)?;
        fs::write(folder.join("benchmark.svg"), chart::draw(&tables)).map_err(in_folder)?;
    }
    Ok(())
}
