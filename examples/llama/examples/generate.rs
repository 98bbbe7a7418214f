//! Streams a Llama's continuation of a prompt to stdout, and its speed to stderr.

mod console;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use console::{Outcome, note, show};
use kernels::{Device, Precision, Quantization, Real, f16};
use llama::{Adapter, Cache, Chat, Config, Model, Quantize, Sampler, Source, Tokenizer, Weights};

/// Continues a text with a Llama, or chats with one. It takes the likeliest token, unless
/// --temperature, --top-k or --top-p is given.
#[derive(Parser)]
#[command(name = "generate", allow_negative_numbers = true)]
struct Arguments {
    /// The text to continue or, with --chat, the one message to answer
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "chat")]
    prompt: Option<String>,

    /// The most tokens to add [default: 64, or 512 for each answer in a chat]
    #[arg(long, value_name = "N")]
    tokens: Option<usize>,

    /// A model's name on Hugging Face, its folder, or a GGUF file
    #[arg(long, value_name = "NAME_OR_PATH", default_value = llama::DEFAULT_MODEL)]
    model: String,

    /// A LoRA adapter in PEFT's format
    #[arg(long, value_name = "DIR")]
    adapter: Option<String>,

    /// Quantises the decoder's matrices as they are loaded, and the embeddings to 8 bits
    #[arg(long, value_name = "BITS", num_args = 0..=1, default_missing_value = "int8")]
    quantize: Option<Bits>,

    /// The type of the activations and the cache. With f16, it also reports what that costs in perplexity
    #[arg(long, value_name = "TYPE", default_value = "f32")]
    dtype: Dtype,

    /// Applies the model's chat template. With no --prompt, answers each line of stdin
    #[arg(long)]
    chat: bool,

    /// The chat's system message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, requires = "chat")]
    system: Option<String>,

    /// Divides the logits before sampling [default: 1 when sampling]
    #[arg(long, value_name = "T")]
    temperature: Option<f32>,

    /// Samples among the K likeliest tokens
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,

    /// Samples among the fewest tokens whose probabilities reach P
    #[arg(long, value_name = "P")]
    top_p: Option<f32>,

    /// Makes sampling repeatable [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Bits {
    #[value(alias = "8")]
    Int8,
    #[value(alias = "4")]
    Int4,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dtype {
    F32,
    F16,
}

/// The most tokens over which the perplexity is taken.
const SCORED: usize = 512;

impl Arguments {
    fn sampler(&self) -> llama::Result<Sampler> {
        let Self { temperature, top_k, top_p, seed, .. } = *self;
        let usual = if top_k.is_some() || top_p.is_some() { 1.0 } else { 0.0 };
        let seed = seed.unwrap_or_else(|| fastrand::u64(..));
        Sampler::new(
            temperature.unwrap_or(usual),
            top_k.unwrap_or(usize::MAX),
            top_p.unwrap_or(1.0),
            seed,
        )
    }

    /// The most tokens to add to `prompt`. By default, no more than the model has room for.
    fn limit(&self, config: &Config, prompt: &[u32]) -> usize {
        let room = config.max_positions.saturating_sub(prompt.len()).max(1);
        self.tokens.unwrap_or(room.min(if self.chat { 512 } else { 64 }))
    }

    /// Whoever gives up the weights' bits, here or in a file, can spare those of the activations too.
    fn quantize(&self) -> Quantize {
        let decoder = self.quantize.map(|bits| match bits {
            Bits::Int8 => Quantization::Int8,
            Bits::Int4 => Quantization::Int4,
        });
        Quantize {
            decoder,
            tables: decoder.and(Some(Quantization::Int8)),
            precision: Precision::Medium,
        }
    }
}

fn main() -> ExitCode {
    console::exit(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Outcome {
    // Whatever can be refused is, before the weights are downloaded.
    let (sampler, source) = (arguments.sampler()?, Source::find(&arguments.model)?);
    let (config, tokenizer) = (Config::load(&source)?, Tokenizer::load(&source)?);
    let adapter =
        arguments.adapter.as_ref().map(|name| Adapter::load(&Source::find(name)?, &config));
    let adapter = adapter.transpose()?;
    let mut chat = arguments.chat.then(|| Chat::new(&source)).transpose()?;
    if let (Some(chat), Some(system)) = (&mut chat, &arguments.system) {
        chat.push("system", system);
    }
    let prompt = match (&arguments.prompt, &mut chat) {
        (Some(text), Some(chat)) => Some(ask(chat, &tokenizer, text)?),
        (Some(text), None) => Some(tokenizer.encode(text)?),
        (None, _) => None,
    };
    prompt
        .iter()
        .try_for_each(|prompt| config.check_prompt(prompt, arguments.limit(&config, prompt)))?;

    let device = Device::new()?;
    note(format_args!("device: {}", device.info()));
    let loader = Loader { arguments, device, config, weights: Weights::open(&source)?, adapter };
    let job = Job { arguments, tokenizer, sampler, prompt, chat };
    match arguments.dtype {
        Dtype::F32 => job.run(&loader.load::<f32>()?).map(drop),
        Dtype::F16 => {
            let model = loader.load::<f16>()?;
            let mut ids = job.run(&model)?;
            ids.truncate(SCORED.min(model.config().max_positions));
            if ids.len() > 1 {
                let half = model.loss(&ids)?.exp();
                // The device need not have room for both.
                drop(model);
                report_perplexity(ids.len(), half, loader.load::<f32>()?.loss(&ids)?.exp());
            }
            Ok(())
        }
    }
}

struct Loader<'a> {
    arguments: &'a Arguments,
    device: Device,
    config: Config,
    weights: Weights,
    adapter: Option<Adapter>,
}

impl Loader<'_> {
    fn load<T: Real>(&self) -> Outcome<Model<T>> {
        let Self { arguments, device, config, weights, adapter } = self;
        let mut model = Model::load_as(device, config.clone(), weights, arguments.quantize())?;
        adapter.iter().try_for_each(|adapter| model.set_adapter(adapter))?;
        device.sync()?;
        Ok(model)
    }
}

