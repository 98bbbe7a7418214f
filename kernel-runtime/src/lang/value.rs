//! Plain data: the types that are the same on the host and on a device.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

use crate::arguments::Arguments;
use crate::instances::{combine_ids, id_of};
use crate::parameter::{Argument, Parameter, Plain};
use crate::{bf16, f16};

/// A type that a launch passes by value, and that can live in [`shared`](crate::shared) memory.
///
/// Scalars, vectors, arrays, tuples and `Option`s implement it, and `#[device]` implements it for
/// structs and enums. Do not implement it by hand: its members are no part of the public API.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used on a device",
    note = "a struct or an enum needs `#[device]`, and fields that are plain data"
)]
pub trait DeviceValue:
    for<'a> Parameter<ParameterHostType<'a> = Self, ParameterKind = Plain> + Argument<Self> + 'static
{
    #[doc(hidden)]
    fn device_zero() -> Self;
}

impl<T: Parameter> Parameter for PhantomData<T> {
    type ParameterHostType<'a> = Self;
    type ParameterKind = Plain;
    const DEVICE_ID: u64 = combine_ids(&[id_of("PhantomData"), T::DEVICE_ID]);

    fn pass_absent(_: &mut Arguments<'_>) {}
}

impl<T> Argument<Self> for PhantomData<T> {
    fn pass_to_kernel(&mut self, _: &mut Arguments<'_>) {}
}

impl<T: Parameter + 'static> DeviceValue for PhantomData<T> {
    fn device_zero() -> Self {
        Self
    }
}

macro_rules! scalars {
    ($($ty:ty: $count:literal, |$value:ident, $words:ident| $write:expr;)*) => {$(
        impl Parameter for $ty {
            type ParameterHostType<'a> = Self;
            type ParameterKind = Plain;
            const DEVICE_ID: u64 = id_of(stringify!($ty));

            #[inline]
            fn pass_absent(arguments: &mut Arguments<'_>) {
                arguments.skip($count);
            }
        }

        impl Argument<Self> for $ty {
            #[inline]
            fn pass_to_kernel(&mut self, $words: &mut Arguments<'_>) {
                let $value = self;
                $write
            }
        }

        impl DeviceValue for $ty {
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
    fn device_zero() -> Self {
        std::array::from_fn(|_| T::device_zero())
    }
}

impl<T: DeviceValue> DeviceValue for Option<T> {
    fn device_zero() -> Self {
        None
    }
}

impl DeviceValue for () {
    fn device_zero() {}
}

macro_rules! tuples {
    () => {};
    ($first:ident $($field:ident)*) => {
        impl<$first: DeviceValue, $($field: DeviceValue),*> DeviceValue for ($first, $($field),*) {
            fn device_zero() -> Self {
                ($first::device_zero(), $($field::device_zero()),*)
            }
        }

        tuples!($($field)*);
    };
}

tuples!(A B C D E F G H I J K L);
