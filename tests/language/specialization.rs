//! Parameters for whose values a driver compiles.

use kernel_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Window {
    start: u32,
    #[specialize]
    taps: u32,
}

/// For some values, each of these is an expression that WGSL would refuse to make a pipeline of.
#[device]
fn hazards(word: u32, signed: i32, scale: f32, bias: Option<i8>, window: Window) -> [u32; 10] {
    let (mut table, scaled) = ([3, 1, 4, 1, 5], scale * scale - 1.0);
    table[window.start as usize] = 9;
    [
        100u32.checked_div(word).unwrap_or(7),
        if word < 32 { 1 << word } else { word.wrapping_mul(word).wrapping_add(word) },
        table.get(word as usize).copied().unwrap_or(8),
        if signed > 0 { 1000 % signed } else { signed.wrapping_neg().wrapping_sub(2) } as u32,
        signed as u32,
        scale.to_bits(),
        if scaled.is_finite() { scaled as u32 } else { 11 },
        u32::from(scale.is_nan()),
        bias.map_or(12, |bias| bias as u32),
        (window.start..window.start + window.taps).sum(),
    ]
}

#[kernel(workgroup_size = 2)]
fn evaluate(
    #[specialize] word: u32,
    specialized: &mut [[u32; 10]],
    #[specialize] signed: i32,
    #[specialize] scale: f32,
    #[specialize] bias: Option<i8>,
    window: Window,
) {
    // It is uniform, as any parameter is.
    for _ in 0..window.taps {
        barrier();
    }
    specialized[global_id().x] = hazards(word, signed, scale, bias, window);
}

#[test]
fn a_kernel_runs_for_every_value() -> Result<(), Error> {
    let device = device_or_skip!();
    let cases = [
        (3, 7, 3.0, Some(-4), Window { start: 1, taps: 3 }),
        (3, 7, 3.0, Some(-4), Window { start: 3, taps: 3 }),
        (3, 7, 3.0, Some(-4), Window { start: 3, taps: 5 }),
        (0, 0, -0.0, None, Window { start: 0, taps: 0 }),
        (32, i32::MIN, f32::INFINITY, Some(0), Window { start: 4, taps: 1 }),
        (u32::MAX, -1, f32::NAN, None, Window { start: 2, taps: 2 }),
        (5, i32::MAX, f32::MAX, None, Window { start: 2, taps: 2 }),
    ];
    let mut y = device.zeros(2)?;
    for (index, (word, signed, scale, bias, window)) in cases.into_iter().enumerate() {
        evaluate::launch(&device, Grid::groups(1), word, &mut y, signed, scale, bias, window)?;
        assert_eq!(y.to_vec()?, [hazards(word, signed, scale, bias, window); 2], "case {index}");
    }
    // Each word but `window.start`.
    assert_eq!(evaluate::WGSL.matches("@id(").count(), 6);
    Ok(())
}

#[device]
#[derive(Clone, Copy)]
enum Rounding {
    Down,
    Up,
}

#[device]
fn halve(rounding: Rounding, x: u32) -> u32 {
    match rounding {
        Rounding::Down => x / 2,
        Rounding::Up => x.div_ceil(2),
    }
}

#[kernel(workgroup_size = 1)]
fn halve_thrice(#[specialize] rounding: Rounding, x: &mut [u32]) {
    x[0] = halve(rounding, halve(rounding, halve(Rounding::Up, x[0])));
}

#[test]
fn a_helper_of_a_plain_enum_is_written_once() -> Result<(), Error> {
    // Its definition and two calls. A constant's call is folded.
    assert_eq!(halve_thrice::WGSL.matches("halve(").count(), 3);
    let device = device_or_skip!();
    for (rounding, expected) in [(Rounding::Down, 2), (Rounding::Up, 3)] {
        let mut x = device.upload(&[21])?;
        halve_thrice::launch(&device, Grid::groups(1), rounding, &mut x)?;
        assert_eq!(x.to_vec()?, [expected]);
    }
    Ok(())
}
