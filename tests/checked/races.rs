use kernel_runtime::checked::{Fault, Options, Report};
use kernel_runtime::prelude::*;

use crate::support::{Outcome, assert_marked, checked, expect};

#[track_caller]
fn assert_clash(report: &Report, place: (&str, &[u64]), marks: [&str; 2], actions: [&str; 2]) {
    assert_eq!((report.memory.as_deref(), &report.index[..]), (Some(place.0), place.1));
    let points = [report.earlier.as_ref().unwrap(), &report.at];
    assert_ne!(points[0].global_id, points[1].global_id);
    assert_eq!(points.map(|point| point.action), actions);
    points.iter().zip(marks).for_each(|(point, mark)| assert_marked(point.location, mark));
}

/// Two rounds of passing values to a neighbour. `missing` is the barrier to leave out.
#[kernel(workgroup_size = 64)]
fn rotate(missing: u32, x: &mut [u32]) {
    let (tile, i): (&mut [u32; 64], _) = (shared(), local_index());
    let mut value = x[global_id().x];
    for _ in 0..2 {
        tile[i] = value; // put
        if missing != 1 {
            barrier();
        }
        value = tile[(i + 1) % 64]; // take
        if missing != 2 {
            barrier();
        }
    }
    x[global_id().x] = value;
}

#[test]
fn a_missing_barrier_is_a_race_with_both_accesses() -> Outcome {
    let device = checked();
    let mut x = device.upload(&Vec::from_iter(0..128))?;
    let mut launch = |missing| rotate::launch(&device, Grid::groups(2), missing, &mut x);
    launch(0)?;
    let report = expect(Fault::Race, launch(1));
    assert_clash(&report, ("tile", &[1]), ["put", "take"], ["written", "read"]);
    assert!(report.to_string().contains("`tile[1]`: two invocations"), "{report}");
    let report = expect(Fault::Race, launch(2));
    assert_clash(&report, ("tile", &[0]), ["take", "put"], ["read", "written"]);
    assert_eq!(x.to_vec()?[..3], [2, 3, 4]);
    Ok(())
}

#[kernel(workgroup_size = 4)]
fn in_storage(case: u32, x: &mut [u32], bytes: &mut [u8]) {
    let (i, lane, group) = (global_id().x, local_index(), group_id().x);
    match case {
        0 => x[0] = 1,               // same value
        1 if lane == 0 => x[0] += 1, // total
        2 if i < 7 => {
            let next = x[i + 1]; // next
            assign(&mut x[i], next);
        }
        1 | 2 => {}
        3 => {
            if lane == 3 {
                bytes[8 + group] = x[9] as u8; // early
            }
            if i == 7 {
                x[9] = 1; // late
            }
        }
        4 => bytes[i / 2] = 1, // byte
        _ => bytes[i] = x[0] as u8,
    }
}

#[device]
fn assign(target: &mut u32, value: u32) {
    *target = value; // own
}

#[test]
fn races_in_storage_are_found_within_and_between_workgroups() -> Outcome {
    let device = checked();
    let (mut x, mut bytes) = (device.zeros(16)?, device.zeros(16)?);
    let mut launch = |case| in_storage::launch(&device, Grid::groups(2), case, &mut x, &mut bytes);
    assert_clash(&expect(Fault::Race, launch(0)), ("x", &[0]), ["same value"; 2], ["written"; 2]);
    let report = expect(Fault::Race, launch(1));
    assert_clash(&report, ("x", &[0]), ["total"; 2], ["written", "read"]);
    assert!(report.message.contains("two workgroups") && report.at.group_id == [1, 0, 0]);
    assert_clash(
        &expect(Fault::Race, launch(2)),
        ("x", &[1]),
        ["next", "own"],
        ["read", "written"],
    );
    assert_clash(
        &expect(Fault::Race, launch(3)),
        ("x", &[9]),
        ["early", "late"],
        ["read", "written"],
    );
    assert_clash(&expect(Fault::Race, launch(4)), ("bytes", &[0]), ["byte"; 2], ["written"; 2]);
    // Bytes of one word are separate places, all may read one, and launches are ordered.
    launch(5).and_then(|()| launch(5))
}

