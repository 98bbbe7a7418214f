//! The devices that tests run on.

use std::io::Write;
use std::sync::OnceLock;
use std::{env, io, thread};

use kernel_runtime::{Device, Error};

/// The device that all tests of this process share, or `None` if the test must be skipped.
///
/// # Panics
///
/// If there is no adapter and the variable `CI` is set, or if opening fails in any other way.
pub fn device() -> Option<Device> {
    static SHARED: OnceLock<Result<Device, Error>> = OnceLock::new();
    or_skip(SHARED.get_or_init(Device::new).clone())
}

/// A device of the test's own, for counting its memory. It skips as [`device`] does.
///
/// # Panics
///
/// As for [`device`].
pub fn fresh_device() -> Option<Device> {
    // The shared device keeps the driver loaded while others come and go.
    device()?;
    or_skip(Device::new())
}

fn or_skip(device: Result<Device, Error>) -> Option<Device> {
    match device {
        Ok(device) => Some(device),
        Err(Error::NoDevice { .. }) if env::var_os("CI").is_none() => {
            let test = thread::current();
            let line = format!("skipped {}: no adapter\n", test.name().unwrap_or("a test"));
            // Not `eprintln!`, whose output the harness hides when a test passes.
            let _ = io::stderr().write_all(line.as_bytes());
            None
        }
        Err(error) => panic!("the tests need a device: {error}"),
    }
}