struct Job<'a> {
    arguments: &'a Arguments,
    tokenizer: Tokenizer,
    sampler: Sampler,
    prompt: Option<Vec<u32>>,
    chat: Option<Chat>,
}

impl Job<'_> {
    /// Gives the last prompt and its continuation.
    fn run<T: Real>(self, model: &Model<T>) -> Outcome<Vec<u32>> {
        let Self { arguments, tokenizer, sampler, prompt, chat } = self;
        let mut writer = Writer {
            cache: model.new_cache()?,
            ids: Vec::new(),
            arguments,
            model,
            tokenizer,
            sampler,
        };
        match (prompt, chat) {
            (Some(prompt), _) => writer.continue_once(&prompt),
            (None, chat) => chat.into_iter().try_for_each(|chat| writer.converse(chat)),
        }?;
        Ok(writer.ids)
    }
}

/// Adds a user's message, and gives the prompt for the answer.
fn ask(chat: &mut Chat, tokenizer: &Tokenizer, message: &str) -> llama::Result<Vec<u32>> {
    chat.push("user", message);
    tokenizer.encode_verbatim(&chat.prompt()?)
}

struct Writer<'a, T: Real> {
    arguments: &'a Arguments,
    model: &'a Model<T>,
    tokenizer: Tokenizer,
    sampler: Sampler,
    cache: Cache<T>,
    ids: Vec<u32>,
}

impl<T: Real> Writer<'_, T> {
    fn continue_once(&mut self, prompt: &[u32]) -> Outcome {
        let (_, times) = self.write(prompt)?;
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

    fn converse(&mut self, mut chat: Chat) -> Outcome {
        let mut lines = io::stdin().lines();
        loop {
            if io::stdin().is_terminal() {
                let _ = write!(io::stderr(), "> ");
            }
            let Some(line) = lines.next() else { return Ok(()) };
            let line = line.map_err(|cause| format!("reading stdin: {cause}"))?;
            // A file that is piped in may start with a byte order mark.
            let line = line.trim_start_matches('\u{feff}');
            if !line.trim().is_empty() {
                let (answer, _) = self.write(&ask(&mut chat, &self.tokenizer, line)?)?;
                chat.push("assistant", &answer);
                show("\n")?;
            }
        }
    }

    /// Shows the continuation as it comes. Gives it, and the time until each of its tokens.
    fn write(&mut self, prompt: &[u32]) -> Outcome<(String, Vec<Duration>)> {
        let limit = self.arguments.limit(self.model.config(), prompt);
        let (mut stream, mut text) = (self.tokenizer.stream(prompt)?, String::new());
        let mut emit = |piece: String| {
            text += &piece;
            show(&piece)
        };
        let (start, mut times) = (Instant::now(), Vec::new());
        self.ids = prompt.to_vec();
        for id in self.model.generate_with(prompt, limit, &mut self.sampler, &mut self.cache)? {
            times.push(start.elapsed());
            let id = id?;
            self.ids.push(id);
            emit(stream.push(id)?)?;
        }
        emit(stream.finish()?)?;
        Ok((text, times))
    }
}

fn report_perplexity(tokens: usize, half: f32, single: f32) {
    let cost = 100.0 * (half / single - 1.0);
    note(format_args!(
        "perplexity of {tokens} tokens: {half:.4} in f16, {single:.4} in f32, {cost:+.2}%"
    ));
}

fn report(stage: &str, tokens: usize, time: Duration) {
    let (seconds, unit) = (time.as_secs_f64(), if tokens == 1 { "token" } else { "tokens" });
    let speed = tokens as f64 / seconds;
    note(format_args!("{stage}: {tokens} {unit} in {seconds:.2} s, {speed:.1} tokens/s"));
}
