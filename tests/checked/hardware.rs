use kernel_runtime::checked::Options;
use kernel_runtime::prelude::*;
use kernel_runtime::{DeviceKind, Features, Shader};

use crate::support::{Outcome, checked};

#[kernel(workgroup_size = 96)]
fn lanes(y: &mut [[u32; 3]]) {
    let sum = subgroup::sum(1u32);
    y[local_index()] = [subgroup::size() as u32, subgroup::count() as u32, sum];
}

#[test]
fn it_plays_each_size_of_subgroup_or_none() -> Outcome {
    for size in [4, 8, 16, 32, 64, 128] {
        let device = Device::checked_with(&format!("subgroup={size}").parse()?)?;
        assert_eq!(device.info().subgroup_size, Some(size..=size));
        let mut y = device.zeros(96)?;
        lanes::launch(&device, Grid::groups(1), &mut y)?;
        assert_eq!(y.to_vec()?[95], [size, 96u32.div_ceil(size), 95 % size + 1]);
    }
    let device = Device::checked_with(&Options::new().without(Features::SUBGROUPS))?;
    let error = lanes::launch(&device, Grid::groups(1), &mut device.zeros(96)?).unwrap_err();
    assert!(device.info().subgroup_size.is_none() && error.to_string().contains("needs SUBGROUPS"));
    Ok(())
}

#[test]
fn it_plays_features_limits_and_a_class() -> Outcome {
    #[kernel(workgroup_size = 512, beyond_default_limits)]
    fn wide() {}

    let device = Device::checked_with(
        &"kind=integrated, matrices=16,no-f16,no-f64,default-limits,".parse()?,
    )?;
    let info = device.info();
    assert_eq!(
        info.features,
        Features::SUBGROUPS
            | Features::INT64
            | Features::COOPERATIVE_MATRIX_F32_16
            | Features::INT16
    );
    assert_eq!((info.kind, info.limits.max_binding_bytes), (DeviceKind::Integrated, 128 << 20));
    assert!(checked().supports(wide::KERNEL) && !device.supports(wide::KERNEL));
    assert!(device.zeros::<u8>(300 << 20).is_err());
    Ok(())
}

#[test]
fn what_it_cannot_play_or_run_is_refused() {
    for words in
        ["subgroup=3", "subgroup=256", "kind=tpu", "nans=1", "steps=-1", "ignore-barrier=a.rs"]
    {
        let message = words.parse::<Options>().unwrap_err().to_string();
        assert!(message.contains(words) && message.contains("`no-f16`"), "{message}");
    }
    assert!(Device::checked_with(&Options::new().subgroup_size(0)).is_err());
    let shader = Shader::new(&checked(), "a.wgsl", "@compute @workgroup_size(1) fn main() {}");
    assert!(shader.unwrap_err().to_string().contains("`Device::gpu`"));
}

#[kernel(workgroup_size = 32)]
fn for_wide_subgroups(y: &mut [u32]) {
    subgroup::require_size(16, 32);
    // The second call lengthens the first one's memory, and the third is inside it.
    let first = workgroup::with_shared(32, |slots: &mut [u32]| {
        slots[local_index()] = local_index() as u32;
        barrier();
        slots[31 - local_index()]
    });
    y[local_index()] = workgroup::with_shared(64, |outer: &mut [u32]| {
        outer[2 * local_index()] = first;
        workgroup::with_shared(32, |inner: &mut [u32]| inner[local_index()] = 99);
        outer[2 * (31 - local_index())]
    });
}

#[test]
fn lent_memory_is_reused_and_a_kernel_can_ask_for_subgroup_sizes() -> Outcome {
    for (size, fits) in [(8, false), (16, true), (32, true), (64, false)] {
        let device = Device::checked_with(&Options::new().subgroup_size(size))?;
        let mut y = device.zeros(32)?;
        let result = for_wide_subgroups::launch(&device, Grid::groups(1), &mut y);
        assert_eq!([device.supports(for_wide_subgroups::KERNEL), result.is_ok()], [fits; 2]);
        assert_eq!(y.to_vec()? == Vec::from_iter(0..32), fits);
    }
    Ok(())
}
