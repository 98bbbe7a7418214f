//! The types that a buffer can hold.

use half::{bf16, f16};

use crate::ElementType;

/// A type that a buffer can hold. Its bytes are copied to and from the device as they are.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    note = "elements have the same size on the host and the device: \
            use `u32` in place of `usize` or `bool`"
)]
pub trait Element: crate::DeviceValue + bytemuck::Pod + Send + Sync {
    /// Appends the scalars of a value that lies at `offset`.
    #[doc(hidden)]
    fn list_scalars(offset: usize, scalars: &mut Scalars);
}

/// The offset and the type of each scalar in a value, in order.
pub type Scalars = Vec<(usize, ElementType)>;

pub(crate) fn list_repeated<T: Element>(offset: usize, count: usize, scalars: &mut Scalars) {
    (0..count).for_each(|index| T::list_scalars(offset + index * size_of::<T>(), scalars));
}

impl<T: Element, const N: usize> Element for [T; N] {
    fn list_scalars(offset: usize, scalars: &mut Scalars) {
        list_repeated::<T>(offset, N, scalars);
    }
}

macro_rules! scalars {
    ($($ty:ident $variant:ident),*) => {$(
        impl Element for $ty {
            fn list_scalars(offset: usize, scalars: &mut Scalars) {
                scalars.push((offset, ElementType::$variant));
            }
        }
    )*};
}

scalars!(f16 F16, bf16 Bf16, f32 F32, f64 F64);
scalars!(u8 U8, i8 I8, u16 U16, i16 I16, u32 U32, i32 I32, u64 U64, i64 I64);
