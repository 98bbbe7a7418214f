//! Whole models from GGUF files on the CPU device, beside llama.cpp's own programs on the same files.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs, thread};

use kernel_benches::Result;
use kernels::{Device, Precision, Quantization};
use llama::{Config, Model, Quantize, Sampler, Source, Tokenizer, Weights};

use crate::race::rest;

const PROMPT: usize = 510;
/// The tokens that are decoded after the prompt.
const DECODED: usize = 64;
/// `llama-perplexity` cuts its text into windows of so many tokens, and scores the second half of each.
const WINDOW: usize = 512;
/// It tells whether a file is quantised.
const MATRIX: &str = "model.layers.0.self_attn.o_proj.weight";
const TEXT: &str = include_str!("../../LICENSE-APACHE");

/// Gives the table. `programs` holds `llama-bench` and `llama-perplexity`.
pub fn compare(programs: &Path, files: &[String], rounds: u32) -> Result<String> {
    let threads = match env::var("RAYON_NUM_THREADS") {
        Ok(count) => count,
        Err(_) => thread::available_parallelism()?.to_string(),
    };
    let device = Device::cpu()?;
    let mut table =
        format!("{}, with {threads} threads. Speeds are tokens a second.\n\n", device.info());
    table += "| file | prefill | llama.cpp | ratio | decoding | llama.cpp | ratio | perplexity | llama.cpp |\n";
    table += &format!("|{}\n", " --- |".repeat(9));
    for file in files {
        let (source, peer) = (Source::find(file)?, Peer { programs, file, threads: &threads });
        let (ids, weights) = (Tokenizer::load(&source)?.encode(TEXT)?, Weights::open(&source)?);
        let starts_with_bos = !Tokenizer::load(&source)?.encode("")?.is_empty();
        let name = Path::new(file).file_name().unwrap_or_default().display();
        let has_floats =
            weights.shape(MATRIX).is_some_and(|shape| weights.read(MATRIX, shape).is_ok());
        let integers =
            [Quantization::Int8, Quantization::Int4].map(Some).into_iter().filter(|_| has_floats);
        // Each is loaded as `generate` loads it.
        for decoder in [None].into_iter().chain(integers) {
            let (tables, precision) = (decoder.and(Some(Quantization::Int8)), Precision::Medium);
            let model = Model::load_as(
                &device,
                Config::load(&source)?,
                &weights,
                Quantize { decoder, tables, precision },
            )?;
            let title =
                decoder.map_or(name.to_string(), |bits| format!("{name}, quantised to `{bits:?}`"));
            println!("timing {title}");
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            speeds(&model, &ids)?;
            for _ in 0..rounds {
                rest();
                ours.push(speeds(&model, &ids)?);
                theirs.extend(decoder.is_none().then(|| peer.speeds()).transpose()?);
            }
            write!(table, "| {title} |")?;
            for stage in 0..2 {
                match [&ours, &theirs]
                    .map(|rounds| median(rounds.iter().map(|speeds| speeds[stage])))
                {
                    [Some(ours), Some(theirs)] => {
                        write!(table, " {ours:.0} | {theirs:.0} | {:.2} |", ours / theirs)
                    }
                    [ours, _] => write!(table, " {:.0} | | |", ours.unwrap_or_default()),
                }?;
            }
            let theirs =
                decoder.is_none().then(|| peer.perplexity()).transpose()?.unwrap_or_default();
            writeln!(table, " {:.4} | {theirs} |", perplexity(&model, &ids, starts_with_bos)?)?;
        }
    }
    Ok(table)
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// Of the prompt, and of the decoding after it. Ours also chooses each token.
fn speeds(model: &Model, ids: &[u32]) -> Result<[f64; 2]> {
    let (mut cache, start) = (model.new_cache()?, Instant::now());
    let mut read = |ids: &[u32]| Sampler::greedy().choose(&model.forward(ids, &mut cache)?);
    read(&ids[..PROMPT])?;
    let prefill = start.elapsed();
    ids[PROMPT..][..DECODED].chunks(1).try_for_each(|id| read(id).map(drop))?;
    Ok([
        PROMPT as f64 / prefill.as_secs_f64(),
        DECODED as f64 / (start.elapsed() - prefill).as_secs_f64(),
    ])
}

fn perplexity(model: &Model, ids: &[u32], starts_with_bos: bool) -> Result<f64> {
    let (mut total, mut count) = (0.0, 0);
    for window in ids.chunks_exact(WINDOW) {
        let window = [&if starts_with_bos { ids } else { window }[..1], &window[1..]].concat();
        let sum = |len: usize| {
            Ok::<_, llama::Error>(f64::from(model.loss(&window[..len])?) * (len - 1) as f64)
        };
        (total, count) = (total + sum(WINDOW)? - sum(WINDOW / 2 + 1)?, count + WINDOW / 2 - 1);
    }
    Ok((total / count as f64).exp())
}

struct Peer<'a> {
    programs: &'a Path,
    file: &'a str,
    threads: &'a str,
}

impl Peer<'_> {
    /// It warms up by itself, before each timing.
    fn speeds(&self) -> Result<[f64; 2]> {
        let speed = |[prompt, decoded, before]: [usize; 3]| -> Result<f64> {
            let arguments = format!("-p {prompt} -n {decoded} -d {before} -r 1 -o jsonl");
            let [output, _] = self.run("llama-bench", arguments.split(' '))?;
            let result: serde_json::Value = serde_json::from_str(&output)?;
            Ok(result["avg_ts"].as_f64().ok_or("`llama-bench` gave no `avg_ts`")?)
        };
        Ok([speed([PROMPT, 0, 0])?, speed([0, DECODED, PROMPT])?])
    }

    fn perplexity(&self) -> Result<String> {
        let (text, window) = (tempfile::NamedTempFile::new()?, WINDOW.to_string());
        fs::write(&text, TEXT)?;
        let path = text.path().to_string_lossy();
        let output =
            self.run("llama-perplexity", ["-c", &window, "-b", &window, "-f", &path])?.concat();
        let figure =
            output.split_once("PPL = ").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(figure.ok_or("`llama-perplexity` gave no estimate")?.into())
    }

    /// Gives its stdout and its stderr.
    fn run<'a>(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> Result<[String; 2]> {
        let program = self.programs.join(name);
        let output = Command::new(&program)
            .args(["-m", self.file, "-t", self.threads, "-ngl", "0"])
            .args(arguments)
            .output();
        let output =
            output.map_err(|error| format!("cannot start `{}`: {error}", program.display()))?;
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        match output.status.success() {
            true => Ok([stdout, stderr]),
            false => Err(format!("`{name}` failed on {}: {stderr}", self.file).into()),
        }
    }
}