#[kernel(workgroup_size = 8)]
fn through_storage(x: &mut [u32]) {
    let i = global_id().x;
    x[i] = i as u32; // mine
    barrier();
    let other = x[(i + 1) % x.len()]; // other
    barrier();
    x[i] = other;
}

#[test]
fn a_barrier_orders_storage_only_within_its_workgroup() -> Outcome {
    let device = checked();
    through_storage::launch(&device, Grid::groups(1), &mut device.zeros(8)?)?;
    let report = expect(
        Fault::Race,
        through_storage::launch(&device, Grid::groups(2), &mut device.zeros(16)?),
    );
    assert_clash(&report, ("x", &[8]), ["other", "mine"], ["read", "written"]);
    Ok(())
}

#[test]
fn a_subgroup_operation_is_no_barrier() -> Outcome {
    #[kernel(workgroup_size = 4)]
    fn in_lockstep(y: &mut [u32]) {
        let tile: &mut [[Vec3<u32>; 2]; 2] = shared();
        let i = local_index();
        tile[i / 2][i % 2] = vec3(1, 2, 3); // put
        y[i] = subgroup::sum(1) + tile[1][1].z; // take
    }

    let device = checked();
    let report =
        expect(Fault::Race, in_lockstep::launch(&device, Grid::groups(1), &mut device.zeros(4)?));
    assert_clash(&report, ("tile", &[1, 1]), ["put", "take"], ["written", "read"]);
    Ok(())
}

#[kernel(workgroup_size = 32)]
fn histogram(clears: usize, waits: bool, x: &[u32], bins: &[AtomicU32], total: &[AtomicF32]) {
    let (own, i): (&[AtomicU32; 4], _) = (shared(), local_index());
    if i < clears {
        own[i].store(0, Ordering::Relaxed); // clear
    }
    if waits {
        barrier();
    }
    own[x[global_id().x] as usize % 4].fetch_add(1, Ordering::Relaxed); // count
    total[0].fetch_add(0.5, Ordering::Relaxed);
    barrier();
    if i < 4 {
        bins[i].fetch_add(own[i].load(Ordering::Relaxed), Ordering::Relaxed);
    }
}

#[test]
fn atomics_do_not_race_but_must_be_initialised() -> Outcome {
    let device = checked();
    let (x, mut bins, mut total) =
        (device.upload(&Vec::from_iter(1..=96))?, device.zeros(4)?, device.zeros(1)?);
    let mut launch = |clears, waits| {
        histogram::launch(&device, Grid::groups(3), clears, waits, &x, &mut bins, &mut total)
    };
    let report = expect(Fault::Unwritten, launch(3, true));
    assert_eq!(report.message, "nothing has written `own[3]`");
    assert_marked(report.at.location, "count");
    assert_clash(
        &expect(Fault::Unwritten, launch(4, false)),
        ("own", &[1]),
        ["clear", "count"],
        ["written", "read"],
    );
    launch(4, true)?;
    assert_eq!((bins.to_vec()?, total.to_vec()?), (vec![24; 4], vec![48.0]));
    Ok(())
}

#[test]
fn each_workgroup_must_write_its_own_shared_memory() -> Outcome {
    #[kernel(workgroup_size = 4)]
    fn ragged(x: &[u32], y: &mut [u32]) {
        let (tile, found): (&mut [u32; 4], &mut [Option<u32>; 4]) = (shared(), shared());
        let (i, lane) = (global_id().x, local_index());
        found[lane] = None;
        if i < x.len() {
            tile[lane] = x[i];
        }
        barrier();
        let first = found[0];
        y[i] = tile[3 - lane] + first.unwrap_or(0); // read
    }

    let device = checked();
    let (x, mut y) = (device.zeros(8)?, device.zeros(8)?);
    ragged::launch(&device, Grid::groups(2), &x, &mut y)?;
    let report =
        expect(Fault::Unwritten, ragged::launch(&device, Grid::groups(2), x.slice(..7)?, &mut y));
    assert_eq!((report.index, report.at.global_id), (vec![3], [4, 0, 0]));
    assert_marked(report.at.location, "read");
    Ok(())
}

