//! One pass of a Stockham FFT. A transform of `n` is a few passes whose lengths multiply to `n`.
//!
//! A pass is many short transforms, its *lines*. A workgroup takes 16 in shared memory, with one lane for
//! each, so that all lanes do the same butterflies.

use std::array::from_fn;

use kernel_runtime::math::Complex;
use kernel_runtime::prelude::*;

use crate::group::{lanes_in, transpose_squares};
use crate::turns::{angle, sin_cos};
pub use on_device::Pass;

#[device]
pub const LINES: usize = 16;

/// The longest line of a driver, which fills 16 KiB, and of the CPU device.
#[device]
pub const LONGEST: [usize; 2] = [120, 2048];

/// `exp(-2πi · count · rate)`.
#[device]
pub fn root(count: usize, rate: [u32; 2]) -> Complex<f32> {
    let (sin, cos) = sin_cos(angle(count as u32, rate));
    Complex::new(cos, -sin)
}

#[device]
mod on_device {
    #[derive(Clone, Copy)]
    pub struct Pass {
        pub len: usize,
        /// Three bits for each stage's radix, from the first.
        pub radices: u32,
        pub lines: usize,
        /// The lines of one transform, and so the distance between a line's inputs.
        pub spacing: usize,
        /// The product of the earlier passes' lengths, and so the distance between a line's outputs.
        pub done: usize,
        /// That of one over `len · done` turns.
        pub rate: [u32; 2],
        /// For the imaginary parts of the inputs, and for both parts of the outputs.
        pub factors: [f32; 3],
    }
}

/// For each index of a line: that power of the first root of unity, and where the stages leave that frequency.
#[kernel(workgroup_size = 64)]
pub fn fill_table(mut radices: u32, rate: [u32; 2], roots: &mut [Complex<f32>], slots: &mut [u32]) {
    let (index, mut span) = (global_id().x, roots.len());
    if index < span {
        let (mut rest, mut slot) = (index, 0);
        while radices != 0 {
            let radix = radices as usize % 8;
            span /= radix;
            (slot, rest, radices) = (slot + rest % radix * span, rest / radix, radices / 8);
        }
        (roots[index], slots[index]) = (root(index, rate), slot as u32);
    }
}

/// The transform of `P` values. `root(k)` is the `k`th power of the first root of unity.
#[device]
fn butterfly<const P: usize>(
    v: [Complex<f32>; P],
    root: impl Fn(usize) -> Complex<f32>,
) -> [Complex<f32>; P] {
    let times_i = |z: Complex<f32>| Complex::new(-z.im, z.re);
    if P.is_multiple_of(2) {
        let [sums, differences] =
            [[v[0] + v[P / 2], v[1] + v[P - 1]], [v[0] - v[P / 2], times_i(v[P - 1] - v[1])]];
        return from_fn(|k| {
            let [a, b] = if P == 2 {
                [v[0], v[1]]
            } else if k % 2 == 0 {
                sums
            } else {
                differences
            };
            if k < P / 2 { a + b } else { a - b }
        });
    }
    let mut y = [v[0]; P];
    #[unroll]
    for k in 1..=P / 2 {
        let (mut even, mut odd) = (v[0], Complex::ZERO);
        #[unroll]
        for t in 1..=P / 2 {
            let root = root(k * t % P);
            (even, odd) = (even + (v[t] + v[P - t]) * root.re, odd + (v[t] - v[P - t]) * root.im);
        }
        (y[0], y[k], y[P - k]) = (y[0] + v[k] + v[P - k], even + times_i(odd), even - times_i(odd));
    }
    y
}

/// Splits each run of `span` slots into `P` shorter transforms, in place.
#[device]
fn stage<const P: usize, const PITCH: usize>(
    span: usize,
    roots: &[Complex<f32>],
    tile: &mut [[[f32; PITCH]; 2]],
) {
    let (len, gap, line) = (roots.len(), span / P, local_id().x);
    for index in (local_id().y..len / P).step_by(workgroup_size().y) {
        let (first, j) = (index / gap * span + index % gap, index % gap * (len / span));
        let inputs = from_fn(|t| {
            Complex::new(tile[first + t * gap][0][line], tile[first + t * gap][1][line])
        });
        #[unroll]
        for (t, value) in butterfly::<P>(inputs, |k| roots[k * (len / P)]).into_iter().enumerate() {
            let value = if t == 0 { value } else { value * roots[j * t] };
            (tile[first + t * gap][0][line], tile[first + t * gap][1][line]) = (value.re, value.im);
        }
    }
}

