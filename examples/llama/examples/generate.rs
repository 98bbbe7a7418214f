//! Streams a Llama's greedy continuation of a prompt to stdout, and its speed to stderr.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use kernels::Device;
use llama::{Config, Model, Source, Tokenizer, Weights};

/// Continues a text with a Llama, always taking the likeliest token.
#[derive(Parser)]
#[command(name = "generate")]
struct Arguments {
    /// The text to continue, as it is, with no chat template
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: String,

    /// The most tokens to add
    #[arg(long, value_name = "N", default_value_t = 64)]
    tokens: usize,

    /// A model's name on Hugging Face, or its folder
    #[arg(long, value_name = "NAME_OR_FOLDER", default_value = llama::DEFAULT_MODEL)]
    model: String,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            note(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    // Whatever can be refused is, before the weights are downloaded.
    let source = Source::find(&arguments.model)?;
    let config = Config::load(&source)?;
    let tokenizer = Tokenizer::load(&source)?;
    let prompt = tokenizer.encode(&arguments.prompt)?;
    config.check_prompt(&prompt, arguments.tokens)?;
    let device = Device::new()?;
    note(format_args!("device: {}", device.info()));
    let model = Model::load(&device, config, &Weights::open(&source)?)?;
    device.sync()?;

    let mut text = tokenizer.stream(&prompt)?;
    let (start, mut times) = (Instant::now(), Vec::new());
    for id in model.generate(&prompt, arguments.tokens)? {
        times.push(start.elapsed());
        show(&text.push(id?)?)?;
    }
    show(&text.finish()?)?;

    // Stdout holds the continuation alone, so the line ends on stderr.
    if io::stdout().is_terminal() {
        note("");
    }
    if let Some(&first) = times.first() {
        report("prompt", prompt.len(), first);
    }
    if let [first, .., last] = times[..] {
        report("decoding", times.len() - 1, last - first);
    }
    Ok(())
}

fn show(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.map_err(|cause| io::Error::new(cause.kind(), format!("writing to stdout: {cause}")))
}

fn report(stage: &str, tokens: usize, time: Duration) {
    let (seconds, unit) = (time.as_secs_f64(), if tokens == 1 { "token" } else { "tokens" });
    let speed = tokens as f64 / seconds;
    note(format_args!("{stage}: {tokens} {unit} in {seconds:.2} s, {speed:.1} tokens/s"));
}

/// Unlike `eprintln!`, this does not panic if stderr is closed.
fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
