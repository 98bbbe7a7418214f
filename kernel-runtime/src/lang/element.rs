//! The types that a buffer can hold.

use super::field::Field;
use crate::{bf16, f16};

/// A type that a buffer can hold: an [`Element`], a `bool`, a fieldless `#[device]` enum with an
/// integer `repr`, or an array or a `#[device] #[repr(C)]` struct of those and of atomics.
///
/// Some bit patterns may be invalid for such a type, so a read checks each element and may return
/// [`Error::InvalidElement`](crate::Error::InvalidElement). Do not implement it by hand.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    note = "elements have the same layout on the host and the device: use `u32` in place of `usize`, \
            `#[repr(C)]` on a `#[device]` struct, and an integer's `repr` on an enum"
)]
pub trait Storable: Field {}

/// Plain data that a buffer can hold: numbers, and arrays, vectors, matrices and structs of them.
/// It is `Copy`, and every bit pattern is a valid value. A generic struct is only [`Storable`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `Element`",
    note = "an `Element` is made of numbers of a fixed size; the bound `Storable` also allows \
            `bool`s, enums, atomics and generic structs"
)]
pub trait Element: Storable + bytemuck::Pod {}

#[diagnostic::do_not_recommend]
impl<T: Storable + bytemuck::Pod> Element for T {}

impl<T: Field, const N: usize> Storable for [T; N] {}

macro_rules! storable {
    ($($scalar:ident)*) => {$(impl Storable for $scalar {})*};
}

// A buffer of bare atomics is one of numbers on the host.
storable!(bool u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64);
