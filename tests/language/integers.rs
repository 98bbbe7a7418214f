//! Every operator and method of every integer type, at the type's edges.

#![allow(clippy::cast_abs_to_unsigned, reason = "that form is under test")]
// The same expressions serve all types, so some casts change nothing.
#![allow(clippy::unnecessary_cast)]

use kernel_runtime::prelude::*;

use crate::support::{map, pairs};

/// The ends of a type of this width, signed or not, and values around powers of two.
fn edges(bits: u32) -> Vec<u64> {
    let (top, root) = (1u64 << (bits - 1), 1u64 << (bits / 2));
    let small = [0, 1, 2, 3, 7, 10, 100, bits.into(), root - 1, root, top / 2, top - 1, top];
    let mut random = fastrand::Rng::with_seed(bits.into());
    let values = small.into_iter().chain([random.u64(..), random.u64(..)]);
    values.flat_map(|value| [value, value.wrapping_neg()]).collect()
}

/// A test that each expression gives on the device, for `$ty`, what it gives on the host for `$host`.
///
/// Values travel as `$word`s. The first few results are for constants, which the compiler folds.
macro_rules! table {
    ($name:ident: $ty:ident as $host:ident in $word:ident, |$a:ident, $b:ident| $($value:expr),* $(,)?) => {
        #[test]
        fn $name() -> Result<(), Error> {
            const TEXTS: &[&str] = &[$(stringify!($value)),*];

            #[device]
            fn evaluate($a: $ty, $b: $ty, results: &mut [$word]) {
                type T = $ty;
                results.copy_from_slice(&[$(($value) as $word),*]);
            }

            fn expected($a: $host, $b: $host) -> Vec<$word> {
                type T = $host;
                vec![$(($value) as $word),*]
            }

            #[kernel(workgroup_size = 16)]
            fn run(width: usize, pairs: &[[$word; 2]], results: &mut [$word]) {
                let i = global_id().x;
                if let Some(&[a, b]) = pairs.get(i) {
                    let row = &mut results[i * width..][..width];
                    match i {
                        0 => evaluate($ty::MIN, !0, row),
                        1 => evaluate($ty::MAX, 3, row),
                        _ => evaluate(a as $ty, b as $ty, row),
                    }
                }
            }

            let device = device_or_skip!();
            let mut inputs = vec![[$host::MIN as $word, !0], [$host::MAX as $word, 3]];
            inputs.extend(pairs(&edges($host::BITS)).iter().map(|pair| pair.map(|x| x as $word)));
            let mut results = device.zeros(inputs.len() * TEXTS.len())?;
            let grid = Grid::threads(inputs.len());
            run::launch(&device, grid, TEXTS.len(), &device.upload(&inputs)?, &mut results)?;
            for (&[a, b], row) in inputs.iter().zip(results.to_vec()?.chunks(TEXTS.len())) {
                let (a, b) = (a as $host, b as $host);
                for ((actual, expected), text) in row.iter().zip(expected(a, b)).zip(TEXTS) {
                    assert_eq!(*actual as $host, expected as $host, "{text} of {a} and {b}");
                    assert_eq!(*actual, expected, "the high bits of {text} of {a} and {b}");
                }
            }
            Ok(())
        }
    };
}

/// Adds the expressions that all integers have.
macro_rules! any_integer {
    ($name:ident: $ty:ident as $host:ident in $word:ident, |$a:ident, $b:ident| $($value:expr),* $(,)?) => {
        table!($name: $ty as $host in $word, |$a, $b|
            $a & $b, $a | $b, $a ^ $b, !$a, $a < $b, $a <= $b, $a == $b,
            $a.min($b), $a.max($b), $a.clamp($b.min(9), 9), $a.midpoint($b), $a.abs_diff($b),
            $a.count_ones(), $a.count_zeros(), $a.leading_zeros(), $a.leading_ones(),
            $a.trailing_zeros(), $a.trailing_ones(), $a.reverse_bits(), $a.swap_bytes(),
            $a.rotate_left($b as u32), $a.rotate_right($b as u32), $a.to_le(), $a.to_be(),
            $a.wrapping_add($b), $a.wrapping_sub($b), $a.wrapping_mul($b), $a.wrapping_neg(),
            $a.wrapping_div($b | 1), $a.wrapping_rem($b | 1), $a.wrapping_pow($b as u32),
            $a.wrapping_div_euclid($b | 1), $a.wrapping_rem_euclid($b | 1),
            $a.wrapping_shl($b as u32), $a.wrapping_shr($b as u32),
            $a.unbounded_shl($b as u32), $a.unbounded_shr($b as u32),
            $a.overflowing_add($b).1, $a.overflowing_sub($b).1, $a.overflowing_mul($b).1,
            $a.overflowing_neg().1, $a.overflowing_pow($b as u32).1,
            $a.checked_add($b).unwrap_or(77), $a.checked_sub($b).unwrap_or(77),
            $a.checked_mul($b).unwrap_or(77), $a.checked_div($b).unwrap_or(77),
            $a.checked_rem($b).unwrap_or(77), $a.checked_neg().unwrap_or(77),
            $a.checked_div_euclid($b).unwrap_or(77), $a.checked_rem_euclid($b).unwrap_or(77),
            $a.checked_shl($b as u32).unwrap_or(77), $a.checked_shr($b as u32).unwrap_or(77),
            $a.checked_pow($b as u32).unwrap_or(77), $a.checked_ilog2().unwrap_or(77),
            $a.saturating_add($b), $a.saturating_sub($b), $a.saturating_mul($b),
            $a.saturating_div($b | 1), $a.saturating_pow($b as u32),
            $a.max(0).isqrt(), $a.max(1).ilog2(), $a.max(1).ilog10(), $a.max(1).ilog($b.max(2)),
            $a.div_euclid($b.max(1)), $a.rem_euclid($b.max(1)), ($a & 3).pow(3),
            T::MIN, T::MAX, T::BITS, T::default(),
            $($value),*
        );
    };
}

