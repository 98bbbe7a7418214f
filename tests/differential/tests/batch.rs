//! Each random program must give the same results on the device as it does as plain Rust.

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate browser_test;

use kernel_runtime::{Error, Features};

#[allow(warnings, arithmetic_overflow, clippy::all)]
mod batch {
    use std::array::from_fn;

    use kernel_differential::*;
    use kernel_runtime::prelude::*;

    #[cfg(not(clippy))]
    include!(concat!(env!("OUT_DIR"), "/batch.rs"));
    // No lint applies to generated programs, so Clippy need not wait for them.
    #[cfg(clippy)]
    pub const PROGRAMS: &[(u64, Check)] = &[];
    #[cfg(clippy)]
    pub const DIFFERENTIATED: &[(u64, derivatives::Check)] = &[];
}

#[test]
fn random_programs_mean_what_the_same_rust_means() {
    let Some(device) = kernel_tests::device() else { return };
    let has_everything =
        device.info().features.contains(Features::F64 | Features::INT64 | Features::SUBGROUPS);
    let (mut compared, mut failures) = (0, Vec::new());
    for &(seed, check) in batch::PROGRAMS {
        match check(&device, seed) {
            Ok(None) => compared += 1,
            Err(Error::Unsupported { .. }) if !has_everything => {}
            Ok(Some(difference)) => failures.push(format!("seed {seed}: {difference}")),
            Err(error) => failures.push(format!("seed {seed}: {error}")),
        }
    }
    println!("{compared} of {} programs agree", batch::PROGRAMS.len());
    assert!(
        failures.is_empty(),
        "the programs are in {}/batch.rs\n{}",
        env!("OUT_DIR"),
        failures.join("\n")
    );
    assert!(compared > 0, "the device can run none of the programs");
}

#[test]
fn random_programs_have_the_derivatives_that_dual_numbers_give() -> Result<(), Error> {
    let Some(device) = kernel_tests::device() else { return Ok(()) };
    let (mut compared, mut all, mut failures) = (0, 0, Vec::new());
    for &(seed, check) in batch::DIFFERENTIATED {
        for row in check(&device, seed)? {
            (compared, all) = (compared + usize::from(row.is_some()), all + 1);
            failures.extend(row.and_then(Result::err).map(|wrong| format!("seed {seed}: {wrong}")));
        }
    }
    println!("{} programs: {compared} of {all} inputs compared", batch::DIFFERENTIATED.len());
    assert!(
        failures.is_empty(),
        "the programs are in {}/batch.rs\n{}",
        env!("OUT_DIR"),
        failures.join("\n")
    );
    assert!(4 * compared > 3 * all, "too many inputs lie on a kink or are ill-conditioned");
    Ok(())
}
