//! How both programs speak and end.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub fn exit(outcome: Outcome) -> ExitCode {
    match outcome {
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

/// Writes to stdout at once.
pub fn show(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.map_err(|cause| io::Error::new(cause.kind(), format!("writing to stdout: {cause}")))
}

/// Unlike `eprintln!`, this does not panic if stderr is closed.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
