use std::fs;
use std::path::Path;

use kernel_runtime::checked::{Fault, Location, Options, Report};
use kernel_runtime::prelude::*;

pub type Outcome = Result<(), Error>;

pub fn checked() -> Device {
    Device::checked_with(&Options::new()).unwrap()
}

#[track_caller]
pub fn expect(fault: Fault, result: Outcome) -> Report {
    match result {
        Err(Error::Checked(report)) if report.fault == fault => *report,
        other => panic!("expected a report of {fault}, but got {other:?}"),
    }
}

/// The source from a location to the end of its line.
pub fn source_at(location: Location) -> String {
    let source =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(location.file));
    let line = source.unwrap().lines().nth(location.line as usize - 1).unwrap().to_owned();
    line.chars().skip(location.column as usize - 1).collect()
}

/// Each planted bug has a comment on its line.
#[track_caller]
pub fn assert_marked(location: Location, mark: &str) {
    let source = source_at(location);
    assert!(source.ends_with(&format!("// {mark}")), "{location} is {source:?}, not {mark:?}");
}
