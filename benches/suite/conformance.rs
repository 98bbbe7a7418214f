//! The checks that come before any timing: each benchmark at small sizes, and the test programs.

use kernel_benches::Result;
use kernel_benches::isolation::{Clock, run_tests};

use crate::benchmark;
use crate::implementation::Implementation;
use crate::options::{Options, Side};
use crate::report::Case;

pub fn check(
    options: &Options,
    ours: &mut Implementation,
    clock: &Clock,
    mut report: impl FnMut(Case) -> Result<()>,
) -> Result<()> {
    let mut small =
        options.choose(if options.tensors { crate::tensors::all(1) } else { benchmark::small() });
    // The CPU device's results stand in for a missing reference.
    small.retain(|benchmark| benchmark.has_reference() || ours.side != Side::Cpu);
    println!("checking {} small benchmarks on the {}", small.len(), ours.side);
    for benchmark in &small {
        let outcome = ours.check(clock, benchmark).map(|()| None);
        report(Case { group: "small benchmarks".into(), name: benchmark.title(), outcome })?;
    }
    ours.stop();

    for program in options.tests.iter().filter(|_| ours.side == Side::Gpu) {
        let group = format!("{} tests", program.file_stem().unwrap_or_default().display());
        println!("running the {group}");
        run_tests(program, &options.skip, clock, |name, outcome| {
            report(Case { group: group.clone(), name: name.into(), outcome })
        })?;
    }
    Ok(())
}
