use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::device;

use crate::support::{Outcome, assert_error, or_skip, small_device};

/// Each invocation counts itself at its own index. A surplus one would add to some other count.
#[kernel(workgroup_size = 64)]
fn census(counts: &[AtomicU32]) {
    let (id, size) = (group_id(), group_count());
    let index = ((id.z * size.y + id.y) * size.x + id.x) * 64 + local_index();
    counts[index.min(counts.len() - 1)].fetch_add(1, Ordering::Relaxed);
}

fn each_runs_once(device: &Device, grid: Grid, invocations: usize) -> Outcome {
    let mut counts = device.zeros(invocations)?;
    census::launch(device, grid, &mut counts)?;
    assert!(counts.to_vec()? == vec![1; invocations], "{grid:?}");
    Ok(())
}

#[test]
fn threads_round_up_to_whole_groups() -> Outcome {
    let device = or_skip!(device());
    each_runs_once(&device, Grid::threads(3), 64)?;
    each_runs_once(&device, Grid::threads([65, 3]), 128 * 3)
}

#[test]
fn five_million_threads_each_run_once() -> Outcome {
    each_runs_once(&or_skip!(device()), Grid::threads(5_000_000), 5_000_000)
}

#[test]
fn a_grid_splits_along_every_axis() -> Outcome {
    let device = or_skip!(small_device());
    for [x, y, z] in [[4, 4, 2], [1, 5, 7], [7, 1, 4], [3, 3, 3]] {
        each_runs_once(&device, Grid::groups([x, y, z]), x * y * z * 64)?;
    }
    Ok(())
}

#[test]
fn a_split_grid_can_span_several_batches() -> Outcome {
    let device = or_skip!(small_device());
    let mut count = device.zeros(1)?;
    census::launch(&device, Grid::groups(1000), &mut count)?;
    assert_eq!(count.to_vec()?, [64_000]);
    Ok(())
}

#[test]
fn an_empty_grid_does_nothing() -> Outcome {
    let device = or_skip!(device());
    let mut count = device.zeros(1)?;
    census::launch(&device, Grid::threads(0), &mut count)?;
    census::launch(&device, Grid::groups([usize::MAX, 0]), &mut count)?;
    assert_eq!(count.to_vec()?, [0]);
    Ok(())
}

#[test]
fn an_oversized_grid_is_refused() -> Outcome {
    let device = or_skip!(device());
    let mut count = device.zeros(1)?;
    let result = census::launch(&device, Grid::groups(1 << 31), &mut count);
    assert_error(result, &["census", "32 bits"]);
    let result = census::launch(&device, Grid::groups([1 << 20; 3]), &mut count);
    assert_error(result, &["census", "limit of 68719476736"]);
    assert_eq!(count.to_vec()?, [0]);
    Ok(())
}
