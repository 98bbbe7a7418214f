//! Kinks, the edges of domains, and paths that are not taken. The values are PyTorch 2.13's.

use kernel_runtime::math::{Complex, Quat, erf, erfc};

use super::*;

const INFINITY: f64 = f64::INFINITY;

/// Both modes must agree, or this gives NaN.
#[device]
fn slope(f: impl Fn(f32) -> f32, x: f32) -> f32 {
    let (reverse, forward) = (value_and_grad(&f, x).1, jvp(&f, x, 1.0).1);
    if reverse == forward || (reverse - forward).abs() < 1e-5 { reverse } else { f32::NAN }
}

#[test]
fn kinks_and_edges_follow_pytorch() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [0.0f32], |zero: f32| -> [f32; 16] {
        [
            slope(f32::abs, zero),
            slope(|x| x.max(0.0), zero),
            slope(|x| x.min(zero), zero),
            slope(|x| x.clamp(0.0, 1.0), zero),
            slope(|x| zero.clamp(x, 1.0), zero),
            slope(|x| zero.clamp(x, 1.0), 0.5),
            slope(|x| vec3(x, zero, zero).max_element(), zero),
            slope(|x| vec2(x, zero).length(), zero),
            slope(|x| x.atan2(zero), zero),
            slope(|x| x.copysign(-1.0), zero),
            slope(f32::sqrt, zero),
            slope(|x| x.powf(zero), zero),
            slope(|x| x.powf(zero + 1.0), zero),
            slope(|x| x.powf(zero + 0.5), zero),
            slope(|x| zero.powf(x), 2.0),
            slope(|x| x.powi(zero as i32), zero),
        ]
    });
    let expected = [
        0.0,
        0.5,
        0.5,
        1.0,
        0.0,
        1.0,
        1.0 / 3.0,
        0.0,
        0.0,
        0.0,
        INFINITY,
        0.0,
        1.0,
        INFINITY,
        0.0,
        0.0,
    ];
    assert_close(&found[0], &expected, 1e-6);
    Ok(())
}

#[test]
fn a_path_that_is_not_taken_makes_no_nan() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [[0.0, f32::INFINITY]], |given: [f32; 2]| -> [f32; 6] {
        let [zero, huge] = given;
        let unused = |x: f32| {
            let values = [x, x.sqrt(), x.ln()];
            values[zero as usize]
        };
        [
            slope(|x| if x > 0.0 { x.sqrt() } else { x }, zero),
            slope(|x| if x > 0.0 { x * huge } else { x }, zero),
            slope(unused, zero),
            slope(|x| (x - 1.0).max(0.0).sqrt() + x, zero),
            slope(|x| x.sqrt().max(1.0) + x, zero),
            slope(|x| (if x > 1.0 { x } else { 0.0 }).sqrt() + x, zero),
        ]
    });
    assert_eq!(found, [[1.0; 6]]);
    Ok(())
}

#[test]
fn methods_have_their_analytic_derivatives_where_their_code_has_special_cases() -> Result<(), Error>
{
    let found = run!(device_or_skip!(), [0.0f32], |zero: f32| -> [f32; 9] {
        [
            slope(f32::sin, zero),
            slope(f32::tanh, zero),
            slope(f32::ln, zero + 1.0),
            slope(|x| (zero + 2.0).powf(x), 3.0),
            slope(|x| erf(x) - erfc(x), zero),
            slope(f32::next_up, zero),
            slope(|x| Quat::from_scaled_axis(vec3(x, 0.0, 0.0)).x, zero),
            slope(|x| Complex::new(4.0, x).sqrt().im, zero),
            slope(|x| Complex::new(x, 2.0).sqrt().re, zero),
        ]
    });
    let (by_exponent, error) =
        (8.0 * std::f64::consts::LN_2, 2.0 * std::f64::consts::FRAC_2_SQRT_PI);
    assert_close(&found[0], &[1.0, 1.0, 1.0, by_exponent, error, 1.0, 0.5, 0.25, 0.25], 1e-5);
    Ok(())
}

#[test]
fn the_first_power_of_a_complex_zero_has_a_slope_of_one() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [0.0f32], |zero: f32| -> [f32; 6] {
        [
            slope(|x| Complex::new(x, zero).powf(1.0).re, zero),
            slope(|x| Complex::new(zero, x).powf(zero + 1.0).im, zero),
            slope(|x| Complex::new(x, zero).powf(1.0).im, zero),
            slope(|x| Complex::new(zero, x).powf(1.0).re, zero),
            slope(|x| Complex::new(zero, zero).powf(x).re, zero + 1.0),
            slope(|x| Complex::new(x, zero).powf(2.0).re, zero),
        ]
    });
    assert_eq!(found, [[1.0, 1.0, 0.0, 0.0, 0.0, 0.0]]);

    let bits = |z: Complex<f32>| [z.re.to_bits(), z.im.to_bits()];
    for (re, im) in [(0.0, 0.0), (0.0, -0.0), (-0.0, 0.0), (-0.0, -0.0)] {
        let z = Complex::<f32>::new(re, im);
        assert_eq!(bits(z.powf(1.0)), bits(Complex::from_polar(0.0, z.arg())));
    }
    Ok(())
}

#[test]
fn the_bare_functions_have_derivatives() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [0.5f32], |x: f32| -> [f32; 4] {
        [
            slope(|x| native::exp(x) + native::exp2(x) + native::ln(x) + native::log2(x), x),
            slope(|x| native::sin(x) + native::cos(x) + native::tan(x) + native::tanh(x), x),
            slope(|x| native::inverse_sqrt(x) + native::powf(x, x), x),
            slope(|x| native::min(x, 0.5) + native::max(3.0 * x, 1.0) + native::round(x), x),
        ]
    });
    let (x, ln_2) = (0.5f64, std::f64::consts::LN_2);
    let expected = [
        x.exp() + x.exp2() * ln_2 + 1.0 / x + 1.0 / (x * ln_2),
        x.cos() - x.sin() + x.cos().powi(-2) + x.cosh().powi(-2),
        -0.5 * x.powf(-1.5) + x.powf(x) * (x.ln() + 1.0),
        3.5,
    ];
    // WGSL's sine and cosine are within 2⁻¹¹.
    assert_close(&found[0], &expected, 1e-3);
    Ok(())
}
