//! `f16` and `bf16`. A device computes with `f16` natively if it can, and else emulates it.

use kernel_runtime::math::FloatMath;
use kernel_runtime::prelude::*;

use crate::samples::float_pairs;
use crate::support::map;

/// Whether two floats have the same bits, or are both NaN.
fn same(a: f32, b: f32) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

#[kernel(workgroup_size = 64, instances(T = [f16, bf16]))]
fn widen<T: Float>(x: &[T], y: &mut [f32]) {
    y[global_id().x] = x[global_id().x].to_f32();
}

#[kernel(workgroup_size = 64, instances(T = [f16, bf16]))]
fn round<T: Float>(x: &[f32], y: &mut [T]) {
    if let Some(&value) = x.get(global_id().x) {
        y[global_id().x] = T::from_f32(value);
    }
}

#[device]
fn operations<T: Float>(a: T, b: T) -> [T; 8] {
    let ordered = if a < b {
        T::ONE
    } else if a == b {
        T::MAX
    } else {
        T::NEG_INFINITY
    };
    let class = if a.is_nan() { T::MIN } else { T::ZERO };
    [a + b, a - b, a * b, -a.abs(), a.max(b), a % b, ordered, class]
}

#[kernel(workgroup_size = 64, instances(T = [f16, bf16]))]
fn compute<T: Float>(x: &[[T; 2]], y: &mut [[T; 8]]) {
    if let Some(&[a, b]) = x.get(global_id().x) {
        y[global_id().x] = operations(a, b);
    }
}

fn check<T: Float>(from_bits: fn(u16) -> T) -> Result<(), Error> {
    let device = device_or_skip!();
    let all: Vec<T> = (0..=u16::MAX).map(from_bits).collect();
    for (x, actual) in
        all.iter().zip(map(&device, &all, |d, grid, x, y| widen::launch(d, grid, x, y))?)
    {
        assert!(same(actual, x.to_f32()), "{x:?} widened to {actual:e}");
    }

    // The ties between neighbours, and the floats on each side of them.
    let ties = all.windows(2).map(|pair| pair[0].to_f32().midpoint(pair[1].to_f32()));
    let mut floats: Vec<_> = ties.flat_map(|tie| [tie.next_down(), tie, tie.next_up()]).collect();
    floats.extend([65_519.9, 65_520.0, f32::MAX, f32::INFINITY, f32::NAN]);
    for (&x, actual) in
        floats.iter().zip(map(&device, &floats, |d, grid, x, y| round::launch::<T>(d, grid, x, y))?)
    {
        assert!(same(actual.to_f32(), T::from_f32(x).to_f32()), "{x:e} rounded to {actual:?}");
    }

    let pairs: Vec<_> = float_pairs().iter().map(|pair| pair.map(T::from_f32)).collect();
    for (&[a, b], actual) in
        pairs.iter().zip(map(&device, &pairs, |d, grid, x, y| compute::launch(d, grid, x, y))?)
    {
        let expected = operations(a, b);
        let agrees = |i: usize| {
            let (actual, expected) = (actual[i].to_f32(), expected[i].to_f32());
            same(actual, expected) || actual == 0.0 && expected.abs() <= f32::MIN_POSITIVE
        };
        assert!((0..8).all(agrees), "{a:?} and {b:?} gave {actual:?}, not {expected:?}");
    }
    Ok(())
}

/// The first 25 are exact. The others are `f32`'s, so they can round to a neighbour.
#[device]
#[rustfmt::skip]
fn maths<T: Float>(a: T, b: T) -> [T; 56] {
    let flag = |holds: bool| if holds { T::PI } else { T::E };
    // The host's `asinh` overflows near the greatest `f32`.
    let ((sin, cos), small) = (a.sin_cos(), a * T::from_f32(0.25));
    [
        a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(), a.signum(),
        a.copysign(b), a.clamp(T::LN_2, T::SQRT_2), a.next_up(), a.next_down(), a.midpoint(b),
        flag(a.is_finite()), flag(a.is_infinite()), flag(a.is_normal()), flag(a.is_subnormal()),
        flag(a.is_sign_positive()), flag(a.is_sign_negative()), T::EPSILON, T::MIN_POSITIVE, T::NAN,
        T::LOG2_E, T::FRAC_1_SQRT_2, T::from_f32(T::MANTISSA_DIGITS as f32),
        flag(a.is_nan() && b.is_nan() || a.total_cmp(&b).is_lt()),
        a.recip(), a.sqrt(), a.cbrt(), a.hypot(b), a.abs().mul_add(b.abs(), T::ONE), a.powi(3),
        a.rem_euclid(T::E), a.div_euclid(T::E), a.to_degrees(), a.to_radians(),
        a.exp(), a.exp2(), a.exp_m1(), a.powf(b), a.ln(), a.ln_1p(), a.log2(), a.log10(), a.log(b),
        sin, cos, a.tan(), a.asin().max(a.acos()), a.atan(), a.atan2(b), a.sinh().min(a.cosh()), T::tanh(a),
        small.asinh(), a.acosh().max(a.atanh()), a.erf(), a.erfc(),
    ]
}

