//! The command line.

use std::fmt;
use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};
use kernel_benches::Result;
use kernels::Device;

use crate::benchmark::Benchmark;

/// Checks the library on this machine's GPU and CPU, and then times it beside its peers.
#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Options {
    /// Time only the benchmarks whose names contain one of these, and skip the checks
    pub only: Vec<String>,
    /// Run only the conformance checks
    #[arg(long, conflicts_with = "only")]
    pub check: bool,
    /// Among the checks, run each test of this test program on the GPU. It may be given several times
    #[arg(long, value_name = "PROGRAM", conflicts_with = "only")]
    pub tests: Vec<PathBuf>,
    /// Leave out the tests whose names contain this. It may be given several times
    #[arg(long, value_name = "PART", requires = "tests")]
    pub skip: Vec<String>,
    /// Leave out one of the two devices, and its peers
    #[arg(long, value_name = "DEVICE")]
    pub without: Option<Side>,
    /// Leave out the model, whose random weights take 269 MB of temporary files
    #[arg(long)]
    pub no_model: bool,

    /// Times the general tensor operations, such as sorts and convolutions, and not those of a transformer
    #[arg(long)]
    pub tensors: bool,
    /// Let the library time its variants first, and use the fastest
    #[arg(long)]
    pub tune: bool,
    /// Also report the time of each variant that the library could have used
    #[arg(long, conflicts_with = "tune")]
    pub variants: bool,
    /// So many times the work. 64 gives products of 4096³ [default: 8 on a discrete GPU, else 1]
    #[arg(long, value_parser = value_parser!(u32).range(1..=64))]
    pub scale: Option<u32>,
    /// How often the implementations take turns
    #[arg(long, default_value_t = 7, value_parser = value_parser!(u32).range(1..=1000))]
    pub rounds: u32,
    /// The seconds after which one step counts as hung
    #[arg(long, default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// Stop after so many minutes, and report what has not run
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    pub minutes: Option<u32>,
    /// A Python that has NumPy, and perhaps PyTorch, transformers and peft
    #[arg(long, value_name = "PROGRAM")]
    pub python: Option<PathBuf>,
    /// The program that `benches/burn` builds
    #[arg(long, value_name = "PROGRAM")]
    pub burn: Option<PathBuf>,
    /// Instead of all else, time the `--gguf` files beside the `llama-bench` and `llama-perplexity` in this folder
    #[arg(long, value_name = "FOLDER", requires = "gguf", conflicts_with_all = ["only", "check", "out"])]
    pub llama_cpp: Option<PathBuf>,
    /// A Llama for that. It may be given several times
    #[arg(long, value_name = "FILE", requires = "llama_cpp")]
    pub gguf: Vec<String>,
    /// Keep `report.md`, `benchmark.json` and `benchmark.svg` there, up to date after each case
    #[arg(long, value_name = "FOLDER")]
    pub out: Option<PathBuf>,
    /// Be an implementation, on this device and with the model in this folder
    #[arg(long, hide = true, num_args = 2)]
    pub serve: Vec<String>,
}

impl Options {
    /// Those of `all` that were asked for.
    /// The benchmarks to time, with `scale` times their usual work.
    pub fn timed(&self, scale: f64) -> Vec<Benchmark> {
        self.choose(if self.tensors {
            crate::tensors::all(8 * scale as usize)
        } else {
            crate::benchmark::all(scale)
        })
    }

    pub fn choose(&self, mut all: Vec<Benchmark>) -> Vec<Benchmark> {
        let is_named = |name: &str| self.only.iter().any(|part| name.contains(part));
        all.retain(|benchmark| self.only.is_empty() || is_named(&benchmark.name));
        all.retain(|benchmark| !(self.no_model && benchmark.uses_model()));
        all
    }
}

/// One of the library's devices, with the peers that run on the same hardware.
#[derive(Clone, Copy, PartialEq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Gpu,
    Cpu,
}

impl Side {
    pub fn named(name: &str) -> Result<Self> {
        Ok(Self::from_str(name, false)?)
    }

    pub fn open(self) -> Result<Device> {
        Ok(if self == Self::Gpu { Device::gpu() } else { Device::cpu() }?)
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Gpu { "gpu" } else { "cpu" })
    }
}
