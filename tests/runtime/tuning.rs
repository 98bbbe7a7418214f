use std::fs;
use std::path::{Path, PathBuf};
use std::thread;

use kernel_runtime::prelude::*;
use kernel_tests::fresh_device;

use crate::support::{Outcome, assert_error, or_skip, output_of};

const FILE: &str = "winners-v1.txt";

/// The first, and so the default, is hundreds of times slower.
const CANDIDATES: [u32; 2] = [20_000, 1];

/// Adds 1 to each count, and notes its `rounds`.
#[kernel(workgroup_size = 8)]
fn count(rounds: u32, counts: &mut [u32], notes: &mut [[u32; 2]]) {
    let i = global_id().x;
    let noise = (0..rounds).fold(counts[i], |x, round| (x ^ round).wrapping_mul(x | 3));
    counts[i] += 1;
    notes[i] = [rounds, noise];
}

/// Gives the candidate that ran.
fn choose(device: &Device, size: usize, candidates: &[u32]) -> Result<u32, Error> {
    let (mut counts, mut notes) = (device.zeros(16)?, device.zeros(16)?);
    device.launch_fastest("count", &[size], candidates, |rounds| {
        count::launch(device, Grid::threads(16), rounds, &mut counts, &mut notes)
    })?;
    assert_eq!(counts.to_vec()?, [1; 16]);
    Ok(notes.to_vec()?[0][0])
}