macro_rules! unsigned {
    ($($ty:ident as $host:ident in $word:ident),*) => {$(
        any_integer!($ty: $ty as $host in $word, |a, b|
            a.is_power_of_two(), a.is_multiple_of(b), a.div_ceil(b.max(1)), (a / 2).next_power_of_two(),
            (a / 2).next_multiple_of(b / 2 + 1), a.checked_next_power_of_two().unwrap_or(77),
            a.wrapping_add_signed(b.cast_signed()), a.saturating_add_signed(b.cast_signed()),
            a.checked_add_signed(b.cast_signed()).unwrap_or(77),
        );
    )*};
}

macro_rules! signed {
    ($($ty:ident as $host:ident in $word:ident),*) => {$(
        any_integer!($ty: $ty as $host in $word, |a, b|
            a.signum(), a.is_positive(), a.is_negative(), (a | 1).abs(), -(a | 1), a.unsigned_abs(),
            a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), a.checked_abs().unwrap_or(77),
            a.wrapping_add_unsigned(b.cast_unsigned()), a.wrapping_sub_unsigned(b.cast_unsigned()),
        );
    )*};
}

unsigned!(u8 as u8 in u32, u16 as u16 in u32, u32 as u32 in u32, usize as u32 in u32, u64 as u64 in u64);
signed!(i8 as i8 in u32, i16 as i16 in u32, i32 as i32 in u32, isize as i32 in u32, i64 as i64 in u64);

table!(casts_between_integers: u32 as u32 in u32, |a, b|
    a as u8, a as i8, a as u16, a as i16, a as i8 as u16, a as u8 as i8, a as i16 as u8,
    a as i16 as i8, a as u16 as i16, a as u8 as i16, a as i8 as usize, a as i32 as isize >> 31 & 1,
    (a < b) as i8, T::from(a as u8), i32::from(a as i16),
    { let [p, q, r, s] = a.to_be_bytes(); T::from_le_bytes([q, p, r, s]) }, i16::from_be_bytes([a as u8, b as u8]),
);

table!(casts_of_wide_integers: u64 as u64 in u64, |a, b|
    a as u8, a as i8, a as u16, a as i16, a as u32, a as i32, a as i64 as i8, a as i32 as i64,
    a as u32 as i64, (a < b) as i64, T::from(a as u32), T::from_be_bytes([a as u8, 1, 2, 3, 4, 5, 6, b as u8]),
);

#[kernel(workgroup_size = 16)]
fn overflow(pairs: &[[i32; 2]], results: &mut [[i32; 9]]) {
    let i = global_id().x;
    if let Some(&[a, b]) = pairs.get(i) {
        let (small, byte) = (a as i8 * b as i8, a as u8 - b as u8);
        let narrow_shift = (a as u8) << b;
        results[i] = [
            a + b,
            a - b,
            a * b,
            -a,
            a << b,
            a >> b,
            small.into(),
            byte.into(),
            narrow_shift.into(),
        ];
    }
}

#[test]
fn operators_wrap_as_in_a_release_build() -> Result<(), Error> {
    let inputs = pairs(&edges(32).iter().map(|&x| x as i32).collect::<Vec<_>>());
    let results =
        map(&device_or_skip!(), &inputs, |d, grid, x, y| overflow::launch(d, grid, x, y))?;
    for (&[a, b], actual) in inputs.iter().zip(results) {
        let expected = [
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            a.wrapping_neg(),
            a.wrapping_shl(b as u32),
            a.wrapping_shr(b as u32),
            (a as i8).wrapping_mul(b as i8).into(),
            (a as u8).wrapping_sub(b as u8).into(),
            (a as u8).wrapping_shl(b as u32).into(),
        ];
        assert_eq!(actual, expected, "{a} and {b}");
    }
    Ok(())
}
