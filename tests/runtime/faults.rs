use kernel_runtime::__private::{KernelParts, kernel};
use kernel_runtime::Kernel;
use kernel_runtime::prelude::*;
use kernel_tests::{fresh_gpu, gpu};

use crate::shaders::{IDLE, run};
use crate::support::{Outcome, add, assert_error, open_wgpu, or_skip, small_device};

#[test]
fn a_refused_kernel_fails_each_launch_and_spares_the_device() -> Outcome {
    static BROKEN: Kernel = kernel(KernelParts {
        name: "broken",
        wgsl: "@compute @workgroup_size(1) fn main() { missing(); }",
        ..IDLE
    });
    for device in [or_skip!(gpu()), or_skip!(small_device())] {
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
fn after_a_loss_every_call_fails() -> Outcome {
    for launches in [0, 1, 250] {
        let (raw, queue) = or_skip!(open_wgpu(Default::default()));
        let device = Device::from_wgpu(raw.clone(), queue)?;
        let (x, mut y) = (device.upload(&[1; 4096])?, device.zeros(4096)?);
        y.to_vec()?;
        for _ in 0..launches {
            add(&x, &mut y, 1)?;
        }
        raw.destroy();
        assert_error(y.to_vec(), &["lost"]);
        assert_error(device.sync(), &["lost"]);
        assert_error(pollster::block_on(y.to_vec_async()), &["lost"]);
        assert_error(add(&x, &mut y, 1), &["lost"]);
        assert_error(y.write(&[0; 4096]), &["lost"]);
        assert_error(device.zeros::<u32>(1), &["lost"]);
    }
    Ok(())
}

#[test]
fn an_error_returned_from_main_is_readable() {
    let error = Error::invalid_argument("matmul", "3 columns against 4 rows");
    assert_eq!(format!("{error:?}"), "matmul: 3 columns against 4 rows");
}