fn tune(device: &Device, size: usize) -> Result<usize, Error> {
    Ok(device.tune(|| choose(device, size, &CANDIDATES))?.0.len())
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("tuning-{name}"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn with_cache(folder: &Path) -> Option<Device> {
    fresh_device().inspect(|device| device.set_tuning_cache(folder))
}

#[test]
fn the_first_candidate_runs_until_a_faster_one_is_measured() -> Outcome {
    let device = or_skip!(fresh_device());
    assert_eq!(choose(&device, 100, &CANDIDATES)?, 20_000);
    let (tuned, ran) = device.tune(|| choose(&device, 100, &CANDIDATES))?;
    assert_eq!((ran, tuned.len(), tuned[0].times.len()), (20_000, 1, 2));
    assert!(tuned[0].to_string().starts_with("count [100]: 1 wins (20000 in "), "{}", tuned[0]);

    let chosen = [64, 65, 128, 129].map(|size| choose(&device, size, &CANDIDATES).unwrap());
    assert_eq!(chosen, [20_000, 1, 1, 20_000]);
    assert_eq!(choose(&device, 100, &[3, 1])?, 3);
    assert_eq!(tune(&device, 100)?, 0);
    Ok(())
}

#[test]
fn trials_leave_the_buffers_and_the_memory_as_they_were() -> Outcome {
    let device = or_skip!(fresh_device());
    let (mut counts, mut notes) = (device.upload(&[7; 32])?, device.zeros(16)?);
    let before = device.memory_stats().live_bytes;
    let (tuned, ()) = device.tune(|| {
        (0..3).try_for_each(|_| {
            device.launch_fastest("count", &[16], &[2, 1], |rounds| {
                let counts = counts.slice_mut(8..24)?;
                count::launch(&device, Grid::threads(16), rounds, counts, &mut notes)
            })
        })
    })?;
    assert_eq!(tuned.len(), 1);
    assert_eq!(counts.to_vec()?, [&[7; 8][..], &[10; 16], &[7; 8]].concat());
    assert!(notes.to_vec()?.iter().all(|note| note[0] == 2));
    assert_eq!(device.memory_stats().live_bytes, before);
    Ok(())
}

#[test]
fn the_async_form_tunes_too() -> Outcome {
    let device = or_skip!(fresh_device());
    pollster::block_on(device.tune_async(|| choose(&device, 1, &CANDIDATES)))?;
    assert_eq!(choose(&device, 1, &CANDIDATES)?, 1);
    Ok(())
}

#[test]
fn an_unsupported_candidate_is_left_out_and_other_errors_end_the_tuning() -> Outcome {
    let device = or_skip!(fresh_device());
    let tune_with = |name, error: fn() -> Error| {
        let launch = |fails| if fails { Err(error()) } else { Ok(()) };
        device.tune(|| device.launch_fastest(name, &[], &[false, true], launch))
    };
    let (tuned, ()) = tune_with("first", || Error::unsupported("it", "too large"))?;
    assert_eq!((tuned[0].times.len(), &*tuned[0].winner), (1, "false"));
    assert_error(tune_with("second", || Error::invalid_argument("it", "broken")), &["broken"]);
    assert_error(choose(&device, 1, &[]), &["count", "no candidate"]);
    assert_error(device.record(|| device.tune(|| Ok(()))).map(drop), &["`tune`", "record"]);
    Ok(())
}

#[test]
fn a_cache_carries_winners_to_the_same_adapter_alone() -> Outcome {
    let folder = empty_folder("carried").join("not yet there");
    let device = or_skip!(fresh_device());
    tune(&device, 1)?;
    device.set_tuning_cache(&folder);
    tune(&device, 2)?;

    let next = or_skip!(with_cache(&folder));
    assert_eq!([1, 2, 3].map(|size| choose(&next, size, &CANDIDATES).unwrap()), [1, 1, 20_000]);
    let other = Device::checked_with(&"subgroup=128".parse()?)?;
    other.set_tuning_cache(&folder);
    assert_eq!(choose(&other, 1, &CANDIDATES)?, 20_000);
    Ok(())
}

#[test]
fn damage_costs_only_its_own_lines() -> Outcome {
    let (folder, device) = (empty_folder("damaged"), Device::cpu()?);
    device.set_tuning_cache(&folder);
    [1, 2].into_iter().try_for_each(|size| tune(&device, size).map(drop))?;
    let whole = fs::read(folder.join(FILE)).unwrap();
    let last_line = whole.iter().rposition(|&byte| byte == b'\n').unwrap() + 1;

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let (mut bytes, place) = (whole.clone(), random.usize(last_line..whole.len()));
        if random.bool() {
            bytes[place] ^= random.u8(1..);
        } else {
            bytes.truncate(place);
        }
        fs::write(folder.join(FILE), bytes).unwrap();
        let device = Device::cpu()?;
        device.set_tuning_cache(&folder);
        assert_eq!([1, 2].map(|size| choose(&device, size, &CANDIDATES).unwrap()), [1, 20_000]);
    }

    // A later winner is still found behind the damage.
    tune(&device, 3)?;
    let device = Device::cpu()?;
    device.set_tuning_cache(&folder);
    assert_eq!(choose(&device, 3, &CANDIDATES)?, 1);
    Ok(())
}

#[test]
fn a_cache_that_cannot_be_written_keeps_winners_in_memory() -> Outcome {
    let folder = empty_folder("unwritable");
    let precious = folder.join("precious");
    fs::write(&precious, "mine").unwrap();
    fs::create_dir_all(folder.join("folder").join(FILE)).unwrap();
    fs::create_dir(folder.join("link")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&precious, folder.join("link").join(FILE)).unwrap();

    for name in ["precious", "precious/below", "folder", "link"] {
        let device = Device::cpu()?;
        device.set_tuning_cache(folder.join(name));
        tune(&device, 1)?;
        assert_eq!(choose(&device, 1, &CANDIDATES)?, 1);
    }
    assert_eq!(fs::read_to_string(precious).unwrap(), "mine");
    Ok(())
}

#[test]
#[ignore = "another test runs it in two processes"]
fn tune_sizes() -> Outcome {
    let [folder, first] = ["FOLDER", "FIRST"].map(|name| std::env::var(name).unwrap());
    let device = Device::cpu()?;
    device.set_tuning_cache(folder);
    (first.parse().unwrap()..16)
        .step_by(2)
        .try_for_each(|bit: u32| tune(&device, 1 << bit).map(drop))
}

#[test]
fn two_processes_share_a_cache() -> Outcome {
    let folder = empty_folder("shared");
    let path = folder.to_str().unwrap();
    thread::scope(|scope| {
        for first in ["0", "1"] {
            scope.spawn(move || output_of("tune_sizes", &[("FOLDER", path), ("FIRST", first)]));
        }
    });
    let device = Device::cpu()?;
    device.set_tuning_cache(&folder);
    assert!((0..16).all(|bit| choose(&device, 1 << bit, &CANDIDATES).unwrap() == 1));
    Ok(())
}

#[test]
fn a_file_of_version_1_opens() -> Outcome {
    let folder = empty_folder("version-1");
    fs::write(folder.join(FILE), include_str!("winners-v1.txt")).unwrap();
    let device = Device::checked_with(&Default::default())?;
    device.set_tuning_cache(folder);
    assert_eq!([1, 100].map(|size| choose(&device, size, &CANDIDATES).unwrap()), [20_000, 1]);
    Ok(())
}
