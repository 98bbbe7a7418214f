//! Code that measures its own rounding errors, which a driver's algebra would cancel.

use std::ops::{Add, Sub};

use kernel_runtime::Features;
use kernel_runtime::prelude::*;

use crate::support::{assert_unsupported, map};

#[device]
fn kahan<T: Copy + Add<Output = T> + Sub<Output = T>>(zero: T, terms: &[T]) -> T {
    let (mut sum, mut lost) = (zero, zero);
    for &term in terms {
        let corrected = term - lost;
        let next = sum + corrected;
        lost = (next - sum) - corrected;
        sum = next;
    }
    sum
}

/// Its state is in an array, and it reads each term three times.
#[device]
fn neumaier(terms: &[f32]) -> f32 {
    let (mut state, at) = ([0.0f32; 4], terms.len() % 2);
    for i in 0..terms.len() {
        let old = state[at];
        state[at] += terms[i];
        if old.abs() >= terms[i].abs() {
            state[at + 2] += (old - state[at]) + terms[i];
        } else {
            state[at + 2] += (terms[i] - state[at]) + old;
        }
    }
    state[at] + state[at + 2]
}

#[device]
fn plus(a: f32, b: f32) -> f32 {
    a + b
}

/// The second half of Knuth's two-sum. The first is in another function.
#[device]
fn error_of(sum: f32, a: f32, b: f32) -> f32 {
    let of_b = sum - a;
    (a - (sum - of_b)) + (b - of_b)
}

#[device]
fn sums(terms: &[f32]) -> [f32; 7] {
    let (mut high, mut low) = (0.0, 0.0);
    for &term in terms {
        let next = plus(high, term);
        low += error_of(next, high, term);
        high = next;
    }
    let (a, b) = (terms[0], terms[1]);
    let of_lanes = vec2(a, b) + vec2(b, a);
    let nearest_whole = (b * 1000.0 + 12_582_912.0) + -12_582_912.0;
    let fused = b.mul_add(2.0, a) - a;
    [kahan(0.0, terms), neumaier(terms), high, low, of_lanes.y - a, nearest_whole, fused]
}

#[kernel(workgroup_size = 1)]
fn compensate(terms: &[f32], results: &mut [[f32; 7]]) {
    if global_id().x == 0 {
        results[0] = sums(terms);
    }
}

#[kernel(workgroup_size = 1, instances(T = [Vec4<f32>, f16, f64]))]
fn kahan_of<T: Element + Add<Output = T> + Sub<Output = T>>(terms: &[T], results: &mut [T]) {
    if global_id().x == 0 {
        results[0] = kahan(results[0], terms);
    }
}

/// Each step of Kahan's sum has a loop of its own.
#[kernel(workgroup_size = 1)]
fn kahan_in_steps(terms: &[[f32; 4]], results: &mut [[f32; 4]]) {
    let (mut sum, mut lost) = ([0.0f32; 4], [0.0f32; 4]);
    for term in terms {
        let (mut corrected, mut next) = ([0.0f32; 4], [0.0f32; 4]);
        for k in 0..4 {
            corrected[k] = term[k] - lost[k];
            next[k] = sum[k] + corrected[k];
        }
        for k in 0..4 {
            lost[k] = (next[k] - sum[k]) - corrected[k];
            sum[k] = next[k];
        }
    }
    results[global_id().x] = sum;
}

/// One large term, and then many that it would swallow.
fn terms<T: Copy>(large: T, small: T) -> Vec<T> {
    [vec![large], vec![small; 1000]].concat()
}

#[test]
fn compensated_sums_keep_their_errors() -> Result<(), Error> {
    let terms = terms(16_777_216.0, 0.3337);
    let results =
        map(&device_or_skip!(), &terms, |d, grid, x, y| compensate::launch(d, grid, x, y))?;
    assert_eq!(results[0], sums(&terms));
    assert_eq!(results[0][..3], [16_777_550.0, 16_777_550.0, 16_777_216.0]);
    Ok(())
}

#[test]
fn they_do_so_from_one_loop_to_the_next() -> Result<(), Error> {
    assert!(kahan_in_steps::WGSL.contains("params.hidden_zero"), "{}", kahan_in_steps::WGSL);
    let terms = terms([16_777_216.0; 4], [0.25, 0.5, -0.25, 0.75]);
    let sums =
        map(&device_or_skip!(), &terms, |d, grid, x, y| kahan_in_steps::launch(d, grid, x, y))?;
    assert_eq!(sums[0], [250.0, 500.0, -250.0, 750.0].map(|sum| sum + 16_777_216.0));
    Ok(())
}

#[test]
fn they_do_so_for_vectors_and_each_float() -> Result<(), Error> {
    let device = device_or_skip!();
    let vectors = terms(Vec4::splat(16_777_216f32), vec4(0.25, 0.5, -0.25, 0.75));
    let sums = map(&device, &vectors, |d, grid, x, y| kahan_of::launch(d, grid, x, y))?;
    assert_eq!(sums[0], vec4(250.0, 500.0, -250.0, 750.0) + 16_777_216.0);

    let halves = terms(f16::from_f32(2048.0), f16::from_f32(0.25));
    let sums = map(&device, &halves, |d, grid, x, y| kahan_of::launch(d, grid, x, y))?;
    assert_eq!(sums[0].to_f32(), 2298.0);

    let doubles = terms(2f64.powi(53), 0.25);
    let sums = map(&device, &doubles, |d, grid, x, y| kahan_of::launch(d, grid, x, y));
    match device.info().features.contains(Features::F64) {
        true => assert_eq!(sums?[0], 2f64.powi(53) + 250.0),
        false => assert_unsupported(sums, "F64"),
    }
    Ok(())
}
