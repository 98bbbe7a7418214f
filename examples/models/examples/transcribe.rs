//! Prints the words in each WAV file.

use std::io::{Write, stdout};

use kernels::Device;
use llama::Source;
use models::{Result, Whisper, audio};

fn main() -> std::process::ExitCode {
    models::main("transcribe WAV...", |paths| {
        let device = Device::new()?;
        let read = |path| audio::read_wav(&device, &std::fs::read(path)?);
        let sounds =
            paths.iter().map(|path| read(path).map_err(|cause| format!("{path}: {cause}").into()));
        let sounds = sounds.collect::<Result<Vec<_>>>()?;
        let model = Whisper::load(&device, &Source::find(Whisper::NAME)?)?;
        sounds.iter().try_for_each(|sound| {
            Ok(writeln!(stdout(), "{}", models::timed(|| model.transcribe(sound))?)?)
        })
    })
}
