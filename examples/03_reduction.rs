//! Lesson 3: invocations that work together, through shared memory, barriers and subgroups.
//!
//! The task is to add up a buffer. Only the invocations of one *workgroup* can wait for one another.
//! So each workgroup adds up a block, and the next launch adds up those sums.
//! `cargo run --release --example 03_reduction`

use kernel_runtime::prelude::*;

#[device]
const GROUP: usize = 256;

/// A tree reduction: each round adds the upper half of the remaining values to the lower half.
#[kernel(workgroup_size = GROUP)]
fn by_tree(x: &[u32], sums: &mut [u32]) {
    let block: &mut [u32; GROUP] = shared();
    let me = local_index();
    block[me] = x.get(global_id().x).copied().unwrap_or(0);

    let mut half = GROUP / 2;
    while half > 0 {
        // Every invocation must reach this barrier. Inside the `if`, it would be a compile error.
        barrier();
        if me < half {
            block[me] += block[me + half];
        }
        half /= 2;
    }
    if me == 0 {
        sums[group_id().x] = block[0];
    }
}

/// A *subgroup* (a warp) runs in lockstep, and can sum without shared memory. One barrier then replaces eight.
#[kernel(workgroup_size = GROUP)]
fn by_subgroups(x: &[u32], sums: &mut [u32]) {
    // The device picks the size of a subgroup, which is at least 4.
    let partial: &mut [u32; GROUP / 4] = shared();
    let sum = subgroup::sum(x.get(global_id().x).copied().unwrap_or(0));
    if subgroup::lane() == 0 {
        partial[subgroup::id()] = sum;
    }
    barrier();
    if local_index() == 0 {
        sums[group_id().x] = partial[..subgroup::count()].iter().sum();
    }
}

/// Launches `add_blocks` until one value is left. Only that value comes back to the host.
fn sum(
    x: View<u32>,
    add_blocks: impl Fn(Grid, View<u32>, ViewMut<u32>) -> Result<(), Error>,
) -> Result<u32, Error> {
    if x.len() <= 1 {
        return Ok(x.to_vec()?.iter().sum());
    }
    // Buffers come from a pool, so a temporary one is cheap.
    let mut sums = x.device().empty(x.len().div_ceil(GROUP))?;
    add_blocks(Grid::threads(x.len()), x, sums.view_mut())?;
    sum(sums.view(), add_blocks)
}

fn main() -> Result<(), Error> {
    let device = Device::new()?;
    let values = Vec::from_iter((0..100_003).map(|i| i % 1000));
    let (x, expected) = (device.upload(&values)?, values.iter().sum());

    assert_eq!(sum(x.view(), |grid, x, sums| by_tree::launch(&device, grid, x, sums))?, expected);
    println!("The tree gives {expected} on {}.", device.info());

    // Not every device has subgroups.
    if device.supports(by_subgroups::KERNEL) {
        let total = sum(x.view(), |grid, x, sums| by_subgroups::launch(&device, grid, x, sums))?;
        assert_eq!(total, expected);
        println!("So do subgroups.");
    }
    Ok(())
}
