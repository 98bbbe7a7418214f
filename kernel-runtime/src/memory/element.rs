use std::fmt;

use half::{bf16, f16};

use crate::Features;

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

macro_rules! element_types {
    ($($variant:ident $ty:ident $features:ident,)*) => {
        /// One of the scalars that elements are made of.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", stringify!($ty), "`.")] $variant,)*
        }

        impl ElementType {
            pub(crate) const ALL: [Self; 12] = [$(Self::$variant),*];

            /// Its name in Rust.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($ty),)*
                }
            }

            /// What a device needs to compute with it.
            pub(crate) fn features(self) -> Features {
                match self {
                    $(Self::$variant => Features::$features,)*
                }
            }
        }

        $(impl Element for $ty {
            fn list_scalars(offset: usize, scalars: &mut Scalars) {
                scalars.push((offset, ElementType::$variant));
            }
        })*
    };
}

element_types! {
    F16 f16 NONE,
    Bf16 bf16 NONE,
    F32 f32 NONE,
    F64 f64 F64,
    U8 u8 NONE,
    I8 i8 NONE,
    U16 u16 NONE,
    I16 i16 NONE,
    U32 u32 NONE,
    I32 i32 NONE,
    U64 u64 INT64,
    I64 i64 INT64,
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
