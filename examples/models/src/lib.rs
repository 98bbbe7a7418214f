//! Three pretrained models, each written with the library's operations alone.

pub mod audio;
mod layers;
mod minilm;
mod resnet;
mod wav;
mod whisper;

use std::process::ExitCode;
use std::time::Instant;

pub use minilm::MiniLm;
pub use resnet::ResNet;
pub use whisper::Whisper;

/// A value, or a message for the user.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs a program on its arguments, of which there must be some.
pub fn main(usage: &str, run: impl FnOnce(&[String]) -> Result<()>) -> ExitCode {
    let arguments =
        Vec::from_iter(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
    if arguments.first().is_none_or(|first| first == "--help" || first == "-h") {
        eprintln!("usage: {usage}");
        return ExitCode::from(if arguments.is_empty() { 2 } else { 0 });
    }
    run(&arguments).map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

/// Does `work`, and tells how long it took. With `ROUNDS` set, that is the median of so many runs.
pub fn timed<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let (rounds, mut times) =
        (std::env::var("ROUNDS").map_or(Ok(1), |rounds| rounds.parse::<usize>())?, Vec::new());
    loop {
        let (start, result) = (Instant::now(), work()?);
        times.push(start.elapsed());
        if times.len() >= rounds {
            times.sort();
            eprintln!("{:.1} ms", 1e3 * times[times.len() / 2].as_secs_f64());
            return Ok(result);
        }
    }
}
