//! Writes a batch of random, well-typed programs for `tests/batch.rs`.
//!
//! `DIFFERENTIAL_SEEDS=FIRST..END` picks the batch, and `DERIVATIVE_SEEDS` the programs that are
//! differentiated. A program depends on its seed alone.

mod code;
mod derivatives;
mod expression;
mod filter;
mod geometry;
mod number;
mod parameters;
mod program;
mod scope;
mod shadow;
mod statement;
mod stored;
mod traits;
mod types;
mod workgroup;

use std::error::Error;
use std::ops::Range;
use std::path::PathBuf;
use std::{env, fs};

fn seeds(variable: &str, usual: u64) -> Result<Range<u64>, Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={variable}");
    let Ok(seeds) = env::var(variable) else { return Ok(0..usual) };
    let (first, end) = seeds.split_once("..").ok_or(format!("{variable} must be FIRST..END"))?;
    Ok(first.parse()?..end.parse()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=generator");
    // Each takes rustc most of a second. A browser gets fewer.
    let is_for_browser = env::var("CARGO_CFG_TARGET_ARCH")? == "wasm32";
    let plain = seeds("DIFFERENTIAL_SEEDS", if is_for_browser { 15 } else { 30 })?;
    let mut batch: String = plain.clone().map(program::generate).collect();
    let mut list: String = plain.clone().map(|seed| format!("({seed}, p{seed}::check),")).collect();
    for seed in plain.filter(|seed| seed % 15 == 0) {
        batch += &workgroup::generate(seed);
        list += &format!("({seed}, w{seed}::check),");
    }
    batch += &format!("pub const PROGRAMS: &[(u64, Check)] = &[{list}];\n");

    let differentiated = seeds("DERIVATIVE_SEEDS", if is_for_browser { 2 } else { 6 })?;
    batch.extend(differentiated.clone().map(derivatives::generate));
    let list: String = differentiated.map(|seed| format!("({seed}, d{seed}::check),")).collect();
    batch += &format!("pub const DIFFERENTIATED: &[(u64, derivatives::Check)] = &[{list}];\n");
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    Ok(fs::write(folder.join("batch.rs"), batch)?)
}
