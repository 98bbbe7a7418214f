//! What a test asks of the process that runs it.

use std::io::{self, Write};
use std::{env, thread};

pub use pollster::block_on;

/// An environment variable.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok()
}

/// The path of the test that is running.
pub fn test_name() -> String {
    thread::current().name().unwrap_or("a test").into()
}

/// Says that the test is being skipped.
pub fn report_skip(reason: &str) {
    // Not `eprintln!`, whose output the harness hides when a test passes.
    let _ = io::stderr().write_all(format!("skipped {}: {reason}\n", test_name()).as_bytes());
}
