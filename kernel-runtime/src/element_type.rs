//! The scalars that a buffer can hold, as values.

use std::fmt;

use crate::Features;

macro_rules! element_types {
    ($($variant:ident $ty:ident $features:ident,)*) => {
        /// A scalar type that a buffer's elements can be made of.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", stringify!($ty), "`.")] $variant,)*
        }

        impl ElementType {
            pub(crate) const ALL: [Self; 12] = [$(Self::$variant),*];

            /// The type's name in Rust.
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
    U64 u64 NONE,
    I64 i64 NONE,
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