#[kernel(workgroup_size = 64, instances(T = [f16, bf16]))]
fn compute_maths<T: Float>(x: &[[T; 2]], y: &mut [[T; 56]]) {
    if let Some(&[a, b]) = x.get(global_id().x) {
        y[global_id().x] = maths(a, b);
    }
}

fn check_maths<T: Float>() -> Result<(), Error> {
    let pairs: Vec<_> = float_pairs()[..10_000].iter().map(|pair| pair.map(T::from_f32)).collect();
    let results =
        map(&device_or_skip!(), &pairs, |d, grid, x, y| compute_maths::launch(d, grid, x, y))?;
    for (&[a, b], actual) in pairs.iter().zip(results) {
        for (i, (actual, expected)) in actual.into_iter().zip(maths(a, b)).enumerate() {
            let is_flushed = actual == T::ZERO && expected.to_f32().abs() <= f32::MIN_POSITIVE;
            let is_beside =
                i >= 25 && (actual == expected.next_up() || actual == expected.next_down());
            let agrees = same(actual.to_f32(), expected.to_f32()) || is_flushed || is_beside;
            assert!(agrees, "result {i} for {a:?} and {b:?} is {actual:?}, not {expected:?}");
        }
    }
    Ok(())
}

#[test]
fn the_maths_of_a_half_is_that_of_f32() -> Result<(), Error> {
    check_maths::<f16>().and(check_maths::<bf16>())
}

#[test]
fn f16_converts_and_computes_as_on_the_host() -> Result<(), Error> {
    check(f16::from_bits)
}

#[test]
fn bf16_converts_and_computes_as_on_the_host() -> Result<(), Error> {
    check(bf16::from_bits)
}

#[device]
fn halves_have_constants_and_bits(a: u32, b: u32) -> [u16; 6] {
    const SCALE: f16 = f16::from_f32_const(0.1);
    let named = [f16::MAX, f16::EPSILON, f16::MIN_POSITIVE, f16::NEG_INFINITY, f16::NEG_ONE, SCALE];
    let mut x = f16::from_bits(0x3c00 + 77 * a as u16);
    x *= f16::from(b as u8);
    let y = bf16::from_f32(x.into()).copysign(bf16::NEG_ONE);
    let constant = [bf16::MAX, bf16::EPSILON, bf16::PI][b as usize % 3];
    let quotient = (x / f16::from_f32(4.0)).clamp(f16::ONE, f16::PI);
    [
        named[a as usize % 6].to_bits(),
        (x.floor() + f16::from_f32(f32::PI).next_up()).to_bits() ^ x.to_bits(),
        y.to_bits(),
        constant.to_bits(),
        quotient.to_bits(),
        x.is_finite().into(),
    ]
}

#[device]
fn rounding_is_never_skipped(a: u32, b: u32) -> [f32; 2] {
    let x = (a * 1_001 + b) as f32 + 0.25;
    [f16::from_f32(x).to_f32(), bf16::from_f32(x).to_f32()]
}

agree! {
    rounding_is_never_skipped -> [f32; 2],
    halves_have_constants_and_bits -> [u16; 6],
}

/// The prelude leaves these names, and those of `math`, to a program.
mod own_names {
    use kernel_runtime::prelude::*;

    trait Root {
        fn sqrt(&self) -> u32 {
            7
        }
    }

    impl Root for f16 {}

    #[device]
    struct Quat(u32);

    #[device]
    fn erf(turn: Quat) -> u32 {
        turn.0
    }

    #[test]
    fn a_programs_own_maths_is_not_hidden() {
        assert_eq!(erf(Quat(f16::ONE.sqrt())), 7);
    }
}
