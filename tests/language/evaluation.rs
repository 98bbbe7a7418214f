//! Order of evaluation, precedence, scopes and names.

use kernel_runtime::prelude::*;

/// Records `digit` in `trace`, so that the trace spells the order of the calls.
#[device]
fn note(trace: &mut u32, digit: u32) -> u32 {
    *trace = trace.wrapping_mul(13).wrapping_add(digit);
    digit
}

#[device]
fn operands_go_left_to_right(a: u32, b: u32) -> [u32; 5] {
    let mut trace = a;
    let sum = trace + note(&mut trace, 1) * note(&mut trace, b) + trace;
    let tuple = (trace, note(&mut trace, 3), [note(&mut trace, 4), trace]);
    let call = note(&mut trace, 5).max(note(&mut trace, 6));
    [sum, tuple.0, tuple.2[1], call, trace]
}

#[device]
fn the_value_comes_before_the_place(a: u32, b: u32) -> [u32; 4] {
    let (mut trace, mut row) = (0, [a; 3]);
    row[note(&mut trace, b % 3) as usize] = note(&mut trace, 7);
    row[note(&mut trace, a % 3) as usize] += note(&mut trace, 8);
    row[0] += {
        row[0] = 100;
        b
    };
    [row[0], row[1], row[2], trace]
}

#[device]
#[allow(clippy::needless_bitwise_bool)]
fn logic_short_circuits(a: u32, b: u32) -> [u32; 3] {
    let mut trace = 0;
    let lazy = note(&mut trace, a) > 5 && note(&mut trace, b) > 5 || note(&mut trace, 1) > b;
    let eager = (note(&mut trace, a) > 5) & (note(&mut trace, b) > 5) ^ !lazy;
    [lazy as u32, eager as u32, trace]
}

#[device]
#[allow(clippy::precedence)]
fn precedence_is_rusts(a: u32, b: u32) -> [u32; 6] {
    let negative = -(a as i32) - -(b as i32);
    [
        (a & b == 0) as u32,
        a + b ^ 5,
        a << b | b,
        1 << a % 4 + 1 & !b,
        (negative % 3 * 2 >> 1) as u32,
        ((a < b) == (b > 4)) as u32,
    ]
}

#[device]
fn values_are_copied(a: u32, b: u32) -> [u32; 4] {
    let mut row = [a, b, 3];
    let (copy, element) = (row, row[a as usize % 3]);
    row[b as usize % 3] = 50;
    let mut index = a as usize % 3;
    let place = &mut row[index];
    index = (index + 1) % 3;
    *place += 100;
    row = [row[2], row[0], row[1]];
    [copy[b as usize % 3], element, row[index], row[0]]
}

#[device]
fn names_shadow(a: u32, b: u32) -> f32 {
    let x = a;
    let x = x as f32;
    let mut sum = 0.0;
    for b in 0..b {
        let b = b as f32 + x;
        let x = b * 2.0;
        sum += x;
    }
    let captured = || x;
    let x = {
        let x = x + 1.0;
        x * x
    };
    sum + x + captured() + b as f32
}

#[device]
fn select(main: u32, u32: u32) -> u32 {
    main * 3 + u32
}

#[device]
#[allow(clippy::just_underscores_and_digits)]
fn any_name_will_do(var: u32, array: u32) -> u32 {
    let (mut target, mut filter, mut step, mut min) = (var, array, 1, 2);
    let (mut r#loop, mut __x, mut größe, mut _1) = (3, 4, 5, 6);
    for vec4 in 0..array {
        target += filter.min(min);
        filter ^= step;
        step += r#loop;
        min += __x;
        r#loop ^= größe;
        __x += _1;
        größe += vec4;
        _1 ^= select(target, var);
    }
    target + filter + step + min + r#loop + __x + größe + _1
}

agree! {
    operands_go_left_to_right -> [u32; 5],
    the_value_comes_before_the_place -> [u32; 4],
    logic_short_circuits -> [u32; 3],
    precedence_is_rusts -> [u32; 6],
    values_are_copied -> [u32; 4],
    names_shadow -> f32,
    any_name_will_do -> u32,
}

#[kernel(workgroup_size = 1)]
fn uniform(device: u32, grid: u32, main: &[u32], r#in: &[u32], storage: &mut [u32]) {
    let before = storage[0];
    storage[0] = device * grid + main[0] + r#in[0];
    storage[1] = before + storage[0];
}

#[test]
fn parameters_take_any_name_and_loads_stay_before_stores() -> Result<(), Error> {
    let device = device_or_skip!();
    let (x, mut y) = (device.upload(&[100])?, device.upload(&[1, 0])?);
    uniform::launch(&device, Grid::groups(1), 2, 3, &x, &x, &mut y)?;
    assert_eq!(y.to_vec()?, [206, 207]);
    Ok(())
}
