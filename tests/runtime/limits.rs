use kernel_runtime::__private::{KernelParts, kernel};
use kernel_runtime::prelude::*;
use kernel_runtime::{Features, Kernel};
use kernel_tests::fresh_device;

use crate::shaders::{IDLE, input, run};
use crate::support::{Outcome, add, assert_error, count_to, or_skip, small_device};

#[test]
fn a_buffer_may_reach_the_limit_but_not_pass_it() -> Outcome {
    let device = or_skip!(small_device());
    let values = count_to(250_000);
    assert!(device.upload(&values)?.to_vec()? == values);
    assert_error(device.zeros::<u32>(250_001), &["1000004", "1000000"]);
    assert_error(device.empty::<[f64; 4]>(usize::MAX), &["empty", "limit"]);
    device.sync()
}

#[test]
fn a_view_may_reach_the_binding_limit_but_not_pass_it() -> Outcome {
    let device = or_skip!(small_device());
    let mut y = device.zeros(2500)?;
    add(&device.upload(&count_to(2500))?, &mut y, 0)?;
    assert_eq!(y.to_vec()?, count_to(2500));

    let large = device.zeros(5000)?;
    let result = add(large.slice(..2501)?, &mut y, 0);
    assert_error(result, &["add", "`x`", "10004", "10000"]);
    assert_error(add(large.slice(1..2501)?, &mut y, 0), &["`x`", "padding"]);
    device.sync()
}

#[test]
fn slices_reach_all_of_a_buffer_over_the_binding_limit() -> Outcome {
    let device = or_skip!(small_device());
    let len = 20_011;
    let (x, mut y) = (device.upload(&count_to(len))?, device.zeros(len)?);
    for start in (0..len).step_by(2001) {
        let range = start..len.min(start + 2001);
        add(x.slice(range.clone())?, y.slice_mut(range)?, 0)?;
    }
    assert!(y.to_vec()? == count_to(len));

    let mut bytes = y.slice_mut(len - 1..)?.cast::<u8>()?;
    bytes.slice_mut(2..3)?.write(&[1])?;
    assert_eq!(y.to_vec()?[len - 1], 20_010 + (1 << 16));
    Ok(())
}

#[test]
fn a_buffer_of_135_megabytes_works_or_names_the_limit() -> Outcome {
    let device = or_skip!(fresh_device());
    let len = 135_000_000 / 4;
    let (seven, mut large) = (device.upload(&[7])?, device.zeros(len)?);
    let limit = device.info().limits.max_binding_bytes;
    if limit < 135_000_000 {
        assert_error(add(&seven, &mut large, 0), &["`y`", &limit.to_string()]);
        add(&seven, large.slice_mut(len - 2..)?, 0)?;
    } else {
        add(&seven, &mut large, 0)?;
    }
    assert_eq!(large.slice(len - 2..)?.to_vec()?, [7, 7]);
    Ok(())
}

#[test]
fn a_kernel_that_needs_more_is_refused_with_the_reason() -> Outcome {
    static DOUBLES: Kernel =
        kernel(KernelParts { features: Features::F64.union(Features::INT64), ..IDLE });
    static SHARED: Kernel = kernel(KernelParts { shared_bytes: 16_388, ..IDLE });
    static WIDE: Kernel = kernel(KernelParts { workgroup_size: [32, 16, 1], ..IDLE });
    static DEEP: Kernel = kernel(KernelParts { workgroup_size: [1, 1, 128], ..IDLE });
    static MANY: Kernel = kernel(KernelParts { buffers: &[const { input("x") }; 9], ..IDLE });
    let device = or_skip!(small_device());
    let mut out = device.zeros(1)?;
    for (kernel, words) in [
        (&DOUBLES, ["idle", "F64 | INT64"]),
        (&SHARED, ["16388 bytes", "16384"]),
        (&WIDE, ["512 invocations", "256"]),
        (&DEEP, ["128 invocations along z", "64"]),
    ] {
        assert!(!device.supports(kernel));
        assert_error(run(kernel, Grid::groups(1), &mut out), &words);
    }
    assert!(device.supports(add::KERNEL) && !device.supports(&MANY));
    device.sync()
}
