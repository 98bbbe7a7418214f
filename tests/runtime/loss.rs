use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::fresh_device;

use crate::support::{Outcome, add, assert_error, copy_across, open_wgpu, or_skip};

fn every_call_fails_after(device: &Device, launches: usize, lose: impl FnOnce()) -> Outcome {
    let (x, mut y) = (device.upload(&[1; 4096])?, device.zeros(4096)?);
    let (recording, ()) = device.record(|| add(&x, &mut y, 1))?;
    let (mut elsewhere, profiler) = (Device::cpu()?.zeros(4096)?, device.profile()?);
    drop(device.zeros::<u32>(1)?);
    y.to_vec()?;
    (0..launches).try_for_each(|_| add(&x, &mut y, 1))?;
    lose();
    let results = [
        add(&x, &mut y, 1),
        add(&x, y.slice_mut(..0)?, 1),
        device.empty::<u32>(1).map(drop),
        device.zeros::<u32>(0).map(drop),
        y.to_vec().map(drop),
        y.slice(..0)?.to_vec().map(drop),
        kernel_tests::block_on(y.to_vec_async()).map(drop),
        y.write(&[0; 4096]),
        y.fill(0),
        y.copy_from(&x),
        copy_across(&mut y, &elsewhere),
        copy_across(&mut elsewhere, &y),
        recording.replay(),
        device.record(|| Ok(())).map(drop),
        device.warm_up(&[add::KERNEL]),
        profiler.finish().map(drop),
        device.profile().map(drop),
        device.flush(),
        device.sync(),
    ];
    results.into_iter().for_each(|result| assert_error(result, &["lost"]));
    device.trim();
    Ok(())
}

#[test]
fn after_a_loss_every_call_fails() -> Outcome {
    for launches in [0, 1, 250] {
        let device = or_skip!(fresh_device());
        every_call_fails_after(&device, launches, || device.destroy())?;
    }
    for launches in [0, 1, 250] {
        let (raw, queue) = or_skip!(open_wgpu(Default::default()));
        let device = Device::from_wgpu(raw.clone(), queue)?;
        every_call_fails_after(&device, launches, || {
            raw.destroy();
            // A browser tells of it late, but no later than this.
            if cfg!(target_arch = "wasm32") {
                assert_error(device.sync(), &["lost"]);
            }
        })?;
    }
    Ok(())
}
