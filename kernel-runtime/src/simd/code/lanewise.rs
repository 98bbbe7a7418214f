//! The operations that go lane by lane: those on 64 bits, and those with no common instruction.
//!
//! Each takes the words of all its operands in one array, with a value's low word first.

use super::Word;
use super::word::Meaning;

trait Words: Sized {
    const COUNT: usize;

    /// Takes a value off the front.
    fn take(words: &mut &[u32]) -> Self;
    fn bits(self) -> u64;
}

impl<T: Meaning> Words for T {
    const COUNT: usize = 1;

    #[inline(always)]
    fn take(words: &mut &[u32]) -> Self {
        let value = T::from_word(words[0]);
        *words = &words[1..];
        value
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_word().into()
    }
}

macro_rules! wide {
    ($($ty:ty),*) => {$(
        impl Words for $ty {
            const COUNT: usize = 2;

            #[inline(always)]
            fn take(words: &mut &[u32]) -> Self {
                let (low, high) = (u32::take(words), u32::take(words));
                bytemuck::cast(u64::from(high) << 32 | u64::from(low))
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                bytemuck::cast(self)
            }
        }
    )*};
}

wide!(u64, i64, f64);

macro_rules! lanewise {
    ($($name:ident($($operand:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline]
        #[allow(clippy::unnecessary_cast)]
        pub fn $name<W: Word>(words: [W; 0 $(+ <$ty>::COUNT)*]) -> [W; <$result>::COUNT] {
            W::map(words, #[inline(always)] |words| {
                let words = &mut &words[..];
                $(let $operand = <$ty>::take(words);)*
                let bits = <$result>::bits($body);
                *[bits as u32, (bits >> 32) as u32].first_chunk().expect("at most two words")
            })
        }
    )*};
}

macro_rules! numbers {
    ($t:ty) => {
        lanewise! {
            eq(a: $t, b: $t) -> bool = a == b;
            lt(a: $t, b: $t) -> bool = a < b;
            le(a: $t, b: $t) -> bool = a <= b;
            min(a: $t, b: $t) -> $t = a.min(b);
            max(a: $t, b: $t) -> $t = a.max(b);
            to_u32(a: $t) -> u32 = a as u32;
            to_i32(a: $t) -> i32 = a as i32;
            to_f32(a: $t) -> f32 = a as f32;
        }
    };
}

macro_rules! widening {
    ($t:ty) => {
        lanewise! {
            to_u64(a: $t) -> u64 = a as u64;
            to_i64(a: $t) -> i64 = a as i64;
            to_f64(a: $t) -> f64 = a as f64;
        }
    };
}

macro_rules! integers {
    ($t:ty) => {
        widening!($t);
        lanewise! {
            div(a: $t, b: $t) -> $t = a.checked_div(b).unwrap_or(a);
            rem(a: $t, b: $t) -> $t = a.checked_rem(b).unwrap_or(0);
            count_ones(a: $t) -> $t = a.count_ones() as $t;
            leading_zeros(a: $t) -> $t = a.leading_zeros() as $t;
            trailing_zeros(a: $t) -> $t = a.trailing_zeros() as $t;
            reverse_bits(a: $t) -> $t = a.reverse_bits();
        }
    };
}

macro_rules! wide_integers {
    ($t:ty) => {
        numbers!($t);
        integers!($t);
        lanewise! {
            add(a: $t, b: $t) -> $t = a.wrapping_add(b);
            sub(a: $t, b: $t) -> $t = a.wrapping_sub(b);
            mul(a: $t, b: $t) -> $t = a.wrapping_mul(b);
            shl(a: $t, b: u32) -> $t = a.wrapping_shl(b);
            shr(a: $t, b: u32) -> $t = a.wrapping_shr(b);
        }
    };
}

pub mod u32s {
    use super::{Word, Words};

    integers!(u32);
    lanewise! {
        look_up(indices: u32, a: u32, b: u32, c: u32, d: u32) -> u32 =
            super::super::packed::look_up([a, b, c, d], indices);
    }
}

pub mod i32s {
    use super::{Word, Words};

    integers!(i32);
}

pub mod f32s {
    use super::{Word, Words};

    widening!(f32);
}

pub mod u64s {
    use super::{Word, Words};

    wide_integers!(u64);
}

pub mod i64s {
    use super::{Word, Words};

    wide_integers!(i64);
    lanewise! {
        abs(a: i64) -> i64 = a.wrapping_abs();
    }
}

pub mod f64s {
    use super::{Word, Words};

    numbers!(f64);
    widening!(f64);
    lanewise! {
        add(a: f64, b: f64) -> f64 = a + b;
        sub(a: f64, b: f64) -> f64 = a - b;
        mul(a: f64, b: f64) -> f64 = a * b;
        div(a: f64, b: f64) -> f64 = a / b;
        mul_add(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
        abs(a: f64) -> f64 = a.abs();
        sqrt(a: f64) -> f64 = a.sqrt();
        floor(a: f64) -> f64 = a.floor();
        ceil(a: f64) -> f64 = a.ceil();
        trunc(a: f64) -> f64 = a.trunc();
        round_ties_even(a: f64) -> f64 = a.round_ties_even();
    }
}
