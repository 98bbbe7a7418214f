//! The types that exist on a device, and how a launch passes them.

use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

use crate::kernel::MAX_PARAMETER_WORDS;
use crate::{Error, Kernel, bf16, f16};

/// A type that can be a kernel's parameter, or live in [`shared`](crate::shared) memory.
///
/// Scalars, vectors, arrays, tuples and `Option`s have it, and `#[device]` gives it to structs and
/// enums. Do not implement it by hand: its members are no part of the public API.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used on a device",
    note = "a struct or an enum needs `#[device]`, and fields that are plain data"
)]
pub trait DeviceValue: Sized {
    /// Tells the instances of a generic kernel apart.
    #[doc(hidden)]
    const DEVICE_ID: u64;

    #[doc(hidden)]
    const DEVICE_WORDS: usize;

    /// Writes each scalar, in the order in which the compiler reads them.
    #[doc(hidden)]
    fn write_device_words(&self, words: &mut Words);

    #[doc(hidden)]
    fn device_zero() -> Self;
}

/// The parameters of one launch, as the shader reads them.
pub struct Words {
    words: [u32; MAX_PARAMETER_WORDS],
    count: usize,
    /// The first `usize` or `isize` that does not fit in 32 bits.
    too_large: Option<i128>,
}

impl Words {
    /// No words yet.
    #[inline]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self { words: [0; MAX_PARAMETER_WORDS], count: 0, too_large: None }
    }

    /// Appends a word.
    #[inline]
    pub fn push(&mut self, word: u32) {
        if let Some(slot) = self.words.get_mut(self.count) {
            *slot = word;
        }
        self.count += 1;
    }

    /// Leaves `count` words zero.
    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.count += count;
    }

    /// The words, unless a value did not fit in them.
    #[inline]
    pub fn finish(&self, kernel: &Kernel) -> Result<&[u32], Error> {
        match self.too_large {
            None => Ok(&self.words[..self.count.min(MAX_PARAMETER_WORDS)]),
            Some(value) => Err(Error::invalid_argument(
                kernel.name(),
                format!("`usize` and `isize` have 32 bits in a kernel, and a parameter is {value}"),
            )),
        }
    }

    #[inline]
    fn push_wide(&mut self, bits: u64) {
        self.push(bits as u32);
        self.push((bits >> 32) as u32);
    }

    #[inline]
    fn push_size(&mut self, value: i128, fits: bool) {
        if !fits {
            self.too_large.get_or_insert(value);
        }
        self.push(value as u32);
    }
}

/// An id for a type that is built from others.
pub const fn combine_ids(mut ids: &[u64]) -> u64 {
    let mut all: u64 = 0xcbf2_9ce4_8422_2325;
    while let [id, rest @ ..] = ids {
        all = (all.rotate_left(23) ^ *id).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ids = rest;
    }
    all
}

/// An id for a type, or a type constructor, of this crate.
pub(crate) const fn id_of(name: &str) -> u64 {
    let (mut id, mut bytes) = (0, name.as_bytes());
    while let [byte, rest @ ..] = bytes {
        (id, bytes) = (combine_ids(&[id, *byte as u64]), rest);
    }
    id
}

macro_rules! scalars {
    ($($ty:ty: $count:literal, |$value:ident, $words:ident| $write:expr;)*) => {$(
        impl DeviceValue for $ty {
            const DEVICE_ID: u64 = id_of(stringify!($ty));
            const DEVICE_WORDS: usize = $count;

            #[inline]
            fn write_device_words(&self, $words: &mut Words) {
                let $value = self;
                $write
            }

            fn device_zero() -> Self {
                Self::default()
            }
        }
    )*};
}

scalars! {
    bool: 1, |x, words| words.push(u32::from(*x));
    u8: 1, |x, words| words.push(u32::from(*x));
    u16: 1, |x, words| words.push(u32::from(*x));
    u32: 1, |x, words| words.push(*x);
    u64: 2, |x, words| words.push_wide(*x);
    usize: 1, |x, words| words.push_size(*x as i128, u32::try_from(*x).is_ok());
    i8: 1, |x, words| words.push(*x as u32);
    i16: 1, |x, words| words.push(*x as u32);
    i32: 1, |x, words| words.push(*x as u32);
    i64: 2, |x, words| words.push_wide(*x as u64);
    isize: 1, |x, words| words.push_size(*x as i128, i32::try_from(*x).is_ok());
    f16: 1, |x, words| words.push(x.to_bits().into());
    bf16: 1, |x, words| words.push(x.to_bits().into());
    f32: 1, |x, words| words.push(x.to_bits());
    f64: 2, |x, words| words.push_wide(x.to_bits());
    AtomicU32: 1, |x, words| words.push(x.load(Ordering::Relaxed));
    AtomicI32: 1, |x, words| words.push(x.load(Ordering::Relaxed) as u32);
    crate::AtomicF32: 1, |x, words| words.push(x.load(Ordering::Relaxed).to_bits());
}

impl<T: DeviceValue, const N: usize> DeviceValue for [T; N] {
    const DEVICE_ID: u64 = combine_ids(&[id_of("array"), T::DEVICE_ID, N as u64]);
    const DEVICE_WORDS: usize = N * T::DEVICE_WORDS;

    fn write_device_words(&self, words: &mut Words) {
        self.iter().for_each(|element| element.write_device_words(words));
    }

    fn device_zero() -> Self {
        std::array::from_fn(|_| T::device_zero())
    }
}

impl<T: DeviceValue> DeviceValue for Option<T> {
    const DEVICE_ID: u64 = combine_ids(&[id_of("Option"), T::DEVICE_ID]);
    const DEVICE_WORDS: usize = 1 + T::DEVICE_WORDS;

    fn write_device_words(&self, words: &mut Words) {
        words.push(self.is_some().into());
        match self {
            Some(value) => value.write_device_words(words),
            None => words.skip(T::DEVICE_WORDS),
        }
    }

    fn device_zero() -> Self {
        None
    }
}

macro_rules! tuples {
    ($(($($index:tt $field:ident),+))*) => {$(
        impl<$($field: DeviceValue),+> DeviceValue for ($($field,)+) {
            const DEVICE_ID: u64 = combine_ids(&[id_of("tuple"), $($field::DEVICE_ID),+]);
            const DEVICE_WORDS: usize = 0 $(+ $field::DEVICE_WORDS)+;

            fn write_device_words(&self, words: &mut Words) {
                $(self.$index.write_device_words(words);)+
            }

            fn device_zero() -> Self {
                ($($field::device_zero(),)+)
            }
        }
    )*};
}

tuples! {
    (0 A)
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}
