use kernel_runtime::checked::{Fault, Options};
use kernel_runtime::prelude::*;

use crate::support::{Outcome, assert_marked, checked, expect};

#[device]
fn ratio(a: i32, b: i32) -> i32 {
    a / b + 1 // ratio
}

#[kernel(workgroup_size = 4)]
fn divide(case: u32, x: &[i32], y: &mut [i32]) {
    let i = global_id().x;
    y[i] = match case {
        0 => ratio(x[i], 1 + x[i]),
        1 => ratio(-7, x[i]),                            // 1
        2 => 7 % x[i],                                   // 2
        3 => 7u8.div_ceil(x[i] as u8) as i32,            // 3
        4 => (vec2(1i64, 2) / i64::from(x[i])).y as i32, // 4
        _ => 7i32.checked_div(x[i]).unwrap_or(0) + if x[i] != 0 { 7 / x[i] } else { 0 },
    };
}

#[test]
fn a_division_by_zero_is_found_at_its_line_and_through_its_own_call() -> Outcome {
    let device = checked();
    let (x, mut y) = (device.upload(&[2, 1, 0, 3])?, device.zeros(4)?);
    let mut launch = |case| divide::launch(&device, Grid::groups(1), case, &x, &mut y);
    let report = expect(Fault::DivisionByZero, launch(1));
    assert_eq!(
        (&*report.message, report.at.global_id, report.at.callers.len()),
        ("-7 / 0", [2, 0, 0], 1)
    );
    assert_marked(report.at.location, "ratio");
    assert_marked(report.at.callers[0], "1");
    for case in 2..5 {
        assert_marked(expect(Fault::DivisionByZero, launch(case)).at.location, &case.to_string());
    }
    launch(0).and_then(|()| launch(5))
}

#[kernel(workgroup_size = 1)]
fn compute(case: u32, a: f32, b: f32, y: &mut [f32]) {
    y[0] = match case {
        0 => (a - b).exp(),                                  // 0
        1 => a / b,                                          // 1
        2 => a.sqrt(),                                       // 2
        3 => a.ln() + 1.0,                                   // 3
        4 => a.powf(b),                                      // 4
        5 => a.sin(),                                        // 5
        6 => [a, b].iter().sum(),                            // 6
        7 => vec2(a, b).normalize().x,                       // 7
        8 => (f16::from_f32(a) * f16::from_f32(b)).to_f32(), // 8
        9 if a < 0.0 => a - b,                               // 9
        // The compiler computes both sides, and drops the NaN.
        10 => {
            if b == f32::NEG_INFINITY {
                0.0
            } else {
                a - b
            }
        }
        11 => {
            if a < 0.0 {
                a * b // 11
            } else {
                0.0
            }
        }
        13 => b + if a < 0.0 { f32::INFINITY * 0.0 } else { 0.0 }, // 13
        _ => a.tanh() + a.powf(b) + a.hypot(b) + a.atan2(b) + a.exp_m1() + a.cbrt().abs().min(1.0),
    };
}

#[test]
fn on_request_the_operation_that_makes_a_nan_is_found() -> Outcome {
    let (device, inf) = (Device::checked_with(&Options::new().report_nans())?, f32::INFINITY);
    let launch = |device: &Device, case, a, b| {
        compute::launch(device, Grid::groups(1), case, a, b, &mut device.zeros(1)?)
    };
    let cases = [
        (0, inf, inf),
        (1, 0.0, 0.0),
        (2, -1.0, 0.0),
        (3, -1.0, 0.0),
        (4, -2.0, 0.5),
        (5, inf, 0.0),
        (6, inf, -inf),
        (7, 0.0, 0.0),
        (8, 1e9, 0.0),
        (9, -inf, -inf),
        (11, -inf, 0.0),
    ];
    for (case, a, b) in cases {
        assert_marked(
            expect(Fault::Nan, launch(&device, case, a, b)).at.location,
            &case.to_string(),
        );
        launch(&checked(), case, a, b)?;
        launch(&device, case, 1.0, 2.0)?;
        // A NaN that comes in is only passed on.
        launch(&device, case, f32::NAN, b)?;
    }
    assert_eq!(
        expect(Fault::Nan, launch(&device, 0, inf, inf)).message,
        "`sub` produced a NaN from inf and inf"
    );
    assert_eq!(
        expect(Fault::Nan, launch(&device, 4, -2.0, 0.5)).message,
        "`powf` produced a NaN from -2.0 and 0.5"
    );
    // The compiler folds this one.
    assert_marked(expect(Fault::Nan, launch(&device, 13, -1.0, 0.0)).at.location, "13");
    launch(&device, 10, -inf, -inf)?;
    [(-3.0, 2.0), (inf, inf), (0.0, 0.0), (100.0, -1.0)]
        .into_iter()
        .try_for_each(|(a, b)| launch(&device, 12, a, b))
}

#[test]
fn a_loop_that_never_ends_is_stopped_and_named() -> Outcome {
    #[kernel(workgroup_size = 2)]
    fn collatz(x: &mut [u32]) {
        let mut n = x[local_index()];
        while n != 1 {
            for _ in 0..x.len() {
                x[local_index()] += 1;
            }
            n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
        }
    }

    let device = Device::checked_with(&"steps=100_000".parse()?)?;
    collatz::launch(&device, Grid::groups(1), &mut device.upload(&[27, 6])?)?;
    let report = expect(
        Fault::StepLimit,
        collatz::launch(&device, Grid::groups(1), &mut device.upload(&[27, 0])?),
    );
    assert!(crate::support::source_at(report.at.location).starts_with("while n != 1"), "{report}");
    assert!(report.at.local_id == [1, 0, 0] && report.message.contains("100000"), "{report}");
    device.sync()
}

#[test]
fn an_endless_loop_is_blamed_and_not_one_around_it_that_ran_more_often() -> Outcome {
    #[kernel(workgroup_size = 1)]
    fn wait(rounds: u32, x: &mut [u32]) {
        for round in 0..rounds {
            while round == 900 && x[0] == 0 {
                (1..x.len()).for_each(|i| x[i] += 1);
            }
        }
    }

    let device = Device::checked_with(&"steps=100_000".parse()?)?;
    let result = wait::launch(&device, Grid::groups(1), 1000, &mut device.zeros(200)?);
    let report = expect(Fault::StepLimit, result);
    assert!(crate::support::source_at(report.at.location).starts_with("while round"), "{report}");
    Ok(())
}
