//! Literals, constants, `const fn`s and tables.

use std::f32::consts::{self, PI};

use kernel_runtime::prelude::*;

#[device]
const fn squares<const N: usize>() -> [u32; N] {
    let (mut table, mut i) = ([0; N], 0);
    while i < N {
        table[i] = (i * i) as u32;
        i += 1;
    }
    table
}

#[device]
const SIDE: usize = 3;
#[device]
const SQUARES: [u32; SIDE * 4] = squares();
#[device]
const STENCIL: [[(i32, f32); 2]; SIDE] =
    [[(-1, 0.5), (1, 0.25)], [(2, -4.0); 2], [(0, 1e-30), (3, 8.0)]];
#[device]
const PRIMES: &[u8] = &[2, 3, 5, 7, 11];

#[device]
fn tables_are_indexed(a: u32, b: u32) -> [f32; 4] {
    const LOCAL: [bool; SIDE] = [true, false, SIDE > 2];
    let (offset, weight) = STENCIL[a as usize % SIDE][b as usize % 2];
    let prime = PRIMES.get(b as usize).map_or(0, |&prime| prime);
    [
        SQUARES[a as usize] as f32,
        offset as f32 * weight,
        f32::from(prime),
        f32::from(LOCAL[b as usize % LOCAL.len()]) + const { SIDE * 2 } as f32,
    ]
}

#[device]
fn integer_literals_are_exact(a: u32, _: u32) -> u32 {
    let values = [
        1_000u32,
        0b101,
        0o17,
        0xffff_ffff,
        i32::MIN as u32,
        -2_147_483_648i32 as u32,
        b'A' as u32,
        u32::BITS,
        i8::MIN as u32,
    ];
    values[a as usize % values.len()]
}

#[device]
fn float_literals_are_exact(a: u32, b: u32) -> [u32; 2] {
    let edges = [
        0.5_f32,
        1e-30,
        f32::MAX,
        f32::MIN,
        f32::NEG_INFINITY,
        f32::INFINITY,
        f32::EPSILON,
        f32::MIN_POSITIVE,
        -0.0,
        16_777_217.0,
        1f32,
        0.1,
    ];
    let named = [PI, consts::E, core::f32::consts::LN_2, std::f64::consts::TAU as f32, 1.0 / 3.0];
    [edges[a as usize].to_bits(), named[b as usize % 5].to_bits()]
}

#[device]
fn infinities_take_part_in_arithmetic(a: u32, b: u32) -> [f32; 3] {
    let mut most = f32::NEG_INFINITY;
    for i in a..b {
        most = most.max(i as f32);
    }
    let odd = if a > b { f32::NAN } else { f32::MAX * 2.0 };
    [most, f32::from(odd.is_nan()), (a as f32 - f32::INFINITY).exp()]
}

#[device]
const fn ramp<const N: usize>() -> [f32; N] {
    let (mut table, mut i) = ([0.0; N], 0);
    while i < N {
        table[i] = i as f32 * 0.5;
        i += 1;
    }
    table
}

/// WGSL lets a constructor have 2,047 elements.
#[device]
fn long_tables_are_indexed(a: u32, b: u32) -> f32 {
    const ROWS: [[f32; 2049]; 1] = [ramp()];
    ROWS[0][2048 - (a * 12 + b) as usize * 14]
}

/// In a kernel of its own: lavapipe's time to compile grows as the square of all tables' length.
#[device]
fn the_longest_table_is_indexed(a: u32, b: u32) -> f32 {
    const LONGEST: [f32; 4096] = ramp();
    LONGEST[4095 - (a * 12 + b) as usize * 28]
}

/// Only the optimiser knows this index. WGSL refuses a constant shift that loses bits.
#[device]
fn an_entry_that_is_known_may_overflow(a: u32, _: u32) -> u32 {
    const WORDS: [u32; 2] = [0xffff_00ff, 1];
    WORDS[a.min(3) as usize / 4] << 20
}

agree! {
    an_entry_that_is_known_may_overflow -> u32,
    long_tables_are_indexed -> f32,
    the_longest_table_is_indexed -> f32,
    tables_are_indexed -> [f32; 4],
    integer_literals_are_exact -> u32,
    float_literals_are_exact -> [u32; 2],
    infinities_take_part_in_arithmetic -> [f32; 3],
}
