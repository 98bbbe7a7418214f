use std::pin::pin;
use std::task::{Context, Waker};
use std::thread;

use kernel_runtime::prelude::*;
use kernel_tests::{device, fresh_device};

use crate::ordering::follow_a_model;
use crate::support::{Outcome, add, or_skip};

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
