//! Whatever is done to a kernel, the macros give an error or valid WGSL, and never panic.
//!
//! `MUTANTS=N` tries another number of them, and expands a fifth as many kernels twice.

mod corpus;
#[path = "../expander.rs"]
mod expander;
mod mutate;

use std::panic::{AssertUnwindSafe, catch_unwind};

use expander::Outcome;
use mutate::mutate;
use naga::valid::{Capabilities, ValidationFlags, Validator};

fn count() -> u64 {
    std::env::var("MUTANTS").map_or(1_500, |count| count.parse().unwrap())
}

fn is_valid(wgsl: &str) -> bool {
    naga::front::wgsl::parse_str(&wgsl.replace("enable subgroups;", "")).is_ok_and(|shader| {
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&shader).is_ok()
    })
}

#[test]
fn a_mutant_gives_an_error_or_valid_wgsl() {
    let originals = corpus::originals();
    assert!(originals.len() >= 60, "only {} kernels to start from", originals.len());
    let (count, mut compiled, mut failures) = (count(), 0, Vec::new());
    for seed in 0..count {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let original = rng.choice(&originals).unwrap();
        let mut mutant = original.item.clone();
        for _ in 0..rng.choice([1, 1, 1, 2, 3]).unwrap() {
            let part = if rng.u32(0..20) == 0 { &mut mutant.options } else { &mut mutant.item };
            *part = mutate(rng, part.clone());
        }
        match catch_unwind(AssertUnwindSafe(|| original.expand(mutant.clone()))) {
            Ok(Outcome::Compiled(shaders)) if shaders.iter().all(|wgsl| is_valid(wgsl)) => {
                compiled += 1;
            }
            Ok(Outcome::Refused | Outcome::Unresolved) => {}
            _ => failures.push(format!("seed {seed}: #[..({})] {}", mutant.options, mutant.item)),
        }
    }
    println!("{compiled} of {count} mutants of {} kernels compiled", originals.len());
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!((count / 20..count / 2).contains(&compiled), "the mutations are too wild or too tame");
}

#[test]
fn the_same_kernel_always_gives_the_same_wgsl() {
    let originals = corpus::originals();
    for original in
        fastrand::Rng::with_seed(0).choose_multiple(&originals, count().div_ceil(5) as usize)
    {
        assert_eq!(original.expand(original.item.clone()), original.expand(original.item.clone()));
    }
}
