//! The methods of `f32`, held to the tolerances in `docs/numerics.md`.

use kernel_runtime::math::{erf, erfc};
use kernel_runtime::prelude::*;

use crate::samples::float_pairs;
use crate::support::map;

const UNSPECIFIED: f64 = -1.0;

/// The tolerance, unless a step on the way to the result is subnormal, and so may be flushed.
fn unless(passes_subnormal: bool, tolerance: f64) -> f64 {
    if passes_subnormal { UNSPECIFIED } else { tolerance }
}

/// The relative error in units of `f32::EPSILON`. A result may be flushed if it is subnormal.
fn error(actual: f32, exact: f64) -> f64 {
    let rounded = exact as f32;
    if actual.is_nan() || exact.is_nan() {
        return if actual.is_nan() == exact.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if actual == rounded || actual == 0.0 && rounded.abs() <= f32::MIN_POSITIVE {
        return 0.0;
    }
    if exact.is_infinite() || exact == 0.0 {
        return f64::INFINITY;
    }
    // Overflow is one more step up from the greatest float.
    let actual = f64::from(actual).clamp(-(128f64.exp2()), 128f64.exp2());
    (actual - exact).abs() / exact.abs().max(f32::MIN_POSITIVE.into()) / f64::from(f32::EPSILON)
}

/// Checks one column of results. `reference` gives the exact value and the tolerance.
fn worst_failure(
    inputs: &[[f32; 2]],
    results: impl Iterator<Item = f32>,
    reference: fn(f64, f64) -> (f64, f64),
) -> Option<String> {
    let failures = inputs.iter().zip(results).filter_map(|(&[x, y], actual)| {
        let (exact, tolerance) = reference(x.into(), y.into());
        let error = error(actual, exact);
        let is_close =
            error == 0.0 || error <= tolerance && error.is_finite() || tolerance == UNSPECIFIED;
        (!is_close).then_some((error, x, y, actual, exact))
    });
    let failures: Vec<_> = failures.collect();
    let (error, x, y, actual, exact) = failures.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let count = failures.len();
    Some(format!(
        "{count} wrong; at x = {x:e}, y = {y:e}, {actual:e} is {error:.1} ε from {exact:e}"
    ))
}

/// A test that each expression, in `f32` on the device, is within its tolerance of `f64` on the host.
///
/// The first results are for constants, which the compiler folds.
macro_rules! within {
    ($name:ident, $count:literal, |$x:ident, $y:ident| $($value:expr => $tolerance:expr),* $(,)?) => {
        #[test]
        #[allow(unused_variables, clippy::useless_conversion)]
        fn $name() -> Result<(), Error> {
            #[device]
            fn evaluate($x: f32, $y: f32) -> [f32; $count] {
                [$(f32::from($value)),*]
            }

            #[kernel(workgroup_size = 64)]
            fn run(pairs: &[[f32; 2]], results: &mut [[f32; $count]]) {
                let i = global_id().x;
                if let Some(&[x, y]) = pairs.get(i) {
                    results[i] = match i {
                        0 => evaluate(-2.5, 3.0),
                        1 => evaluate(0.0, f32::NEG_INFINITY),
                        _ => evaluate(x, y),
                    };
                }
            }

            let inputs = [vec![[-2.5, 3.0], [0.0, f32::NEG_INFINITY]], float_pairs()].concat();
            let results = map(&device_or_skip!(), &inputs, |d, grid, x, y| run::launch(d, grid, x, y))?;
            let columns: [(&str, fn(f64, f64) -> (f64, f64)); $count] =
                [$((stringify!($value), |$x, $y| (f64::from($value), $tolerance))),*];
            let failures: Vec<_> = (columns.iter().enumerate())
                .filter_map(|(i, &(text, reference))| {
                    let failure = worst_failure(&inputs, results.iter().map(|row| row[i]), reference)?;
                    Some(format!("{text}: {failure}"))
                })
                .collect();
            assert!(failures.is_empty(), "{}", failures.join("\n"));
            Ok(())
        }
    };
}

within!(exact_methods, 21, |x, y|
    -x => 0.0, x.abs() => 0.0, x.signum() => 0.0, x.copysign(y) => 0.0,
    x.floor() => 0.0, x.ceil() => 0.0, x.trunc() => 0.0, x.round() => 0.0,
    x.round_ties_even() => 0.0, x.fract() => 0.0, x.min(y) => 0.0, x.max(y) => 0.0,
    x.clamp(-1.5, 7.0) => 0.0, x % y => 0.0, x.rem_euclid(y) => unless(y.abs() < 1e-30, 0.0),
    x.is_nan() => 0.0, x.is_finite() => 0.0, x.is_infinite() => 0.0, x.is_normal() => 0.0,
    x.is_sign_negative() => 0.0, x.is_sign_positive() => 0.0,
);

within!(comparisons, 7, |x, y|
    x == y => 0.0, x != y => 0.0, x < y => 0.0, x <= y => 0.0, x > y => 0.0, x >= y => 0.0,
    x.total_cmp(&y) as i8 => 0.0,
);

within!(arithmetic, 14, |x, y|
    x + y => 1.0, x - y => 1.0, x * y => 1.0, x / y => 2.5, x.recip() => 2.5,
    x.abs().mul_add(y.abs(), 1.0) => 2.0, x.midpoint(y) => 1.0, x.div_euclid(y) => 4.0,
    x.to_degrees() => 1.5, x.to_radians() => 1.5, x.sqrt() => 4.5, x.cbrt() => 4.0, x.hypot(y) => 8.0,
    x.powi(y.clamp(-40.0, 40.0) as i32) =>
        unless(x.powi(y.clamp(-40.0, 0.0) as i32).abs() > 8e37, 3.0 + y.abs().min(40.0)),
);

within!(exponentials, 9, |x, y|
    x.exp() => 3.0 + 2.0 * x.abs(), x.exp2() => 3.0 + 2.0 * x.abs(),
    x.exp_m1() => 10.0 + 2.0 * x.abs(), x.sinh() => 12.0 + 3.0 * x.abs(), x.cosh() => 8.0 + 3.0 * x.abs(),
    x.tanh() => 12.0, x.powf(y) => 16.0 + 6.0 * (y * x.abs().log2()).abs(),
    erf(x) => 4.0, erfc(x) => 8.0 + 3.0 * x.max(0.0).powi(2),
);

within!(logarithms, 8, |x, y|
    x.ln() => 6.0, x.log2() => 6.0, x.log10() => 6.0, x.ln_1p() => 8.0, x.log(y) => 15.0,
    x.asinh() => 16.0, x.acosh() => 16.0, x.atanh() => 12.0,
);

within!(trigonometry, 8, |x, y|
    x.sin() => 4.0, x.cos() => 4.0, x.sin_cos().1 => 4.0, x.tan() => 11.0,
    x.atan() => 8.0, x.atan2(y) => 8.0, x.asin() => 14.0, x.acos() => 14.0,
);

#[kernel(workgroup_size = 1)]
fn well_known(x: &[f32], y: &mut [f32]) {
    y[0] = x[0].powf(x[1]);
    y[1] = (-3.0f32).powf(2.0);
    y[2] = x[2].tanh();
    y[3] = 50.0f32.tanh();
    y[4] = 2.5f32.round();
    y[5] = (-1.25f32).fract();
    y[6] = (-7 % 3) as f32;
    y[7] = x[3].log2();
    y[8] = x[4].exp();
    y[9] = x[4].cos();
}

#[test]
fn well_known_values_are_exact() -> Result<(), Error> {
    let device = device_or_skip!();
    let (x, mut y) = (device.upload(&[-3.0, 2.0, 50.0, 1024.0, 0.0])?, device.zeros(10)?);
    well_known::launch(&device, Grid::groups(1), &x, &mut y)?;
    assert_eq!(y.to_vec()?, [9.0, 9.0, 1.0, 1.0, 3.0, -0.25, -1.0, 10.0, 1.0, 1.0]);
    Ok(())
}
