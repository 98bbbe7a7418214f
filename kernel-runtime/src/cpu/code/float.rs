//! The functions of `f32` whose last bits depend on how they are computed.
//!
//! They exist for lanes alone, so that a kernel gets one result for one argument.

use std::f32::consts::{FRAC_2_PI, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::Lanes;

macro_rules! functions {
    ($($name:ident($x:ident $(, $rest:ident)*) = $body:expr;)*) => {
        impl<S: Simd> Lanes<S> {$(
            #[inline]
            pub fn $name(self $(, $rest: Self)*) -> Self {
                vectorized!(self.simd(), {
                    let $x: S::f32s = self.0.bitcast();
                    $(let $rest: S::f32s = $rest.0.bitcast();)*
                    Self($body.bitcast())
                })
            }
        )*}
    };
}

functions! {
    mul_add(a, b, c) = a.mul_add(b, c);
    inverse_sqrt(x) = x.sqrt().recip();
    exp(x) = exp::<S>(x);
    exp2(x) = exp2::<S>(x);
    ln(x) = logarithm::<S>(x, LN_2, 1.0);
    log2(x) = logarithm::<S>(x, 1.0, LOG2_E);
    pow(x, y) = exp2::<S>(y * logarithm::<S>(x, 1.0, LOG2_E));
    sin(x) = sine::<S>(x, 0);
    cos(x) = sine::<S>(x, 1);
    tan(x) = sine::<S>(x, 0) / sine::<S>(x, 1);
    tanh(x) = {
        let grown = exp::<S>(x.abs().min(10.0) * 2.0);
        ((grown - 1.0) / (grown + 1.0)).copysign(x)
    };
}

impl<S: Simd> Lanes<S> {
    /// The `f16` in the low bits, as an `f32`.
    #[inline]
    pub fn widen_f16(self) -> Self {
        /// Moves the exponent's bias from 15 to 127.
        const REBIAS: u32 = (127 - 15) << 23;
        vectorized!(self.simd(), {
            let (magnitude, sign) = (self.0 & 0x7fff, (self.0 & 0x8000) << 16);
            let normal = (magnitude << 13) + REBIAS;
            let tiny = magnitude.cast_signed().to_float::<S::f32s>() * (1.0 / (1 << 24) as f32);
            let finite = magnitude.simd_lt(0x400).select(tiny.to_bits(), normal);
            Self(magnitude.simd_lt(0x7c00).select(finite, normal + REBIAS) | sign)
        })
    }
}

/// The sum of the powers of `x`, each over its divisor. The highest power comes first.
#[inline(always)]
fn series<S: Simd, const N: usize>(x: S::f32s, divisors: [f32; N]) -> S::f32s {
    let mut sum = S::f32s::splat(x.token(), divisors[0].recip());
    for divisor in &divisors[1..] {
        sum = sum.mul_add(x, divisor.recip());
    }
    sum
}

#[inline(always)]
fn exp<S: Simd>(x: S::f32s) -> S::f32s {
    // The first part of ln 2 has so few bits that its product is exact.
    const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let x = x.max(-100.0).min(100.0);
    let twos = (x * LOG2_E).round_ties_even();
    scaled_exp::<S>(twos.mul_add(-LN_2_PARTS[1], twos.mul_add(-LN_2_PARTS[0], x)), twos)
}

#[inline(always)]
fn exp2<S: Simd>(x: S::f32s) -> S::f32s {
    let x = x.max(-150.0).min(150.0);
    let twos = x.round_ties_even();
    scaled_exp::<S>((x - twos) * LN_2, twos)
}

/// `exp(x) · 2^twos`, for `|x|` up to `ln(2) / 2`.
#[inline(always)]
fn scaled_exp<S: Simd>(x: S::f32s, twos: S::f32s) -> S::f32s {
    let value = series::<S, _>(x, [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0]);
    // Subnormal results are flushed, because some processors take a hundred cycles over them.
    let zero = S::f32s::splat(x.token(), 0.0);
    let value = twos.simd_lt(-126.0).select(zero, value);
    // In two factors, since 2^128 is no `f32`.
    let twos: S::i32s = twos.to_int();
    let half = twos >> 1;
    value
        * ((half + 127) << 23).bitcast::<S::f32s>()
        * ((twos - half + 127) << 23).bitcast::<S::f32s>()
}

/// The logarithm of a positive number to a base, given those of 2 and of e.
#[inline(always)]
fn logarithm<S: Simd>(x: S::f32s, of_two: f32, of_e: f32) -> S::f32s {
    let bits: S::i32s = x.bitcast();
    let twos = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits().cast_signed()) >> 23;
    let mantissa: S::f32s = (bits - (twos << 23)).bitcast();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let half_ln = ratio * series::<S, _>(ratio * ratio, [9.0, 7.0, 5.0, 3.0, 1.0]);
    twos.to_float::<S::f32s>().mul_add(of_two, half_ln * (2.0 * of_e))
}

/// The sine of `x` plus some quarter turns.
#[inline(always)]
fn sine<S: Simd>(x: S::f32s, quarters: i32) -> S::f32s {
    const QUARTER_PARTS: [f32; 2] = [201.0 / 128.0, 4.838_268e-4];
    let nearest = (x * FRAC_2_PI).round_ties_even();
    let x = nearest.mul_add(-QUARTER_PARTS[1], nearest.mul_add(-QUARTER_PARTS[0], x));
    let odd = x * series::<S, _>(x * x, [-5040.0, 120.0, -6.0, 1.0]);
    let even = series::<S, _>(x * x, [40320.0, -720.0, 24.0, -2.0, 1.0]);
    let quadrant = nearest.to_int::<S::i32s>() + quarters;
    let wave = (quadrant & 1).simd_eq(0).select(odd, even);
    (wave.bitcast::<S::i32s>() ^ ((quadrant & 2) << 30)).bitcast()
}
