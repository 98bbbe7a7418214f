use kernel_runtime::checked::Fault;
use kernel_runtime::prelude::*;

use crate::support::{Outcome, assert_marked, checked, expect};

#[device]
const PRIMES: [u32; 4] = [2, 3, 5, 7];

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Row {
    cells: [u32; 4],
}

/// Everything has 4 elements, so only `i = 4` is out of range.
#[kernel(workgroup_size = 8)]
fn stray(case: u32, last: usize, x: &[u32], rows: &[Row], counts: &[AtomicU32], y: &mut [u32]) {
    let tile: &mut [[u32; 4]; 2] = shared();
    let i = local_id().x;
    if i > last {
        return;
    }
    let mut own = [x[0]; 4];
    let value = match case {
        0 => x[i], // 0
        1 => {
            y[i] = 1; // 1
            1
        }
        2 => {
            tile[1][i] = 1; // 2
            1
        }
        3 => {
            own[i] = 1; // 3
            own[x[0] as usize]
        }
        4 => PRIMES[i],                                 // 4
        5 => rows[0].cells[i],                          // 5
        6 => counts[i].fetch_add(1, Ordering::Relaxed), // 6
        7 => x[1..][..2][i.saturating_sub(2)],          // 7
        8 => x[i..=i].iter().sum(),                     // 8
        9 => x[3 - i],                                  // 9
        10 => vec4(x[0], 1, 2, 3)[i],                   // 10
        11 => x.split_at(i + 1).0.len() as u32,         // 11
        12 => x[..=3 - i].len() as u32,                 // 12
        _ => x.get(i).copied().unwrap_or(0) + x.last().map_or(0, |last| *last),
    };
    counts[0].fetch_add(value, Ordering::Relaxed);
}

fn run(case: u32, last: usize) -> Outcome {
    let device = checked();
    // The views have neighbours, which a check on whole buffers would miss.
    let (x, rows) = (device.zeros(9)?, device.zeros(2)?);
    let (mut counts, mut y) = (device.zeros(9)?, device.zeros(9)?);
    let (x, counts, y) = (x.slice(2..6)?, counts.slice_mut(2..6)?, y.slice_mut(2..6)?);
    stray::launch(&device, Grid::groups(1), case, last, x, &rows, counts, y)
}

#[test]
fn each_kind_of_bad_index_is_found_at_its_line() -> Outcome {
    let expected = [
        "index 4 is not within `x`, of length 4",
        "index 4 is not within `y`, of length 4",
        "index 4 is not within a part of `tile`, of length 4",
        "index 4 is not within `own`, of length 4",
        "index 4 is not within an array, of length 4",
        "index 4 is not within a part of `rows`, of length 4",
        "index 4 is not within `counts`, of length 4",
        "index 2 is not within a part of `x`, of length 2",
        "index 4 is not within `x`, of length 4",
        "index 4294967295 (that is, -1) is not within `x`, of length 4",
        "index 4 is not within an array, of length 4",
        "range 0..5 is not within `x`, of length 4",
        "index 4294967295 (that is, -1) is not within `x`, of length 4",
    ];
    for (case, message) in (0..).zip(expected) {
        run(case, 3)?;
        let report = expect(Fault::OutOfRange, run(case, 7));
        assert_eq!((&*report.kernel, &*report.message), ("stray", message));
        assert_eq!(report.at.local_id, [4, 0, 0]);
        assert_marked(report.at.location, &case.to_string());
    }
    let report = expect(Fault::OutOfRange, run(1, 7));
    assert_eq!((report.memory.as_deref(), report.index), (Some("y"), vec![4]));
    run(99, 7)
}

#[test]
fn a_helper_of_another_crate_is_named_with_its_callers() -> Outcome {
    #[device]
    fn difference(values: &[u32], index: usize) -> u32 {
        fixture_renamed::next_of(values, index) - values[index] // inner
    }

    #[kernel(workgroup_size = [2, 2])]
    fn differences(x: &[u32], y: &mut [u32]) {
        let i = global_id().y * 4 + global_id().x;
        y[i] = difference(x, i); // outer
    }

    let device = checked();
    let (x, mut y) = (device.zeros(16)?, device.zeros(16)?);
    let mut launch = || {
        expect(Fault::OutOfRange, differences::launch(&device, Grid::groups([2, 2]), &x, &mut y))
    };
    let report = launch();
    let at = &report.at;
    assert_eq!((at.location.file, at.location.line), fixture_renamed::NEXT_OF);
    assert_eq!([at.global_id, at.group_id, at.local_id], [[3, 3, 0], [1, 1, 0], [1, 1, 0]]);
    assert_eq!((report.memory.as_deref(), at.callers.len()), (Some("x"), 2));
    assert_marked(at.callers[0], "inner");
    assert_marked(at.callers[1], "outer");
    assert_eq!(report, launch());
    assert!(report.to_string().contains(&format!("\n    called from {}", at.callers[1])));
    Ok(())
}

#[test]
fn an_output_that_a_kernel_misses_is_a_nan() -> Outcome {
    let device = checked();
    drop(device.upload(&[1.0f32; 3])?);
    assert!(device.empty::<f32>(3)?.to_vec()?.iter().all(|value| value.is_nan()));
    assert_eq!(device.zeros::<f32>(3)?.to_vec()?, [0.0; 3]);
    Ok(())
}
