//! How the parts of a buffer's element lie in its bytes.

use std::fmt;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

use crate::{AtomicF32, DeviceValue, ElementType, bf16, f16};

/// A buffer's element, or a part of one.
///
/// # Safety
///
/// If its transfer is plain, the type must have no padding and no atomics, and all bytes must be a
/// value of it.
#[diagnostic::on_unimplemented(message = "a buffer's element cannot hold `{Self}`")]
pub unsafe trait Field: DeviceValue + Send + Sync + 'static {
    /// How values get to a device and back.
    const DEVICE_TRANSFER: Transfer;

    /// Appends the scalars of a value that lies at `offset`.
    fn list_scalars(offset: usize, scalars: &mut Scalars);

    /// Puts `value` at the start of `bytes`.
    fn write_device_bytes(value: &Self, bytes: &mut [u8]);

    /// The value at the start of `bytes`.
    fn read_device_bytes(bytes: &[u8]) -> Decoded<Self>;
}

/// How the values of a type get to a device and back.
#[derive(Clone, Copy)]
pub enum Transfer {
    /// As the bytes that they are.
    Plain,
    /// Through `write_device_bytes` and `read_device_bytes`.
    ByField,
    /// Not at all, for this reason. No bound can say that a generic struct has no padding.
    Refused(&'static str),
}

impl Transfer {
    /// That of a struct with one more field.
    #[must_use]
    pub const fn and(self, field: Self) -> Self {
        match (self, field) {
            (Self::Refused(_), _) | (_, Self::Plain) => self,
            _ => field,
        }
    }
}

/// Whether values are copied as they are. For a type that is refused, a call fails the build.
pub(crate) const fn is_plain<T: Field>() -> bool {
    const {
        match T::DEVICE_TRANSFER {
            Transfer::Plain => true,
            Transfer::ByField => false,
            Transfer::Refused(reason) => panic!("{}", reason),
        }
    }
}

/// The offset and the type of each scalar in a value, in order.
pub type Scalars = Vec<(usize, ElementType)>;

/// A value that was read from a buffer's bytes.
pub type Decoded<T> = Result<T, InvalidBits>;

/// An integer that stands for no value of a `bool` or an enum.
#[derive(Debug)]
pub struct InvalidBits {
    ty: &'static str,
    found: i128,
}

impl InvalidBits {
    /// For the type `T`.
    pub fn of<T>(found: i128) -> Self {
        Self { ty: std::any::type_name::<T>(), found }
    }
}

impl fmt::Display for InvalidBits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not a value of `{}`", self.found, self.ty)
    }
}

// SAFETY: an array has nothing but its elements.
unsafe impl<T: Field, const N: usize> Field for [T; N] {
    const DEVICE_TRANSFER: Transfer = T::DEVICE_TRANSFER;

    fn list_scalars(offset: usize, scalars: &mut Scalars) {
        (0..N).for_each(|index| T::list_scalars(offset + index * size_of::<T>(), scalars));
    }

    fn write_device_bytes(values: &Self, bytes: &mut [u8]) {
        for (index, value) in values.iter().enumerate() {
            T::write_device_bytes(value, &mut bytes[index * size_of::<T>()..]);
        }
    }

    fn read_device_bytes(bytes: &[u8]) -> Decoded<Self> {
        let mut values = Self::device_zero();
        for (index, value) in values.iter_mut().enumerate() {
            *value = T::read_device_bytes(&bytes[index * size_of::<T>()..])?;
        }
        Ok(values)
    }
}

/// The members of `Field` that copy a `Pod` type. They build for no other.
macro_rules! plain_members {
    () => {
        const DEVICE_TRANSFER: $crate::lang::field::Transfer = $crate::lang::field::Transfer::Plain;

        #[inline]
        fn write_device_bytes(value: &Self, bytes: &mut [u8]) {
            bytes[..size_of::<Self>()].copy_from_slice(bytemuck::bytes_of(value));
        }

        #[inline]
        fn read_device_bytes(bytes: &[u8]) -> $crate::lang::field::Decoded<Self> {
            Ok(bytemuck::pod_read_unaligned(&bytes[..size_of::<Self>()]))
        }
    };
}

pub(super) use plain_members;

macro_rules! numbers {
    ($($ty:ident $variant:ident),*) => {$(
        // SAFETY: it is `Pod`.
        unsafe impl Field for $ty {
            plain_members!();

            fn list_scalars(offset: usize, scalars: &mut Scalars) {
                scalars.push((offset, ElementType::$variant));
            }
        }
    )*};
}

numbers!(f16 F16, bf16 Bf16, f32 F32, f64 F64);
numbers!(u8 U8, i8 I8, u16 U16, i16 I16, u32 U32, i32 I32, u64 U64, i64 I64);

/// Types that a buffer holds as a number, with the conversions to it and from it.
macro_rules! stored_as_numbers {
    ($($ty:ident as $number:ident, |$value:ident| $write:expr, $read:expr;)*) => {$(
        // SAFETY: it does not claim to be plain.
        unsafe impl Field for $ty {
            const DEVICE_TRANSFER: Transfer = Transfer::ByField;

            fn list_scalars(offset: usize, scalars: &mut Scalars) {
                $number::list_scalars(offset, scalars);
            }

            #[inline]
            fn write_device_bytes($value: &Self, bytes: &mut [u8]) {
                $number::write_device_bytes(&$write, bytes);
            }

            #[inline]
            fn read_device_bytes(bytes: &[u8]) -> Decoded<Self> {
                let $value = $number::read_device_bytes(bytes)?;
                $read
            }
        }
    )*};
}

// Another thread may be changing an atomic, so its bytes cannot be copied as they are.
stored_as_numbers! {
    bool as u8, |x| u8::from(*x), match x {
        0 | 1 => Ok(x == 1),
        _ => Err(InvalidBits::of::<bool>(x.into())),
    };
    AtomicU32 as u32, |x| x.load(Ordering::Relaxed), Ok(Self::new(x));
    AtomicI32 as i32, |x| x.load(Ordering::Relaxed), Ok(Self::new(x));
    AtomicF32 as f32, |x| x.load(Ordering::Relaxed), Ok(Self::new(x));
}
