use std::time::Duration;

use kernel_runtime::prelude::*;
use kernel_runtime::{EventKind, Profile, Work};
use kernel_tests::fresh_device;
use kernels::Tensor;
use web_time::Instant;

use crate::support::{Outcome, add, assert_error, or_skip, small_device};

/// The small one has no timestamps.
fn own_devices() -> impl Iterator<Item = Device> {
    fresh_device().into_iter().chain(small_device())
}

fn counts(profile: &Profile, kind: EventKind) -> Vec<(String, u64)> {
    let totals = profile.totals().into_iter().filter(|total| total.kind == kind);
    let mut counts = Vec::from_iter(totals.map(|total| (total.name, total.count)));
    counts.sort();
    counts
}

#[test]
fn each_launch_and_transfer_is_an_event_in_order() -> Outcome {
    for device in own_devices() {
        let mut y = device.zeros(100)?;
        add(&device.zeros(1)?, &mut y, 1)?;
        let (start, profiler) = (Instant::now(), device.profile()?);
        let mut x = device.upload(&[1; 100])?;
        add(&x, &mut y, 1)?;
        x.slice_mut(..10)?.copy_from(y.slice(..10)?)?;
        x.slice_mut(10..30)?.fill(3)?;
        assert_error(add(&Device::cpu()?.zeros(1)?, &mut y, 1), &["another device"]);
        assert_eq!(x.slice(9..11)?.to_vec()?, [2, 3]);
        let profile = kernel_tests::block_on(profiler.finish_async())?;

        let events = profile.events();
        let seen =
            Vec::from_iter(events.iter().map(|event| (event.name.as_str(), event.work.bytes)));
        assert_eq!(
            seen,
            [("upload", 400), ("add", 0), ("copy", 40), ("fill", 80), ("download", 8)]
        );
        assert!(events.windows(2).all(|pair| pair[0].end <= pair[1].start), "{events:?}");
        assert!(events[4].end <= start.elapsed(), "{events:?}");
        // A browser's clock may not tick during so short a launch.
        assert!(events[1].time > Duration::ZERO || cfg!(target_arch = "wasm32"), "{events:?}");
    }
    Ok(())
}

#[test]
fn library_calls_have_their_work_and_the_time_of_their_parts() -> Outcome {
    let device = or_skip!(fresh_device());
    // Large enough for a browser's clock, which ticks each 0.1 ms.
    let (a, b) =
        (Tensor::<f32>::zeros(&device, &[200, 150])?, Tensor::zeros(&device, &[150, 200])?);
    let profiler = device.profile()?;
    {
        let _layer = device.operation("layer", || Work::new(1, 2));
        kernels::silu(&kernels::matmul(&a, &b)?)?;
    }
    kernels::matmul(&a, &b)?;
    let profile = profiler.finish()?;

    let totals = profile.totals();
    let total = |name: &str| totals.iter().find(|total| total.name == name).unwrap();
    let product = total("matmul");
    assert_eq!((product.count, product.work), (2, Work::new(2 * 12_000_000, 2 * 4 * 100_000)));
    let rate = 24e6 / product.time.as_nanos() as f64;
    assert_eq!(product.gigaflops_per_second(), Some(rate));
    let parts = totals.iter().filter(|total| total.kind != EventKind::Operation);
    assert_eq!(parts.map(|total| total.time).sum::<Duration>(), product.time + total("silu").time);
    assert!(total("layer").time > total("silu").time);

    let table = profile.to_string();
    let row = table.lines().find(|line| line.starts_with("matmul ")).unwrap();
    assert!(table.contains("GFLOP/s") && row.contains(&format!("{rate:.2}")), "{table}");
    Ok(())
}

#[test]
fn each_replay_repeats_the_recorded_operations() -> Outcome {
    for device in own_devices() {
        let (x, mut y) = (device.zeros(1)?, device.zeros(1)?);
        let (recording, ()) = device.record(|| {
            let _twice = device.operation("twice", Work::default);
            add(&x, &mut y, 1).and_then(|()| add(&x, &mut y, 1))
        })?;
        let profiler = device.profile()?;
        let outer = device.operation("all", Work::default);
        (0..3).try_for_each(|_| recording.replay())?;
        drop(outer);
        let profile = profiler.finish()?;
        assert_eq!(
            counts(&profile, EventKind::Operation),
            [("all".into(), 1), ("twice".into(), 3)]
        );
        assert_eq!(counts(&profile, EventKind::Kernel), [("add".into(), 6)]);
    }
    Ok(())
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn the_trace_is_json_whose_tracks_do_not_overlap() -> Outcome {
    let device = or_skip!(fresh_device());
    let profiler = device.profile()?;
    let work = || {
        let _operation = device.operation("a \"quoted\"\n\\name", || Work::new(10, 20));
        let (x, mut y) = (device.zeros(64)?, device.zeros(64)?);
        // More than one set of queries holds.
        (0..1500).try_for_each(|_| add(&x, &mut y, 1))
    };
    std::thread::scope(|scope| {
        [scope.spawn(work), scope.spawn(work)].map(|t| t.join().unwrap().unwrap())
    });
    let profile = profiler.finish()?;
    assert_eq!(counts(&profile, EventKind::Kernel), [("add".into(), 3000)]);

    let trace: serde_json::Value = serde_json::from_str(&profile.trace_json()).unwrap();
    let slices = trace["traceEvents"].as_array().unwrap().iter().filter(|entry| entry["ph"] == "X");
    assert_eq!(slices.clone().count(), profile.events().len());
    let mut ends = std::collections::HashMap::new();
    for (slice, event) in slices.zip(profile.events()) {
        let nanoseconds = |key| (slice[key].as_f64().unwrap() * 1e3).round() as u128;
        let (start, end) = (nanoseconds("ts"), nanoseconds("ts") + nanoseconds("dur"));
        assert_eq!((start, end), (event.start.as_nanos(), event.end.as_nanos()));
        assert_eq!(slice["name"], event.name);
        assert!(ends.insert(slice["tid"].as_u64(), end).unwrap_or(0) <= start);
    }
    Ok(())
}

#[test]
fn one_profile_runs_at_a_time_and_none_costs_nothing() -> Outcome {
    let device = or_skip!(fresh_device());
    let profiler = device.profile()?;
    assert_error(device.profile(), &["in progress"]);
    let x = device.upload(&[1u32])?;
    drop(profiler);
    drop(device.operation("unseen", || panic!("the work is not asked for")));
    assert_eq!(x.to_vec()?, [1]);
    let profile = device.profile()?.finish()?;
    assert!(profile.events().is_empty() && profile.to_string().starts_with("busy for 0.000 ms"));
    Ok(())
}
