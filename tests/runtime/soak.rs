//! Launches of random sizes on four threads. `SOAK_LAUNCHES` sets how many.

use std::sync::Barrier;
use std::{env, fs, thread};

use kernel_runtime::prelude::*;
use kernel_tests::fresh_device;

use crate::support::{Outcome, add, or_skip, output_of};

const THREADS: usize = 4;
const STAGES: usize = 10;

/// A size from Linux's report on this process, or 0 elsewhere.
pub fn process_bytes(name: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find(|line| line.starts_with(name));
    line.map_or(0, |line| line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() << 10)
}

/// Chains of launches through new buffers. Every launch counts in the result of its chain.
fn churn(device: &Device, random: &mut fastrand::Rng, mut launches: usize) -> Outcome {
    while launches > 0 {
        let most = 1 << random.u32(..15);
        let (len, steps) = (random.usize(1..=most), random.usize(1..300).min(launches));
        let start = Vec::from_iter((0..len).map(|_| random.u32(..1 << 20)));
        let (mut x, mut skip, mut total) = (device.upload(&start)?, 0, 0);
        for _ in 0..steps {
            let (amount, next_skip, spare) =
                (random.u32(..100), random.usize(..5), 1 << random.u32(..17));
            let mut y = device.empty(next_skip + len + random.usize(..spare))?;
            add(x.slice(skip..skip + len)?, y.slice_mut(next_skip..next_skip + len)?, amount)?;
            (x, skip, total) = (y, next_skip, total + amount);
        }
        assert!(
            x.slice(skip..skip + len)?.to_vec()?.into_iter().eq(start.iter().map(|x| x + total))
        );
        launches -= steps;
    }
    Ok(())
}

#[test]
#[ignore = "another test runs it in a process of its own, whose memory it measures"]
fn soak() -> Outcome {
    let launches = env::var("SOAK_LAUNCHES").map_or(40_000, |count| count.parse().unwrap());
    let (device, pause) = (or_skip!(fresh_device()), Barrier::new(THREADS));
    let work = |seed| {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut results = Vec::new();
        for _ in 0..STAGES {
            // A failure must not leave the others waiting.
            let stage = || churn(&device, &mut random, launches / THREADS / STAGES);
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(stage));
            pause.wait();
            results.push((result, process_bytes("VmRSS"), device.memory_stats()));
        }
        results
    };
    let threads = thread::scope(|scope| {
        Vec::from_iter((0..THREADS).map(|seed| scope.spawn(move || work(seed))))
            .into_iter()
            .map(|t| t.join().unwrap())
            .collect::<Vec<_>>()
    });
    let resident = Vec::from_iter(threads[0].iter().map(|(_, resident, _)| resident >> 20));
    println!(
        "{launches} launches on {}\nMiB resident after each tenth: {resident:?}",
        device.info()
    );
    println!("{:?}", device.memory_stats());
    for (result, _, stats) in threads.into_iter().flatten() {
        result.unwrap()?;
        assert!(stats.pooled_bytes + stats.staging_bytes < 100 << 20, "{stats:?}");
    }
    assert_eq!(device.memory_stats().live_bytes, 0);
    assert!(resident[STAGES - 1] <= resident[STAGES / 2 - 1] + 8, "memory grew");
    Ok(())
}

#[test]
fn a_short_soak_gives_right_results_in_flat_memory() {
    assert!(output_of("soak::soak", &[]).contains("1 passed"));
}
