//! The operations on one word. Lanes have the same, and a level may have an instruction for each.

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

macro_rules! operations {
    ($($name:ident($a:ident $(, $b:ident)?: $ty:ty) = $result:expr;)*) => {
        pub trait Word: Copy {
            /// Applies a function to each lane by itself.
            fn map<const N: usize, const M: usize>(
                operands: [Self; N],
                apply: impl Fn([u32; N]) -> [u32; M],
            ) -> [Self; M];

            $(#[inline]
            fn $name(self $(, $b: Self)?) -> Self {
                Self::map([self $(, $b)?], |[$a $(, $b)?]| [$a.$name($($b)?)])[0]
            })*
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
                Meaning::to_word($result)
            })*
        }
    };
}

operations! {
    and(a, b: u32) = a & b;
    and_not(a, b: u32) = a & !b;
    or(a, b: u32) = a | b;
    xor(a, b: u32) = a ^ b;
    invert(a: u32) = !a;

    add_u32(a, b: u32) = a.wrapping_add(b);
    sub_u32(a, b: u32) = a.wrapping_sub(b);
    mul_u32(a, b: u32) = a.wrapping_mul(b);
    shl_u32(a, b: u32) = a.wrapping_shl(b);
    shr_u32(a, b: u32) = a.wrapping_shr(b);
    eq_u32(a, b: u32) = a == b;
    lt_u32(a, b: u32) = a < b;
    le_u32(a, b: u32) = a <= b;
    min_u32(a, b: u32) = a.min(b);
    max_u32(a, b: u32) = a.max(b);
    u32_to_f32(a: u32) = a as f32;

    shr_i32(a, b: i32) = a.wrapping_shr(b as u32);
    lt_i32(a, b: i32) = a < b;
    le_i32(a, b: i32) = a <= b;
    min_i32(a, b: i32) = a.min(b);
    max_i32(a, b: i32) = a.max(b);
    abs_i32(a: i32) = a.wrapping_abs();
    i32_to_f32(a: i32) = a as f32;

    add_f32(a, b: f32) = a + b;
    sub_f32(a, b: f32) = a - b;
    mul_f32(a, b: f32) = a * b;
    div_f32(a, b: f32) = a / b;
    eq_f32(a, b: f32) = a == b;
    lt_f32(a, b: f32) = a < b;
    le_f32(a, b: f32) = a <= b;
    min_f32(a, b: f32) = if a < b { a } else { b };
    max_f32(a, b: f32) = if a > b { a } else { b };
    abs_f32(a: f32) = a.abs();
    sqrt_f32(a: f32) = a.sqrt();
    floor_f32(a: f32) = a.floor();
    ceil_f32(a: f32) = a.ceil();
    trunc_f32(a: f32) = a.trunc();
    round_ties_even_f32(a: f32) = a.round_ties_even();
    // Out of range, lanes may give any value.
    f32_to_u32(a: f32) = a as u32;
    f32_to_i32(a: f32) = a as i32;
}
