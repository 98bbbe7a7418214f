//! The functions of `f32` whose last bits depend on how they are computed.
//!
//! They exist for lanes alone, so that a kernel gets one result for one argument.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LN_2, LOG2_E};

use super::lanes::{Lanes, SIGN, float, word};

macro_rules! functions {
    ($($name:ident($x:ident $(, $y:ident)?) = $body:expr;)*) => {
        pub trait Functions: Lanes {$(
            #[inline]
            fn $name(self $(, $y: Self)?) -> Self {
                let $x = self;
                vectorized!(Self, self.simd(), $body)
            }
        )*}
    };
}

functions! {
    inverse_sqrt(x) = float(x, 1.0).div_f32(x.sqrt_f32());
    exp(x) = exp(x);
    exp2(x) = exp2(x);
    ln(x) = logarithm(x, LN_2, 1.0);
    log2(x) = logarithm(x, 1.0, LOG2_E);
    pow(x, y) = exp2(y.mul_f32(logarithm(x, 1.0, LOG2_E)));
    sin(x) = sine(x, 0);
    cos(x) = sine(x, 1);
    tan(x) = sine(x, 0).div_f32(sine(x, 1));
    tanh(x) = {
        let magnitude = x.abs_f32().min_f32(float(x, 10.0));
        let (grown, one) = (exp(magnitude.add_f32(magnitude)), float(x, 1.0));
        grown.sub_f32(one).div_f32(grown.add_f32(one)).or(x.and(word(x, SIGN)))
    };
}

impl<S: Lanes> Functions for S {}

/// The sum of the powers of `x`, each over its divisor. The highest power comes first.
#[inline(always)]
fn series<S: Lanes, const N: usize>(x: S, divisors: [f32; N]) -> S {
    let mut sum = float(x, divisors[0].recip());
    for divisor in &divisors[1..] {
        sum = sum.mul_add(x, float(x, divisor.recip()));
    }
    sum
}

/// `x - count · unit`, for a unit whose first part has so few bits that its product is exact.
#[inline(always)]
fn remainder<S: Lanes>(x: S, count: S, [high, low]: [f32; 2]) -> S {
    count.mul_add(float(x, -low), count.mul_add(float(x, -high), x))
}

/// Added to a small number, it leaves the nearest integer in the low bits.
const WHOLE: f32 = (3 << 22) as f32;

#[inline(always)]
fn exp<S: Lanes>(x: S) -> S {
    let x = x.max_f32(float(x, -89.0)).min_f32(float(x, 89.0));
    let twos = x.mul_add(float(x, LOG2_E), float(x, WHOLE));
    scaled_exp(remainder(x, twos.sub_f32(float(x, WHOLE)), [355.0 / 512.0, -2.121_944_4e-4]), twos)
}

#[inline(always)]
fn exp2<S: Lanes>(x: S) -> S {
    let x = x.max_f32(float(x, -128.0)).min_f32(float(x, 128.0));
    let twos = x.add_f32(float(x, WHOLE));
    scaled_exp(x.sub_f32(twos.sub_f32(float(x, WHOLE))).mul_f32(float(x, LN_2)), twos)
}

/// `exp(x) · 2^n`, for `|x|` up to `ln(2) / 2`, and an `n` from -128 to 128 in the low bits of `twos`.
#[inline(always)]
fn scaled_exp<S: Lanes>(x: S, twos: S) -> S {
    let value = series(x, [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0]);
    let bits = value.add_u32(twos.shl_u32(word(x, 23))).min_i32(float(x, f32::INFINITY));
    // Subnormal results are flushed, because some processors take a hundred cycles over them.
    bits.and_not(bits.lt_i32(float(x, f32::MIN_POSITIVE)))
}

/// The logarithm of a positive number to a base, given those of 2 and of e.
#[inline(always)]
fn logarithm<S: Lanes>(x: S, of_two: f32, of_e: f32) -> S {
    let (one, place) = (float(x, 1.0), word(x, 23));
    let twos = x.sub_u32(float(x, FRAC_1_SQRT_2)).shr_i32(place);
    let mantissa = x.sub_u32(twos.shl_u32(place));
    let ratio = mantissa.sub_f32(one).div_f32(mantissa.add_f32(one));
    let half_ln = ratio.mul_f32(series(ratio.mul_f32(ratio), [9.0, 7.0, 5.0, 3.0, 1.0]));
    twos.i32_to_f32().mul_add(float(x, of_two), half_ln.mul_f32(float(x, 2.0 * of_e)))
}

/// The sine of `x` plus some quarter turns.
#[inline(always)]
fn sine<S: Lanes>(x: S, quarters: u32) -> S {
    let nearest = x.mul_f32(float(x, FRAC_2_PI)).round_ties_even_f32();
    let x = remainder(x, nearest, [201.0 / 128.0, 4.838_268e-4]);
    let odd = x.mul_f32(series(x.mul_f32(x), [-5040.0, 120.0, -6.0, 1.0]));
    let even = series(x.mul_f32(x), [40320.0, -720.0, 24.0, -2.0, 1.0]);
    let quadrant = nearest.f32_to_i32().add_u32(word(x, quarters));
    let wave = quadrant.and(word(x, 1)).eq_u32(word(x, 0)).select(odd, even);
    wave.xor(quadrant.shl_u32(word(x, 30)).and(word(x, SIGN)))
}
