//! Writes a batch of random, well-typed programs for `tests/batch.rs`.
//!
//! `DIFFERENTIAL_SEEDS=FIRST..END` picks the batch. A program depends on its seed alone.

mod code;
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

use std::path::PathBuf;
use std::{env, fs};

const SEEDS: &str = "DIFFERENTIAL_SEEDS";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=generator");
    println!("cargo::rerun-if-env-changed={SEEDS}");
    // Each takes rustc most of a second. A browser gets fewer.
    let is_for_browser = env::var("CARGO_CFG_TARGET_ARCH")? == "wasm32";
    let usual = if is_for_browser { "0..15" } else { "0..40" };
    let seeds = env::var(SEEDS).unwrap_or_else(|_| usual.into());
    let (first, end) = seeds.split_once("..").ok_or(format!("{SEEDS} must be FIRST..END"))?;
    let seeds = first.parse::<u64>()?..end.parse()?;
    let mut batch: String = seeds.clone().map(program::generate).collect();
    let mut list: String = seeds.clone().map(|seed| format!("({seed}, p{seed}::check),")).collect();
    for seed in seeds.filter(|seed| seed % 15 == 0) {
        batch += &workgroup::generate(seed);
        list += &format!("({seed}, w{seed}::check),");
    }
    batch += &format!("pub const PROGRAMS: &[(u64, Check)] = &[{list}];\n");
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    Ok(fs::write(folder.join("batch.rs"), batch)?)
}
