use std::env;
use std::process::Command;

use kernel_runtime::checked::Fault;
use kernel_runtime::prelude::*;

use crate::support::{Outcome, assert_marked, checked, expect};

#[device]
fn halve(x: u32) -> u32 {
    debug_assert!(x.is_multiple_of(2), "{x} is odd"); // helper
    x / 2
}

#[kernel(workgroup_size = 4)]
fn asserts(case: u32, x: &[u32], count: &[AtomicU32]) {
    let i = global_id().x;
    match case {
        0 => assert!(x[i] < 5 || i > 9),                                // 0
        1 => assert_eq!(x[i] % 2, 0),                                   // 1
        2 => assert_ne!((i, Some(x[i])), (2, Some(5)), "at {}", i + 1), // 2
        3 => _ = halve(x[i]),
        _ => assert!(count[0].fetch_add(1, Ordering::Relaxed) < 4, "{}", x[99]),
    }
}

#[test]
fn a_failed_assertion_has_its_message() -> Outcome {
    let device = checked();
    let (x, mut count) = (device.upload(&[2, 4, 5, 7])?, device.zeros(1)?);
    let expected = [
        ("0", "x[i] < 5 || i > 9"),
        ("1", "left == right\n  left: 1\n  right: 0"),
        ("2", "left != right: at 3\n  left: (2, Some(5))\n  right: (2, Some(5))"),
        ("helper", "5 is odd"),
    ];
    for (case, (mark, message)) in (0..).zip(expected) {
        let report = expect(
            Fault::Assertion,
            asserts::launch(&device, Grid::groups(1), case, &x, &mut count),
        );
        assert_eq!((&*report.message, report.at.global_id), (message, [2, 0, 0]));
        assert_marked(report.at.location, mark);
    }
    Ok(())
}

#[test]
fn a_condition_has_its_effects_on_every_device_and_only_one_reports() -> Outcome {
    for device in [checked(), Device::cpu()?].into_iter().chain(kernel_tests::device()) {
        let (x, mut count) = (device.upload(&[5; 4])?, device.zeros(1)?);
        asserts::launch(&device, Grid::groups(1), 4, &x, &mut count)?;
        assert_eq!(count.to_vec()?, [4]);
        let result = asserts::launch(&device, Grid::groups(1), 0, &x, &mut count);
        assert_eq!(result.is_err(), kernel_tests::is_checked(&device));
    }
    Ok(())
}

#[device]
#[derive(Clone, Copy, Debug)]
#[allow(dead_code)]
enum Shape {
    Dot,
    Line(i8),
    Box { size: Vec2<f32> },
}

#[device]
fn describe(i: usize, x: f32) {
    let shape = [Shape::Dot, Shape::Line(-3), Shape::Box { size: vec2(x, 0.5) }][i % 3];
    print!("{{{i}}} {0:6.2} {half} {0:?} ", x, half = f16::from_f32(x));
    println!("{shape:?} {:?} {:#x} {:>6}", [(i,), (i + 1,)], i as u64 + (1 << 40), i == 1);
}

#[kernel(workgroup_size = 2)]
fn talk(x: &[f32]) {
    describe(global_id().x, x[global_id().x]);
}

#[test]
#[ignore = "another test runs it, and reads what it prints"]
fn print_on_each_side() -> Outcome {
    let values = [1.0, -0.25, 1024.0, f32::NAN];
    for device in [checked(), Device::cpu()?] {
        println!("\n==");
        talk::launch(&device, Grid::threads(4), &device.upload(&values)?)?;
    }
    println!("\n==");
    values.iter().enumerate().for_each(|(i, x)| describe(i, *x));
    println!("\n==");
    Ok(())
}

#[test]
fn printing_gives_what_the_host_prints_and_nothing_elsewhere() {
    let arguments = ["print_on_each_side", "--ignored", "--nocapture"];
    let output = Command::new(env::current_exe().unwrap()).args(arguments).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let [_, checked, cpu, host, _] = Vec::from_iter(printed.split("\n==\n"))[..] else {
        panic!("{printed}")
    };
    assert_eq!((checked, cpu, host.lines().count()), (host, "", 4));
}

#[test]
fn assertions_and_printing_leave_the_shader_as_it_was() {
    mod loud {
        use super::*;

        #[kernel(workgroup_size = 64)]
        pub fn scale(x: &[f32], y: &mut [f32]) {
            let i = global_id().x;
            assert_eq!(x.len(), y.len(), "the sum is {}", x.iter().sum::<f32>());
            if i < y.len() {
                println!("{} in a subgroup of {}", x[i + 1] as f64, subgroup::size());
                debug_assert!(x[i].is_finite());
                assert!(x.iter().all(|value| *value >= 0.0) && x[..i].iter().any(|x| *x > 1.0));
                assert!(match i {
                    0 => x[0] > 0.0,
                    _ => (0..i).map(|j| x[j]).sum::<f32>() > 0.0,
                });
                y[i] = 2.0 * x[i];
            }
        }
    }

    #[kernel(workgroup_size = 64)]
    fn scale(x: &[f32], y: &mut [f32]) {
        let i = global_id().x;
        if i < y.len() {
            y[i] = 2.0 * x[i];
        }
    }

    assert_eq!(loud::scale::WGSL, scale::WGSL);
}
