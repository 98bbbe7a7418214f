//! The pipelines of a kernel with a `#[specialize]` parameter.

use kernel_runtime::__private::{KernelParts, kernel, launch, writable};
use kernel_runtime::Kernel;
use kernel_runtime::prelude::*;
use kernel_tests::gpu;

use crate::shaders::IDLE;
use crate::support::{Outcome, or_skip};

/// A generated shader is right with no constant set, so it could not show this.
#[test]
fn the_marked_words_reach_the_driver_as_constants() -> Outcome {
    static SHOW: Kernel = kernel(KernelParts {
        wgsl: "override specialized: bool = false;
            @id(1) override WORD: u32 = 0u;
            @group(0) @binding(1) var<storage, read_write> out: array<u32>;
            @compute @workgroup_size(1) fn main() { out[0] = select(1u, WORD, specialized); }",
        parameter_words: 2,
        specialized: &[1],
        ..IDLE
    });
    let device = or_skip!(gpu());
    let mut out = device.zeros::<u32>(1)?;
    for word in [7, u32::MAX, 7] {
        let grid = (Grid::groups(1), None);
        launch(&device, &SHOW, None, grid, &mut [writable(out.view_mut())], &[5, word])?;
        assert_eq!(out.to_vec()?, [word]);
    }
    Ok(())
}

#[kernel(workgroup_size = 1, cpu = false)]
fn add_to(#[specialize] amount: u32, at: usize, y: &mut [u32]) {
    y[at] += amount;
}

#[test]
fn an_evicted_pipeline_serves_those_that_still_use_it() -> Outcome {
    let device = or_skip!(gpu());
    let (mut y, grid) = (device.zeros(3)?, Grid::groups(1));
    device.warm_up(&[add_to::KERNEL])?;
    let dispatch = add_to::Bindings { amount: 1000, at: 0, y: y.view_mut() }.bind(&device, grid)?;
    let [replayed, waiting] = [2000, 3000]
        .map(|amount| device.record(|| add_to::launch(&device, grid, amount, 1, &mut y)));
    let (replayed, waiting) = (replayed?.0, waiting?.0);
    replayed.replay()?;

    // More values than the cache holds, with the first of them still queued.
    (1..=66).try_for_each(|amount| add_to::launch(&device, grid, amount, 2, &mut y))?;
    replayed.replay()?;
    waiting.replay()?;
    add_to::launch(&device, grid, 1, 2, &mut y)?;
    device.flush()?;
    let (raw, queue) = device.as_wgpu().unwrap();
    let mut encoder = raw.create_command_encoder(&Default::default());
    dispatch.encode(&mut encoder.begin_compute_pass(&Default::default()));
    queue.submit([encoder.finish()]);
    assert_eq!(y.to_vec()?, [1000, 7000, 66 * 67 / 2 + 1]);
    Ok(())
}
