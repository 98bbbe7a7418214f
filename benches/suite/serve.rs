//! The library's own process. `implementation.rs` has the protocol.

use std::io::{self, BufRead, StdinLock, Write};
use std::time::Instant;

use kernel_benches::Result;
use kernels::Device;
use kernels::runtime::DeviceKind;

use crate::benchmark::Benchmark;
use crate::implementation::{Hardware, read_values};
use crate::library::{self, Job};
use crate::reference;

struct Server<'a> {
    device: &'a Device,
    model: &'a str,
    should_tune: bool,
    requests: StdinLock<'static>,
    /// The prepared benchmark, and how many of its runs to queue.
    job: Option<(Job, u32)>,
}

pub fn serve(device: &Device, model: &str, should_tune: bool) -> Result<()> {
    let mut server = Server { device, model, should_tune, requests: io::stdin().lock(), job: None };
    let mut replies = io::stdout().lock();
    writeln!(replies, "{}", device.info())?;
    while let Some(request) = (&mut server.requests).lines().next() {
        let failed = |error| (format!("error {error}").replace('\n', " "), Vec::new());
        let (line, values) = server.answer(&request?).unwrap_or_else(failed);
        writeln!(replies, "{line}")?;
        replies.write_all(bytemuck::cast_slice(&values))?;
        replies.flush()?;
    }
    Ok(())
}

impl Server<'_> {
    fn answer(&mut self, request: &str) -> Result<(String, Vec<f32>)> {
        let line = match (request.split_once(' ').unwrap_or((request, "")), &mut self.job) {
            (("prepare", benchmark), _) => {
                let result = self.prepare(&serde_json::from_str(benchmark)?)?;
                return Ok((format!("ok {}", result.len()), result));
            }
            (("hardware", _), _) => {
                let info = self.device.info();
                serde_json::to_string(&Hardware {
                    is_discrete: info.kind == DeviceKind::Discrete,
                    is_cpu: matches!(info.kind, DeviceKind::Cpu | DeviceKind::Software),
                    details: format!("{info:#}"),
                })?
            }
            (("check", benchmark), _) => {
                self.check(&serde_json::from_str(benchmark)?).map(|()| "ok".into())?
            }
            (("time", seconds), Some((job, queued))) => {
                let (start, seconds, mut count) = (Instant::now(), seconds.parse()?, 0);
                while count == 0 || start.elapsed().as_secs_f64() < seconds {
                    (0..*queued).try_for_each(|_| job().map(drop))?;
                    self.device.sync()?;
                    count += *queued;
                }
                (start.elapsed().as_secs_f64() / f64::from(count)).to_string()
            }
            (("variants", _), Some((job, _))) => {
                let (tuned, result) = self.device.tune(|| Ok(job()))?;
                result?;
                serde_json::to_string(&Vec::from_iter(tuned.iter().map(ToString::to_string)))?
            }
            _ => return Err(format!("`{request}` is unknown, or must follow `prepare`").into()),
        };
        Ok((line, Vec::new()))
    }

    fn prepare(&mut self, benchmark: &Benchmark) -> Result<Vec<f32>> {
        let read = |input| read_values(&mut self.requests, benchmark.len(input));
        let inputs = (0..benchmark.shapes.len()).map(read).collect::<Result<Vec<_>>>()?;
        let job = library::prepare(self.device, benchmark, &inputs, self.model)?;
        let (job, _) = self.job.insert((job, benchmark.queued));
        if self.should_tune { self.device.tune(|| Ok(job()))?.1 } else { job() }?.to_vec()
    }

    fn check(&self, benchmark: &Benchmark) -> Result<()> {
        let (inputs, mut checked) = (benchmark.inputs(), Vec::new());
        let run = |device| library::prepare(device, benchmark, &inputs, self.model)?()?.to_vec();
        if !benchmark.has_reference() {
            return reference::compare(benchmark, &run(&Device::cpu()?)?, &run(self.device)?);
        }
        let mut job = library::prepare(self.device, benchmark, &inputs, self.model)?;
        let (tuned, usual) = self.device.tune(|| Ok(job()))?;
        reference::check(benchmark, &inputs, &usual?.to_vec()?, usize::MAX)?;
        for (candidate, _) in tuned.iter().flat_map(|choice| &choice.times) {
            // A recycled buffer would hold the last candidate's results.
            self.device.trim();
            let result = self.device.with_candidate(candidate, || Ok(run(self.device)))?.1?;
            if !checked.contains(&result) {
                reference::check(benchmark, &inputs, &result, usize::MAX)
                    .map_err(|error| format!("with candidate {candidate}, {error}"))?;
                checked.push(result);
            }
        }
        Ok(())
    }
}
