use kernel_runtime::__private::{KernelParts, kernel};
use kernel_runtime::prelude::*;
use kernel_runtime::{Kernel, wgpu};
use kernel_tests::{fresh_device, fresh_gpu};

use crate::shaders::{IDLE, run};
use crate::support::{Outcome, add, assert_error, or_skip, small_device};

static BROKEN: Kernel = kernel(KernelParts {
    name: "broken",
    wgsl: "@compute @workgroup_size(1) fn main() { missing(); }",
    ..IDLE
});

/// A browser gives its verdict after the launch has returned.
#[cfg(target_arch = "wasm32")]
#[test]
fn after_a_refused_kernel_nothing_can_be_read() -> Outcome {
    let device = or_skip!(fresh_gpu());
    let mut out = device.upload(&[7])?;
    assert_eq!(out.to_vec()?, [7]);
    run(&BROKEN, Grid::groups(1), &mut out)?;
    for _ in 0..2 {
        assert_error(out.to_vec(), &["`broken`", "missing"]);
    }
    assert_error(device.sync(), &["`broken`"]);
    Ok(())
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn a_refused_kernel_fails_each_launch_and_spares_the_device() -> Outcome {
    for device in [or_skip!(kernel_tests::gpu()), or_skip!(small_device())] {
        let mut out = device.zeros(1)?;
        for _ in 0..2 {
            let result = run(&BROKEN, Grid::groups(1), &mut out);
            assert_error(result, &["`broken`", "missing"]);
        }
        add(&device.zeros(1)?, &mut out, 5)?;
        assert_eq!(out.to_vec()?, [5]);
    }
    Ok(())
}

#[test]
fn after_a_failed_submission_nothing_can_be_read() -> Outcome {
    // wgpu finds only at a dispatch that the binding is too small.
    static GREEDY: Kernel = kernel(KernelParts {
        wgsl: "@group(0) @binding(1) var<storage, read_write> out: array<u32, 1000>;
            @compute @workgroup_size(1) fn main() { out[0] = 1; }",
        ..IDLE
    });
    for device in [or_skip!(fresh_gpu()), or_skip!(small_device())] {
        let mut out = device.upload(&[7])?;
        assert_eq!(out.to_vec()?, [7]);
        run(&GREEDY, Grid::groups(1), &mut out)?;
        for _ in 0..2 {
            assert_error(out.to_vec(), &["submitting work", "4000"]);
        }
        assert_error(device.sync(), &["submitting work"]);
        assert_error(device.zeros::<u32>(1), &["submitting work"]);
    }
    Ok(())
}

#[test]
fn an_error_returned_from_main_is_readable() {
    let error = Error::invalid_argument("matmul", "3 columns against 4 rows");
    assert_eq!(format!("{error:?}"), "matmul: 3 columns against 4 rows");
}

#[test]
fn an_error_of_the_programs_own_calls_is_returned_once() -> Outcome {
    let device = or_skip!(fresh_gpu());
    let x = device.upload(&[1u32])?;
    let _ = device.as_wgpu().unwrap().0.create_buffer(&wgpu::BufferDescriptor {
        label: Some("unusable"),
        size: 4,
        usage: wgpu::BufferUsages::empty(),
        mapped_at_creation: false,
    });
    // A browser tells of it in an event, which a read may overtake.
    let reads = if cfg!(target_arch = "wasm32") { 100 } else { 1 };
    assert_error(
        (0..reads).try_for_each(|_| x.to_vec().map(drop)),
        &["own wgpu calls", "unusable"],
    );
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}

#[test]
fn warming_up_compiles_and_changes_nothing() -> Outcome {
    let device = or_skip!(fresh_device());
    let (x, mut y) = (device.upload(&[1])?, device.zeros(1)?);
    add(&x, &mut y, 1)?;
    device.warm_up(add::INSTANCES)?;
    kernel_tests::block_on(device.warm_up_async(&[add::KERNEL]))?;
    assert_error(device.warm_up(&[&BROKEN]), &["broken"]);
    assert_error(kernel_tests::block_on(device.warm_up_async(&[&BROKEN])), &["broken"]);
    assert_eq!(y.to_vec()?, [2]);
    Ok(())
}
