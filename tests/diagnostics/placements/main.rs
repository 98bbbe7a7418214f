//! Prints random placements of barriers, for a browser to judge: `placements COUNT`.
//!
//! Each line is JSON. It has a kernel's `rust`, a word-for-word translation as `direct`, and what the
//! macros make of it as `emitted`, which is null if they refuse it.

#[path = "../expander.rs"]
mod expander;
mod program;

use expander::{Expander, Outcome, marked};

fn main() {
    let count = std::env::args().nth(1).and_then(|count| count.parse().ok());
    let runtime = Expander::with_runtime();
    for seed in 0..count.expect("usage: placements COUNT") {
        let (program, mut scope) = (program::generate(seed), runtime.clone());
        let outcomes = marked(&program.rust).map(|(_, item)| scope.expand(item));
        let mut outcomes = Vec::from_iter(outcomes);
        let emitted = match outcomes.pop() {
            Some(Outcome::Compiled(mut shaders)) => shaders.pop(),
            Some(Outcome::Refused) => None,
            _ => panic!("a name is unknown, after {outcomes:?} for the helpers:\n{}", program.rust),
        };
        let line = serde_json::json!({ "seed": seed, "rust": program.rust, "direct": program.wgsl, "emitted": emitted });
        println!("{line}");
    }
}
