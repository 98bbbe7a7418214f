use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::thread;

use kernel_runtime::prelude::*;
use kernel_tests::fresh_device;

use crate::support::{Outcome, add, assert_error, open_wgpu, or_skip};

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
        y.copy_from(&elsewhere),
        elsewhere.copy_from(&y),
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
        every_call_fails_after(&Device::from_wgpu(raw.clone(), queue)?, launches, || {
            raw.destroy()
        })?;
    }
    Ok(())
}

/// Each thread's reads must be right until one fails, and all must fail as a loss.
fn lose_under_load(device: &Device, rounds_before: usize, lose: impl FnOnce()) {
    let rounds = AtomicUsize::new(0);
    let work = |id: usize| -> Outcome {
        for round in 1.. {
            let len = 1 + (round as usize * 7919 + id * 131) % 20_000;
            let (mut x, mut y) = (device.upload(&vec![round; len])?, device.zeros(len)?);
            for _ in 0..5 * id {
                add(&x, &mut y, 1)?;
                std::mem::swap(&mut x, &mut y);
            }
            let values =
                if id < 2 { x.to_vec()? } else { kernel_tests::block_on(x.to_vec_async())? };
            assert!(values == vec![round + 5 * id as u32; len], "stale data");
            rounds.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|id| scope.spawn(move || work(id)));
        while rounds.load(Ordering::Relaxed) < rounds_before
            && !threads.iter().any(|t| t.is_finished())
        {
            thread::yield_now();
        }
        lose();
        threads.into_iter().for_each(|thread| assert_error(thread.join().unwrap(), &["lost"]));
    });
}

#[test]
fn destroying_the_device_under_load_hangs_nothing_and_shows_nothing_stale() -> Outcome {
    for rounds_before in [0, 1, 5, 20, 60] {
        let device = or_skip!(fresh_device());
        lose_under_load(&device, rounds_before, || device.destroy());
    }
    for rounds_before in [0, 1, 5, 20, 60] {
        let (raw, queue) = or_skip!(open_wgpu(Default::default()));
        let device = Device::from_wgpu(raw.clone(), queue)?;
        // wgpu's own `destroy` panics if another thread is copying mapped memory just then.
        let destroy = || while catch_unwind(AssertUnwindSafe(|| raw.destroy())).is_err() {};
        lose_under_load(&device, rounds_before, destroy);
    }
    Ok(())
}
