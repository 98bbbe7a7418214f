use kernel_tests::fresh_device;

use crate::support::{Outcome, add, count_to, or_skip};

#[test]
fn a_steady_loop_allocates_only_in_its_first_round() -> Outcome {
    let device = or_skip!(fresh_device());
    for _ in 0..50 {
        let mut y = device.empty(1000)?;
        add(&device.upload(&[1; 1000])?, &mut y, 1)?;
        assert_eq!(device.memory_stats().live_bytes, 4096);
    }
    let stats = device.memory_stats();
    assert_eq!((stats.allocations, stats.reuses), (2, 98));
    assert_eq!((stats.live_bytes, stats.pooled_bytes), (0, 8192));
    assert_eq!(stats.peak_bytes, 8192);
    Ok(())
}

#[test]
fn nothing_stale_shows_in_a_reused_block() -> Outcome {
    let device = or_skip!(fresh_device());
    for len in [1, 3, 255, 100_001] {
        drop(device.upload(&vec![0xffu8; len + 1])?);
        let reuses = device.memory_stats().reuses;
        assert!(device.zeros::<u8>(len)?.to_vec()? == vec![0; len]);
        assert_eq!(device.memory_stats().reuses, reuses + 1);
    }
    Ok(())
}

#[test]
fn ever_different_sizes_stay_bounded() -> Outcome {
    let device = or_skip!(fresh_device());
    let (mut total, mut next) = (device.zeros(1)?, device.zeros(1)?);
    for round in 1..=100 {
        // Blocks are freed while launches that use them are still queued.
        let mut scratch = device.empty(round * 40_000)?;
        add(&total, scratch.slice_mut(..1)?, 1)?;
        add(&scratch, &mut next, 0)?;
        std::mem::swap(&mut total, &mut next);
        let stats = device.memory_stats();
        assert!(stats.live_bytes + stats.pooled_bytes <= 2 * stats.peak_bytes + (64 << 20));
    }
    assert_eq!(total.to_vec()?, [100]);
    Ok(())
}

#[test]
fn more_combinations_than_the_bind_group_cache_holds() -> Outcome {
    let device = or_skip!(fresh_device());
    let inputs: Result<Vec<_>, _> = (0..70).map(|i| device.upload(&[i])).collect();
    let inputs = inputs?;
    let outputs: Result<Vec<_>, _> = (0..70).map(|_| device.zeros(70)).collect();
    for output in &mut outputs? {
        for (i, input) in inputs.iter().enumerate() {
            add(input, output.slice_mut(i..=i)?, 0)?;
        }
        assert_eq!(output.to_vec()?, count_to(70));
    }
    Ok(())
}
