//! A contender is a process, so that no two share threads, memory or caches.
//!
//! It first writes a line that describes it, or ends if it cannot run here. It then answers lines:
//!
//! - `prepare WORK`, with the work in JSON and then its inputs as raw `f32`. It runs the work once,
//!   and writes `ok LEN` and that many `f32`, or `no` and the reason.
//! - `time SECONDS`. It repeats the work for that long, and writes the seconds that one took.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use kernel_benches::Result;
use kernels::Device;

use crate::library::{self, Job};
use crate::work::Work;

pub struct Contender {
    pub description: String,
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Contender {
    /// `None` if it cannot run on this machine.
    pub fn start(command: &mut Command) -> Result<Option<Self>> {
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let program = command.get_program().display();
        let mut child = started.map_err(|error| format!("cannot start `{program}`: {error}"))?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
        let replies = BufReader::new(replies);
        let mut contender = Self { description: String::new(), child, requests, replies };
        Ok(contender.reply().ok().map(|description| {
            contender.description = description;
            contender
        }))
    }

    /// The first result, unless it has no way to do the work.
    pub fn prepare(&mut self, work: &Work, inputs: &[Vec<f32>]) -> Result<Option<Vec<f32>>> {
        writeln!(self.requests, "prepare {}", serde_json::to_string(work)?)?;
        inputs.iter().try_for_each(|input| self.requests.write_all(bytemuck::cast_slice(input)))?;
        match self.reply()?.split_once(' ') {
            Some(("ok", len)) => Ok(Some(read_values(&mut self.replies, len.parse()?)?)),
            Some((_, reason)) => Err(reason.into()),
            None => Ok(None),
        }
    }

    pub fn time(&mut self, seconds: f64) -> Result<f64> {
        writeln!(self.requests, "time {seconds}")?;
        Ok(self.reply()?.parse()?)
    }

    /// The most memory that it has held, where the system is Linux.
    pub fn peak_mebibytes(&self) -> Option<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
    }

    fn reply(&mut self) -> Result<String> {
        Ok((&mut self.replies).lines().next().ok_or("its process has ended")??)
    }
}

impl Drop for Contender {
    fn drop(&mut self) {
        // It may have ended already.
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Plays the library's part on `device`.
pub fn serve(device: &Device, should_tune: bool) -> Result<()> {
    let (mut requests, mut replies) = (io::stdin().lock(), io::stdout().lock());
    writeln!(replies, "{}", device.info())?;
    let mut job: Option<Job> = None;
    while let Some(request) = (&mut requests).lines().next() {
        match (request?.split_once(' '), &mut job) {
            (Some(("prepare", work)), _) => {
                job = None;
                device.trim();
                let work: Work = serde_json::from_str(work)?;
                let inputs =
                    (0..work.shapes.len()).map(|i| read_values(&mut requests, work.len(i)));
                let inputs = inputs.collect::<Result<Vec<_>>>()?;
                let job = job.insert(library::prepare(device, &work, &inputs)?);
                let result = if should_tune { device.tune(|| Ok(job()))?.1 } else { job() };
                let result = result?.to_vec()?;
                writeln!(replies, "ok {}", result.len())?;
                replies.write_all(bytemuck::cast_slice(&result))?;
            }
            (Some(("time", seconds)), Some(job)) => {
                let (start, seconds, mut count) = (Instant::now(), seconds.parse()?, 0.0);
                while count == 0.0 || start.elapsed().as_secs_f64() < seconds {
                    job()?;
                    device.sync()?;
                    count += 1.0;
                }
                writeln!(replies, "{}", start.elapsed().as_secs_f64() / count)?;
            }
            _ => return Err("a request must be `prepare`, or after that `time`".into()),
        }
        replies.flush()?;
    }
    Ok(())
}

fn read_values(source: &mut impl Read, len: usize) -> Result<Vec<f32>> {
    let mut values = vec![0.0; len];
    source.read_exact(bytemuck::cast_slice_mut(&mut values))?;
    Ok(values)
}
