//! The operations that have a vector instruction, each for one word and for lanes.

use fearless_simd::prelude::*;

use super::Lanes;

/// A type that a word can stand for.
pub(super) trait Meaning: Copy {
    fn from_word(word: u32) -> Self;
    fn to_word(self) -> u32;
}

macro_rules! meanings {
    ($($ty:ty: |$word:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Meaning for $ty {
            #[inline(always)]
            fn from_word($word: u32) -> Self {
                $from
            }

            #[inline(always)]
            fn to_word(self) -> u32 {
                let $value = self;
                $to
            }
        }
    )*};
}

meanings! {
    u32: |word| word, |value| value;
    i32: |word| word.cast_signed(), |value| value.cast_unsigned();
    f32: |word| f32::from_bits(word), |value| value.to_bits();
    bool: |word| word != 0, |value| u32::from(value).wrapping_neg();
}

/// Each row has a name, its operands with their scalar and vector types, and the two expressions.
macro_rules! operations {
    ($($name:ident($a:ident $(, $b:ident)?: $ty:ty, $vector:ident) = $one:expr, $all:expr;)*) => {
        pub trait Word: Copy {
            /// Applies a function to each lane by itself.
            fn map<const N: usize, const M: usize>(
                operands: [Self; N],
                apply: impl Fn([u32; N]) -> [u32; M],
            ) -> [Self; M];

            $(fn $name(self $(, $b: Self)?) -> Self;)*
        }

        impl Word for u32 {
            #[inline]
            fn map<const N: usize, const M: usize>(
                operands: [Self; N],
                apply: impl Fn([u32; N]) -> [u32; M],
            ) -> [Self; M] {
                apply(operands)
            }

            $(#[inline]
            fn $name(self $(, $b: Self)?) -> Self {
                let $a = <$ty>::from_word(self);
                $(let $b = <$ty>::from_word($b);)?
                Meaning::to_word($one)
            })*
        }

        impl<S: Simd> Word for Lanes<S> {
            #[inline]
            fn map<const N: usize, const M: usize>(
                operands: [Self; N],
                apply: impl Fn([u32; N]) -> [u32; M],
            ) -> [Self; M] {
                vectorized!(operands[0].simd(), map_lanes(operands, apply))
            }

            $(#[inline]
            fn $name(self $(, $b: Self)?) -> Self {
                vectorized!(self.simd(), {
                    let $a: S::$vector = self.0.bitcast();
                    $(let $b: S::$vector = $b.0.bitcast();)?
                    Self($all.bitcast())
                })
            })*
        }
    };
}

operations! {
    and(a, b: u32, u32s) = a & b, a & b;
    and_not(a, b: u32, u32s) = a & !b, a & !b;
    or(a, b: u32, u32s) = a | b, a | b;
    xor(a, b: u32, u32s) = a ^ b, a ^ b;
    invert(a: u32, u32s) = !a, !a;

    add_u32(a, b: u32, u32s) = a.wrapping_add(b), a + b;
    sub_u32(a, b: u32, u32s) = a.wrapping_sub(b), a - b;
    mul_u32(a, b: u32, u32s) = a.wrapping_mul(b), a * b;
    shl_u32(a, b: u32, u32s) = a.wrapping_shl(b), a << b;
    shr_u32(a, b: u32, u32s) = a.wrapping_shr(b), a >> b;
    eq_u32(a, b: u32, u32s) = a == b, a.simd_eq(b).to_vector();
    lt_u32(a, b: u32, u32s) = a < b, a.simd_lt(b).to_vector();
    le_u32(a, b: u32, u32s) = a <= b, a.simd_le(b).to_vector();
    min_u32(a, b: u32, u32s) = a.min(b), a.min(b);
    max_u32(a, b: u32, u32s) = a.max(b), a.max(b);
    u32_to_f32(a: u32, u32s) = a as f32, a.to_float::<S::f32s>();

    shr_i32(a, b: i32, i32s) = a.wrapping_shr(b as u32), a >> b;
    lt_i32(a, b: i32, i32s) = a < b, a.simd_lt(b).to_vector();
    le_i32(a, b: i32, i32s) = a <= b, a.simd_le(b).to_vector();
    min_i32(a, b: i32, i32s) = a.min(b), a.min(b);
    max_i32(a, b: i32, i32s) = a.max(b), a.max(b);
    abs_i32(a: i32, i32s) = a.wrapping_abs(), a.abs();
    i32_to_f32(a: i32, i32s) = a as f32, a.to_float::<S::f32s>();

    add_f32(a, b: f32, f32s) = a + b, a + b;
    sub_f32(a, b: f32, f32s) = a - b, a - b;
    mul_f32(a, b: f32, f32s) = a * b, a * b;
    div_f32(a, b: f32, f32s) = a / b, a / b;
    eq_f32(a, b: f32, f32s) = a == b, a.simd_eq(b).to_vector();
    lt_f32(a, b: f32, f32s) = a < b, a.simd_lt(b).to_vector();
    le_f32(a, b: f32, f32s) = a <= b, a.simd_le(b).to_vector();
    min_f32(a, b: f32, f32s) = if a < b { a } else { b }, a.min(b);
    max_f32(a, b: f32, f32s) = if a > b { a } else { b }, a.max(b);
    abs_f32(a: f32, f32s) = a.abs(), a.abs();
    sqrt_f32(a: f32, f32s) = a.sqrt(), a.sqrt();
    floor_f32(a: f32, f32s) = a.floor(), a.floor();
    ceil_f32(a: f32, f32s) = a.ceil(), a.ceil();
    trunc_f32(a: f32, f32s) = a.trunc(), a.trunc();
    round_ties_even_f32(a: f32, f32s) = a.round_ties_even(), a.round_ties_even();
    f32_to_u32(a: f32, f32s) = a as u32, a.to_int::<S::u32s>();
    f32_to_i32(a: f32, f32s) = a as i32, a.to_int::<S::i32s>();
}

#[inline(always)]
fn map_lanes<S: Simd, const N: usize, const M: usize>(
    operands: [Lanes<S>; N],
    apply: impl Fn([u32; N]) -> [u32; M],
) -> [Lanes<S>; M] {
    let mut results = [operands[0]; M];
    for lane in 0..S::u32s::LEN {
        let words = apply(words_in(&operands, lane));
        for index in 0..M {
            results[index].0[lane] = words[index];
        }
    }
    results
}

/// The word that each value has in one lane.
#[inline(always)]
pub(super) fn words_in<S: Simd, const N: usize>(values: &[Lanes<S>; N], lane: usize) -> [u32; N] {
    let mut words = [0; N];
    for index in 0..N {
        words[index] = values[index].0[lane];
    }
    words
}
