use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::atomic::AtomicUsize;
use std::task::{Context, Waker};
use std::thread;

use kernel_runtime::prelude::*;
use kernel_tests::{device, fresh_device};

use crate::ordering::follow_a_model;
use crate::support::{Outcome, add, assert_error, open_wgpu, or_skip};

#[test]
fn threads_share_one_device() -> Outcome {
    let device = &or_skip!(fresh_device());
    thread::scope(|scope| {
        let workers =
            [1, 2, 3, 4].map(|seed| scope.spawn(move || follow_a_model(device, seed, 1500)));
        workers.into_iter().try_for_each(|worker| worker.join().unwrap())
    })?;
    assert_eq!(device.memory_stats().live_bytes, 0);
    Ok(())
}

#[test]
fn the_async_calls_can_move_between_threads() -> Outcome {
    or_skip!(device());
    let task = async {
        let device = Device::new_async().await?;
        let mut y = device.zeros(3)?;
        add(&device.upload(&[1, 2, 3])?, &mut y, 1)?;
        device.sync_async().await?;
        assert_eq!(y.to_vec_async().await?, [2, 3, 4]);
        assert_eq!(y.slice_mut(1..)?.to_vec_async().await?, [3, 4]);
        Ok(())
    };
    thread::spawn(|| kernel_tests::block_on(task)).join().unwrap()
}

#[test]
fn a_cancelled_read_does_not_disturb_the_next() -> Outcome {
    let device = or_skip!(fresh_device());
    for value in 0..50u32 {
        let buffer = device.upload(&[value; 16])?;
        let _ = pin!(buffer.to_vec_async()).poll(&mut Context::from_waker(Waker::noop()));
        assert_eq!(buffer.to_vec()?, [value; 16]);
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
