use std::path::{Path, PathBuf};
use std::{fs, thread};

use kernel_runtime::prelude::*;
use kernel_runtime::wgpu;
use kernel_tests::{fresh_device, fresh_gpu};

use crate::support::{Outcome, assert_error, or_skip, output_of};

const FILE: &str = "winners-v1.txt";

/// The first, and so the default, is hundreds of times slower.
const CANDIDATES: [u32; 2] = [20_000, 1];

/// Adds 1 to each count, and notes its `rounds`.
#[kernel(workgroup_size = 8)]
fn count(rounds: u32, counts: &mut [u32], notes: &mut [[u32; 2]]) {
    let i = global_id().x;
    let mut noise = counts[i];
    for round in 0..rounds {
        // On a busy machine, a wait for a software driver takes a millisecond by itself.
        #[unroll]
        for _ in 0..12 {
            noise = (noise ^ round).wrapping_mul(noise | 3);
        }
    }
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
    kernel_tests::block_on(device.tune_async(|| choose(&device, 1, &CANDIDATES)))?;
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

/// Tunes a launch that counts in `counts`, and gives how many choices were measured.
fn tune_on(mut counts: ViewMut<u32>, then: impl FnOnce() -> Outcome) -> Result<usize, Error> {
    let device = counts.device().clone();
    let mut notes = device.zeros(16)?;
    let (tuned, ()) = device.tune(|| {
        device.launch_fastest("count", &[], &[2, 1], |rounds| {
            count::launch(&device, Grid::threads(16), rounds, &mut counts, &mut notes)
        })?;
        then()
    })?;
    assert_eq!(notes.to_vec()?[0][0], 2);
    Ok(tuned.len())
}

#[test]
fn a_trial_copies_only_the_views_in_use() -> Outcome {
    let device = or_skip!(fresh_device());
    let mut cache = device.zeros::<u32>(1 << 20)?;
    assert_eq!(tune_on(cache.slice_mut(1_000_001..1_000_017)?, || Ok(()))?, 1);
    assert!(device.memory_stats().peak_bytes < (4 << 20) + 4096, "{:?}", device.memory_stats());
    assert_eq!(cache.slice(1_000_000..1_000_018)?.to_vec()?, [&[0][..], &[1; 16], &[0]].concat());
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn expect_first(triples: &[[u32; 3]], halves: &[u16], state: &mut [u32]) {
    assert!(triples[0][0] == 3000 && halves[0] == 3001 && state[0] == 5);
    state[0] += 1;
}

#[test]
fn each_trial_sees_the_contents_that_the_call_saw() -> Outcome {
    let device = Device::checked_with(&Default::default())?;
    let mut words = device.upload(&Vec::from_iter(0..6000u32))?;
    let mut state = device.upload(&[4, 5])?;
    let (tuned, ()) = device.tune(|| {
        device.launch_fastest("expect", &[], &[0, 1], |_| {
            let (triples, halves) = (words.slice(3000..3006)?, words.slice(3001..3100)?);
            let (grid, state) = (Grid::threads(1), state.slice_mut(1..)?);
            expect_first::launch(&device, grid, triples.cast()?, halves.cast()?, state)
        })?;
        words.fill(0)
    })?;
    assert_eq!((tuned.len(), state.to_vec()?), (1, vec![4, 6]));
    Ok(())
}

#[test]
fn the_work_is_done_when_there_is_no_memory_for_a_trial() -> Outcome {
    let device = or_skip!(fresh_device());
    let mut counts = device.zeros::<u32>(1 << 18)?;
    device.set_memory_budget(Some(3 << 19));
    assert_eq!(tune_on(counts.view_mut(), || Ok(()))?, 0);
    // The copies fit, but not beside what the program allocates next.
    device.set_memory_budget(Some(7 << 19));
    assert_eq!(tune_on(counts.view_mut(), || device.zeros::<u32>(1 << 19).map(drop))?, 0);
    assert_eq!(tune_on(counts.view_mut(), || Ok(()))?, 1);
    assert_eq!(counts.slice(..1)?.to_vec()?, [3]);
    Ok(())
}

#[test]
fn the_work_is_done_on_a_buffer_that_cannot_be_copied() -> Outcome {
    let device = or_skip!(fresh_gpu());
    let raw = device.as_wgpu().unwrap().0.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 64,
        usage: wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    });
    assert_eq!(tune_on(Buffer::from_wgpu(&device, raw)?.view_mut(), || Ok(()))?, 0);
    Ok(())
}

#[test]
fn the_default_stands_in_for_a_winner_that_refuses_a_size_at_once() -> Outcome {
    let device = or_skip!(fresh_device());
    tune(&device, 100)?;
    let (mut counts, mut notes) = (device.zeros(16)?, device.zeros(16)?);
    let mut refuse = |is_late: bool| {
        device.launch_fastest("count", &[101], &CANDIDATES, |rounds| {
            if rounds > 1 || is_late {
                count::launch(&device, Grid::threads(16), rounds, &mut counts, &mut notes)?;
            }
            if rounds > 1 { Ok(()) } else { Err(Error::unsupported("it", "an odd size")) }
        })
    };
    refuse(false)?;
    assert_error(refuse(true), &["an odd size"]);
    assert_eq!(counts.to_vec()?, [2; 16]);
    Ok(())
}

#[test]
fn deleting_the_cache_makes_an_open_device_measure_again() -> Outcome {
    let (folder, device) = (empty_folder("deleted"), Device::cpu()?);
    device.set_tuning_cache(&folder);
    assert_eq!([tune(&device, 1)?, tune(&device, 1)?], [1, 0]);
    fs::remove_file(folder.join(FILE)).unwrap();
    assert_eq!(tune(&device, 1)?, 1);

    fs::remove_file(folder.join(FILE)).unwrap();
    device.set_tuning_cache(&folder);
    assert!(!folder.join(FILE).exists());
    assert_eq!(choose(&device, 1, &CANDIDATES)?, 20_000);
    Ok(())
}

#[test]
fn a_named_candidate_runs_whatever_has_won() -> Outcome {
    let Some(device) = fresh_device() else { return Ok(()) };
    let usual = || choose(&device, 16, &[2, 3]);
    assert_eq!(device.with_candidate("3", usual)?, (true, 3));
    assert_eq!(device.with_candidate("4", usual)?, (false, 2));
    assert_eq!(usual()?, 2);
    tune(&device, 16)?;
    assert_eq!(
        device.with_candidate("20000", || choose(&device, 16, &CANDIDATES))?,
        (true, 20_000)
    );
    Ok(())
}
