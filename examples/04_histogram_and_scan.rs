//! Lesson 4: atomics and a prefix sum, which together make a counting sort.
//!
//! A histogram counts how often each byte value occurs. A *scan* (prefix sum) of the counts gives the position
//! where each value starts in sorted order. Each byte then claims the next position for its value.
//! `cargo run --release --example 04_histogram_and_scan`

use kernel_runtime::prelude::*;

/// The number of bins is also the workgroup size, so each invocation handles one bin.
#[device]
const BINS: usize = 256;

/// `counts[bin] += 1` would lose counts when two invocations update the same bin at once. An atomic does not.
#[kernel(workgroup_size = BINS)]
fn histogram(bytes: &[u8], counts: &[AtomicU32]) {
    // Counting in shared memory first avoids most of the contention on the buffer.
    let own: &mut [AtomicU32; BINS] = shared();
    let bin = local_index();
    own[bin].store(0, Ordering::Relaxed);
    barrier();
    // This is a grid-stride loop, so it works with any number of workgroups.
    for i in (global_id().x..bytes.len()).step_by(group_count().x * BINS) {
        own[usize::from(bytes[i])].fetch_add(1, Ordering::Relaxed);
    }
    barrier();
    counts[bin].fetch_add(own[bin].load(Ordering::Relaxed), Ordering::Relaxed);
}

/// `starts[i]` is the sum of the counts before `i`. Each round doubles how far back a sum reaches.
#[kernel(workgroup_size = BINS)]
fn scan(counts: &[u32], starts: &mut [u32]) {
    let sums: &mut [u32; BINS] = shared();
    let bin = local_index();
    let mut sum = counts[bin];
    for reach in (0..BINS.ilog2()).map(|round| 1 << round) {
        sums[bin] = sum;
        barrier();
        if bin >= reach {
            sum += sums[bin - reach];
        }
        // Every invocation must finish reading before the next round overwrites `sums`.
        barrier();
    }
    starts[bin] = sum - counts[bin];
}

/// `fetch_add` returns the previous value, so no two invocations get the same position.
#[kernel(workgroup_size = 64)]
fn scatter(bytes: &[u8], next: &[AtomicU32], order: &mut [u32]) {
    let i = global_id().x;
    if i < bytes.len() {
        let place = next[usize::from(bytes[i])].fetch_add(1, Ordering::Relaxed);
        order[place as usize] = i as u32;
    }
}

fn main() -> Result<(), Error> {
    let device = Device::new()?;
    let mut random = fastrand::Rng::with_seed(4);
    let values = Vec::from_iter((0..50_001).map(|_| random.u8(..).min(random.u8(..))));

    // A buffer of atomics is a plain `Buffer<u32>` on the host.
    let bytes = device.upload(&values)?;
    let (mut counts, mut starts) = (device.zeros::<u32>(BINS)?, device.empty(BINS)?);
    let mut order = device.empty(values.len())?;
    histogram::launch(&device, Grid::groups(16), &bytes, &mut counts)?;
    scan::launch(&device, Grid::groups(1), &counts, &mut starts)?;
    scatter::launch(&device, Grid::threads(values.len()), &bytes, &mut starts, &mut order)?;

    let mut expected = [0; BINS];
    values.iter().for_each(|&value| expected[usize::from(value)] += 1);
    assert_eq!(counts.to_vec()?, expected);

    // The sort is not stable, but each index must appear exactly once.
    let mut order = order.to_vec()?;
    assert!(order.is_sorted_by_key(|&i| values[i as usize]));
    order.sort_unstable();
    assert!(order.into_iter().eq(0..values.len() as u32));
    println!("Counted and sorted {} bytes on {}.", values.len(), device.info());
    Ok(())
}
