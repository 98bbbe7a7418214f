//! `as` to and from floats, and the 64-bit float.

use kernel_runtime::Features;
use kernel_runtime::prelude::*;

use crate::samples::{float_pairs, special};
use crate::support::{assert_unsupported, map};

#[device]
fn to_integers(x: f32) -> [u32; 6] {
    [x as u8 as u32, x as i8 as u32, x as u16 as u32, x as i16 as u32, x as u32, x as i32 as u32]
}

#[kernel(workgroup_size = 64)]
fn narrow(x: &[f32], y: &mut [[u32; 6]]) {
    let i = global_id().x;
    if i < x.len() {
        y[i] = match i {
            0 => to_integers(f32::NAN),
            1 => to_integers(3e9),
            2 => to_integers(f32::NEG_INFINITY),
            _ if x[i] as usize != x[i] as u32 as usize || x[i] as isize != x[i] as i32 as isize => {
                [7; 6]
            }
            _ => to_integers(x[i]),
        };
    }
}

#[test]
fn floats_saturate_to_integers() -> Result<(), Error> {
    let mut inputs = vec![f32::NAN, 3e9, f32::NEG_INFINITY];
    inputs.extend(float_pairs().iter().map(|pair| pair[0]));
    let results = map(&device_or_skip!(), &inputs, |d, grid, x, y| narrow::launch(d, grid, x, y))?;
    for (x, actual) in inputs.into_iter().zip(results) {
        assert_eq!(actual, to_integers(x), "{x:e}");
    }
    Ok(())
}

#[device]
fn integers_round_to_floats(a: u32, b: u32) -> [f32; 7] {
    let n = [0, 1 << 24, 1 << 25, 1 << 31, u32::MAX - 11, 0x8000_0078][a as usize % 6] + b;
    [
        n as f32,
        n as i32 as f32,
        n as u8 as f32,
        n as i8 as f32,
        n as u16 as f32,
        n as i16 as f32,
        n as usize as f32,
    ]
}

#[device]
fn floats_have_bits(a: u32, b: u32) -> [u32; 5] {
    let x = [0.0, -0.0, 1.0, -2.5, f32::MAX, f32::NEG_INFINITY][a as usize % 6];
    let subnormal = f32::from_bits(b).is_subnormal();
    let [_, _, _, top] = x.to_le_bytes();
    let from_bytes = f32::from_be_bytes([0x40, a as u8, 0, b as u8]);
    [
        x.next_up().to_bits(),
        x.next_down().to_bits(),
        subnormal.into(),
        from_bytes.to_bits(),
        top.into(),
    ]
}

agree! {
    integers_round_to_floats -> [f32; 7],
    floats_have_bits -> [u32; 5],
}

#[device]
fn of_double(x: f64) -> [u64; 16] {
    let floats = [x + 0.1, x * 3.0, x.abs().sqrt(), x.floor(), x.round(), x % 7.5, x.max(1.0)];
    let [a, b, c, d, e, f, g] =
        floats.map(|value| if value.is_nan() { 1 } else { value.to_bits() });
    let single = x as f32;
    let (signed, unsigned) = (x as i64, x as u64);
    let back = [
        (signed as f64).to_bits(),
        (unsigned as f64).to_bits(),
        (unsigned as f32).to_bits().into(),
    ];
    [
        a,
        b,
        c,
        d,
        e,
        f,
        g,
        signed as u64,
        unsigned,
        x as i32 as u64,
        (x as u32).into(),
        single as i64 as u64,
        single as u64,
        back[0],
        back[1],
        back[2],
    ]
}

#[kernel(workgroup_size = 64)]
fn wide(x: &[f64], y: &mut [[u64; 16]]) {
    let i = global_id().x;
    if i < x.len() {
        y[i] = if i == 0 { of_double(-1e300) } else { of_double(x[i]) };
    }
}

#[test]
fn doubles_work_where_the_device_has_them() -> Result<(), Error> {
    let device = device_or_skip!();
    assert_eq!(wide::KERNEL.features(), Features::F64 | Features::INT64);
    let mut inputs = vec![-1e300, 1e300, 0.1, 4_294_967_295.5, 9.3e18, -2_147_483_648.9];
    inputs.extend(special().into_iter().map(f64::from));
    let results = map(&device, &inputs, |d, grid, x, y| wide::launch(d, grid, x, y));
    if !device.supports(wide::KERNEL) {
        assert_unsupported(results, "64");
        return Ok(());
    }
    for (x, actual) in inputs.into_iter().zip(results?) {
        assert_eq!(actual, of_double(x), "{x:e}");
    }
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn inferred_target(y: &mut [u8]) {
    y[0] = 300u32 as _;
}

#[test]
fn a_literal_is_cast_to_a_type_that_is_inferred() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(1)?;
    inferred_target::launch(&device, Grid::groups(1), &mut y)?;
    assert_eq!(y.to_vec()?, [44]);
    Ok(())
}