#[test]
fn a_barrier_can_be_ignored_by_its_line() -> Outcome {
    let line =
        include_str!("races.rs").lines().position(|line| line.trim() == "barrier();").unwrap();
    let device =
        Device::checked_with(&Options::new().ignore_barrier("checked/races.rs", line as u32 + 1))?;
    expect(Fault::Race, rotate::launch(&device, Grid::groups(1), 0, &mut device.zeros(64)?));
    Ok(())
}

/// Each invocation follows its own script, in which 0 is nothing, `2p + 1` reads `p` and `2p + 2` writes it.
#[kernel(workgroup_size = 3)]
fn scripted(scripts: &[[[u32; 2]; 3]], x: &mut [u32], sums: &mut [u32]) {
    for epoch in scripts[global_id().x] {
        for step in epoch {
            if step % 2 == 1 {
                sums[global_id().x] += x[step as usize / 2];
            } else if step > 0 {
                x[step as usize / 2 - 1] = 1;
            }
        }
        barrier();
    }
}

#[test]
fn random_accesses_race_exactly_when_the_definition_says_so() -> Outcome {
    let (device, mut random, mut races) = (checked(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut step = || match random.u32(..30) {
            0 => 2 + 2 * random.u32(..3),
            1..4 => 1 + 2 * random.u32(..3),
            _ => 0,
        };
        let scripts: [[[u32; 2]; 3]; 6] = [(); 6].map(|()| [(); 3].map(|()| [step(), step()]));
        let accesses = Vec::from_iter(
            (0..36)
                .map(|i| (i / 6, i / 2 % 3, scripts[i / 6][i / 2 % 3][i % 2]))
                .filter(|access| access.2 > 0),
        );
        let has_race = accesses.iter().any(|&(who, epoch, step)| {
            accesses.iter().any(|&(other, when, next)| {
                let is_ordered = who == other || who / 3 == other / 3 && epoch != when;
                step % 2 == 0 && (step - 1) / 2 == (next - 1) / 2 && !is_ordered
            })
        });
        let (mut x, mut sums) = (device.zeros(3)?, device.zeros(6)?);
        let result = scripted::launch(
            &device,
            Grid::groups(2),
            &device.upload(&scripts)?,
            &mut x,
            &mut sums,
        );
        assert_eq!(result.is_err(), has_race, "{scripts:?}: {result:?}");
        races += usize::from(has_race);
    }
    assert!((300..2700).contains(&races), "{races}");
    Ok(())
}

#[test]
fn a_field_of_a_shared_array_is_named_as_the_kernel_writes_it() -> Outcome {
    #[device]
    #[derive(Clone, Copy)]
    struct Bin {
        count: u32,
        sums: [f32; 2],
    }

    #[kernel(workgroup_size = 2)]
    fn fill(y: &mut [f32]) {
        let bins: &mut [Bin; 4] = shared();
        bins[local_index()].count = 1;
        bins[3].sums[1] = y[0];
        barrier();
        y[1 + local_index()] = bins[3].sums[1] + bins[local_index()].count as f32;
    }

    let device = checked();
    let report = expect(Fault::Race, fill::launch(&device, Grid::groups(1), &mut device.zeros(3)?));
    assert!(report.message.starts_with("`bins[3].sums[1]`:"), "{report}");
    assert_eq!((report.memory.as_deref(), report.index), (Some("bins.sums"), vec![3, 1]));
    Ok(())
}
