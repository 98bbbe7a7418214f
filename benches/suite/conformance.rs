//! Checks every output of each work at small sizes, with each variant that the library might pick.

use kernel_benches::Result;
use kernels::__private::variants::{Candidate, Poison, force, force_nothing};
use kernels::Device;

use crate::work::{self, Work};
use crate::{library, reference};

/// Enough for the choice that has the most.
const MOST_CANDIDATES: usize = 6;

pub fn check(device: &Device) -> Result<()> {
    println!("checking {}", device.info());
    let (works, mut failures) = (work::small(), 0);
    for work in &works {
        if let Err(error) = check_variants(device, work) {
            println!("  {}: {error}", work.title());
            failures += 1;
        }
    }
    force_nothing();
    if failures > 0 {
        return Err(format!("{failures} of {} works gave wrong results", works.len()).into());
    }
    println!("  all {} works are right", works.len());
    Ok(())
}

fn check_variants(device: &Device, work: &Work) -> Result<()> {
    let (inputs, mut checked) = (work.inputs(), Vec::new());
    for candidate in 0..MOST_CANDIDATES {
        force(Poison);
        force(Candidate(candidate));
        let result = library::prepare(device, work, &inputs)?()?.to_vec()?;
        if !checked.contains(&result) {
            reference::check(work, &inputs, &result, usize::MAX)
                .map_err(|error| format!("with candidate {candidate}, {error}"))?;
            checked.push(result);
        }
    }
    Ok(())
}
