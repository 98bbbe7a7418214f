//! Trains a Llama's LoRA adapters on a text, and writes them in PEFT's format.

mod console;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use console::{Outcome, note, show};
use indicatif::{ProgressBar, ProgressStyle};
use kernels::Device;
use llama::{Adapter, AdapterFolder, Config, Error, Model, Source, Tokenizer, Trainer, Weights};

/// Trains LoRA adapters of all of a Llama's decoder matrices with Adam.
#[derive(Parser)]
#[command(name = "finetune", allow_negative_numbers = true)]
struct Arguments {
    /// The text to learn, in UTF-8
    #[arg(long, value_name = "FILE")]
    text: PathBuf,

    /// The steps to take. Each learns from the text's next window, and the last is followed by the first
    #[arg(long, value_name = "N", default_value_t = 40)]
    steps: usize,

    /// The folder for the adapter. One that is there already is replaced when training ends
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// A model's name on Hugging Face, its folder, or a GGUF file
    #[arg(long, value_name = "NAME_OR_PATH", default_value = llama::DEFAULT_MODEL)]
    model: String,

    /// The most tokens that a step predicts
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u32).range(1..))]
    window: u32,

    /// The adapters' rank
    #[arg(long, value_name = "R", default_value_t = 8)]
    rank: usize,

    /// An adapter's update is scaled by alpha / rank
    #[arg(long, value_name = "A", default_value_t = 16.0)]
    alpha: f32,

    /// Adam's learning rate
    #[arg(long, value_name = "RATE", default_value_t = 5e-4)]
    learning_rate: f32,

    /// For the adapters' first values
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

fn main() -> ExitCode {
    console::exit(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Outcome {
    // Whatever can be refused is, before the weights are downloaded.
    let mut trainer = Trainer::new(arguments.learning_rate)?;
    let text = llama::read_text(&arguments.text)?;
    let source = Source::find(&arguments.model)?;
    let config = Config::load(&source)?;
    let ids = Tokenizer::load(&source)?.encode(&text)?;
    let windows = windows(&ids, config.max_positions.min(arguments.window as usize))?;
    let folder = AdapterFolder::prepare(&arguments.out)?;

    let device = Device::new()?;
    note(format_args!("device: {}", device.info()));
    let mut model = Model::load(&device, config, &Weights::open(&source)?)?;
    // Only now has the config been checked against the weights, so that its sizes are real.
    let adapter =
        Adapter::untrained(model.config(), arguments.rank, arguments.alpha, arguments.seed)?;
    model.set_adapter(&adapter)?;
    let (tokens, parameters) = (ids.len(), adapter.parameter_count());
    note(format_args!(
        "tokens: {tokens}, windows: {}, trained parameters: {parameters}",
        windows.len()
    ));

    let before = model.loss(windows[0])?;
    let style = ProgressStyle::with_template("{wide_bar} step {pos}/{len}, {msg}, {eta} left")?;
    let bar = ProgressBar::new(arguments.steps as u64).with_style(style).with_message("starting");
    for (step, window) in (1..=arguments.steps).zip(windows.iter().cycle()) {
        let loss = format!("loss {:.4}", trainer.step(&mut model, window)?);
        // A log gets a line for each step, in the place of the bar.
        if bar.is_hidden() {
            note(format_args!("step {step}/{}, {loss}", arguments.steps));
        }
        bar.set_message(loss);
        bar.inc(1);
    }
    bar.finish_and_clear();

    let after = model.loss(windows[0])?;
    if !after.is_finite() {
        return Err(Error::Diverged { loss: after, step: arguments.steps }.into());
    }
    folder.save(&model.adapter()?, source.name())?;
    let part = if windows.len() == 1 { "the text" } else { "the first window" };
    show(&format!("loss on {part}: {before:.4} before, {after:.4} after\n"))?;
    note(format_args!("wrote {}", arguments.out.display()));
    Ok(())
}

/// Runs of at most `len` tokens to predict, each after the one token that it starts from.
fn windows(ids: &[u32], len: usize) -> Result<Vec<&[u32]>, Error> {
    if ids.len() < 2 {
        return Err(Error::TextTooShort(ids.len()));
    }
    Ok((0..ids.len() - 1)
        .step_by(len)
        .map(|first| &ids[first..ids.len().min(first + len + 1)])
        .collect())
}
