//! An implementation runs in a process of its own. So no two share threads, memory or caches, and a
//! crash or a hang costs only one case.
//!
//! It first writes a line that describes it, and then answers these requests. In place of any line,
//! it may write `error` and a reason.
//!
//! - `prepare BENCHMARK`, in JSON, and then the inputs as raw `f32`. It makes one run, and writes
//!   `ok LEN` and that many `f32`, or `no` if it has no way to.
//! - `time SECONDS`. It repeats the run for that long, and writes the seconds that one took.
//!
//! The library also answers these:
//!
//! - `hardware`. It writes a [`Hardware`] in JSON.
//! - `check BENCHMARK`. It checks each output of each variant, and writes `ok`.
//! - `variants`. It times them for the prepared benchmark, and writes the lines as a JSON array.

use std::env;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use kernel_benches::Result;
use kernel_benches::isolation::{Clock, Failure, Outcome};
use serde::{Deserialize, Serialize};

use crate::benchmark::Benchmark;
use crate::options::Side;

pub struct Implementation {
    pub name: &'static str,
    pub side: Side,
    pub command: Command,
    /// The instruction set that it is held to, as `KERNEL_SIMD` names it.
    pub simd: Option<String>,
    /// `None` until it is needed, and after a failure.
    process: Option<Process>,
}

/// What the library's device is.
#[derive(Serialize, Deserialize)]
pub struct Hardware {
    pub is_discrete: bool,
    /// Whether it is the CPU device or a software driver.
    pub is_cpu: bool,
    /// Its features and limits, as text.
    pub details: String,
}

struct Process {
    child: Child,
    pipes: Pipes,
}

struct Pipes {
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Implementation {
    pub fn new(name: &'static str, side: Side, command: Command) -> Self {
        Self { name, side, command, simd: None, process: None }
    }

    pub fn ours(side: Side, model: &Path, should_tune: bool) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args(["--serve", &side.to_string()]).arg(model);
        command.args(should_tune.then_some("--tune"));
        Ok(Self::new("kernels", side, command))
    }

    /// Sets what we, OpenBLAS, NumPy, PyTorch, oneDNN and MKL each read. Only AVX2 has a name in all.
    pub fn hold_to(&mut self, simd: Option<String>) {
        self.command.envs(simd.iter().map(|name| ("KERNEL_SIMD", name)));
        if simd.as_ref().is_some_and(|name| name.starts_with("avx2")) {
            self.command.envs([
                ("OPENBLAS_CORETYPE", "Haswell"),
                ("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR"),
                ("ATEN_CPU_CAPABILITY", "avx2"),
                ("ONEDNN_MAX_CPU_ISA", "AVX2"),
                ("MKL_ENABLE_INSTRUCTIONS", "AVX2"),
            ]);
        }
        self.simd = simd;
    }

    /// Starts a new process, and gives its description.
    pub fn start(&mut self, clock: &Clock) -> Outcome<String> {
        self.stop();
        clock.allowance()?;
        let started = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let program = self.command.get_program().display();
        let mut child = started
            .map_err(|error| Failure::Failed(format!("cannot start `{program}`: {error}")))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.expect("both were asked for");
        let pipes = Pipes { requests, replies: BufReader::new(replies) };
        self.process = Some(Process { child, pipes });
        self.talk(clock, Pipes::reply)
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// The first result, unless it has no way to run the benchmark.
    pub fn prepare(
        &mut self,
        clock: &Clock,
        benchmark: &Benchmark,
        inputs: &[Vec<f32>],
    ) -> Outcome<Option<Vec<f32>>> {
        self.talk(clock, |pipes| {
            writeln!(pipes.requests, "prepare {}", serde_json::to_string(benchmark)?)?;
            for input in inputs {
                pipes.requests.write_all(bytemuck::cast_slice(input))?;
            }
            match pipes.reply()?.strip_prefix("ok ") {
                Some(len) => read_values(&mut pipes.replies, len.parse()?).map(Some),
                None => Ok(None),
            }
        })
    }

    pub fn time(&mut self, clock: &Clock, seconds: f64) -> Outcome<f64> {
        self.talk(clock, |pipes| Ok(pipes.ask(&format!("time {seconds}"))?.parse()?))
    }

    pub fn hardware(&mut self, clock: &Clock) -> Outcome<Hardware> {
        self.talk(clock, |pipes| Ok(serde_json::from_str(&pipes.ask("hardware")?)?))
    }

    pub fn check(&mut self, clock: &Clock, benchmark: &Benchmark) -> Outcome<()> {
        self.talk(clock, |pipes| {
            pipes.ask(&format!("check {}", serde_json::to_string(benchmark)?)).map(drop)
        })
    }

    pub fn variants(&mut self, clock: &Clock) -> Outcome<Vec<String>> {
        self.talk(clock, |pipes| Ok(serde_json::from_str(&pipes.ask("variants")?)?))
    }

    /// The most memory that its process has held, where the system is Linux.
    pub fn peak_mebibytes(&self) -> Option<f64> {
        let id = self.process.as_ref()?.child.id();
        let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
    }

    /// After any failure the process is ended, since its device may be lost.
    fn talk<T>(&mut self, clock: &Clock, talk: impl FnOnce(&mut Pipes) -> Result<T>) -> Outcome<T> {
        let Some(Process { child, pipes }) = &mut self.process else {
            self.start(clock)?;
            return self.talk(clock, talk);
        };
        clock.watch(child, || talk(pipes)).inspect_err(|_| self.stop())
    }
}

impl Pipes {
    fn ask(&mut self, request: &str) -> Result<String> {
        writeln!(self.requests, "{request}")?;
        self.reply()
    }

    fn reply(&mut self) -> Result<String> {
        let line = (&mut self.replies).lines().next().ok_or("its process has ended")??;
        match line.strip_prefix("error ") {
            Some(reason) => Err(reason.into()),
            None => Ok(line),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn read_values(source: &mut impl Read, len: usize) -> Result<Vec<f32>> {
    let mut values = vec![0.0; len];
    source.read_exact(bytemuck::cast_slice_mut(&mut values))?;
    Ok(values)
}