/// Of 16 lines and 16 places, the lanes go from having a place each to having a line each, or back.
#[device]
fn transpose(values: [Complex<f32>; LINES]) -> [Complex<f32>; LINES] {
    let (re, im) =
        (transpose_squares(values.map(|z| z.re)), transpose_squares(values.map(|z| z.im)));
    from_fn(|i| Complex::new(re[i], im[i]))
}

/// `WORKERS` share the butterflies of a line. A `PITCH` of 17 keeps one line's slots in different banks.
#[kernel(
    workgroup_size = [LINES, WORKERS],
    cpu = PITCH == LINES,
    beyond_default_limits,
    instances((WORKERS, SLOTS, PITCH) = [(16, 120, 17), (1, 120, 17), (1, 2048, 16)])
)]
pub fn transform_lines<const WORKERS: usize, const SLOTS: usize, const PITCH: usize>(
    pass: Pass,
    roots: &[Complex<f32>],
    slots: &[u32],
    x: &[Complex<f32>],
    y: &mut [Complex<f32>],
) {
    let tile: &mut [[[f32; PITCH]; 2]; SLOTS] = shared();
    let (Pass { len, spacing, done, factors, .. }, first) = (pass, group_id().x * LINES);
    let (own, last) = (local_id().x, (pass.lines - 1 - first).min(LINES - 1));
    let line = first + own.min(last);
    let (start, j) = (line / spacing * spacing * len, line % spacing);

    // Memory is read in the order in which it lies: across the lines, or along each.
    let mut put = |slot: usize, line: usize, z: Complex<f32>| {
        (tile[slot][0][line], tile[slot][1][line]) = (z.re, z.im)
    };
    let signed = |z: Complex<f32>| Complex::new(z.re, z.im * factors[0]);
    let read = |place: usize| signed(x[place]);
    if spacing > 1 {
        for slot in (local_id().y..len).step_by(WORKERS) {
            let value = read(start + j + slot * spacing);
            put(slot, own, if done > 1 { value * root(j % done * slot, pass.rate) } else { value });
        }
    } else if PITCH == LINES {
        let (lanes, lane) = (lanes_in(LINES), subgroup::lane());
        for slot in (0..len).step_by(LINES).map(|slot| slot + subgroup::id() * lanes) {
            #[unroll]
            for (i, value) in transpose(from_fn(|i| {
                read((first + i.min(last)) * len + (slot + lane).min(len - 1))
            }))
            .into_iter()
            .enumerate()
            {
                put(slot + i % lanes, i / lanes * lanes + lane, value);
            }
        }
    } else {
        for i in (local_index()..LINES * len).step_by(LINES * WORKERS) {
            put(i % len, i / len, read((first + (i / len).min(last)) * len + i % len));
        }
    }

    let (mut span, mut radices) = (len, pass.radices);
    loop {
        barrier();
        match radices % 8 {
            0 => break,
            2 => stage::<2, PITCH>(span, roots, tile),
            3 => stage::<3, PITCH>(span, roots, tile),
            4 => stage::<4, PITCH>(span, roots, tile),
            5 => stage::<5, PITCH>(span, roots, tile),
            _ => stage::<7, PITCH>(span, roots, tile),
        }
        (span, radices) = (span / (radices as usize % 8), radices / 8);
    }

    let result = |k: usize, line: usize| {
        let slot = slots[k] as usize;
        Complex::new(tile[slot][0][line] * factors[1], tile[slot][1][line] * factors[2])
    };
    if done > 1 {
        for k in (local_id().y..if own <= last { len } else { 0 }).step_by(WORKERS) {
            y[start + j / done * done * len + j % done + k * done] = result(k, own);
        }
    } else if PITCH == LINES {
        let (lanes, lane) = (lanes_in(LINES), subgroup::lane());
        for k in (0..len).step_by(LINES).map(|k| k + subgroup::id() * lanes) {
            #[unroll]
            for (i, value) in transpose(from_fn(|i| {
                result((k + i % lanes).min(len - 1), i / lanes * lanes + lane)
            }))
            .into_iter()
            .enumerate()
            {
                if i <= last && k + lane < len {
                    y[(first + i) * len + k + lane] = value;
                }
            }
        }
    } else {
        for i in (local_index()..(last + 1) * len).step_by(LINES * WORKERS) {
            y[first * len + i] = result(i % len, i / len);
        }
    }
}
