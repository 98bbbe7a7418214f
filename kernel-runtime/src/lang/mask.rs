//! Comparing vectors component by component, and choosing components by the result.

use super::vector::{Vec2, Vec3, Vec4};
use crate::Number;

macro_rules! comparisons {
    ($vector:ident: $($name:ident $operator:tt)*) => {$(
        #[doc = concat!("`", stringify!($operator), "` of each pair of components.")]
        pub fn $name(self, other: Self) -> $vector<bool> {
            $vector::from_array(std::array::from_fn(|lane| self[lane] $operator other[lane]))
        }
    )*};
}

macro_rules! masks {
    ($($vector:ident)*) => {$(
        impl<T: Number> $vector<T> {
            comparisons!($vector: cmpeq == cmpne != cmplt < cmple <= cmpgt > cmpge >=);

            /// Takes each component from `if_true` where `mask` is `true`, and from `if_false` elsewhere.
            pub fn select(mask: $vector<bool>, if_true: Self, if_false: Self) -> Self {
                Self::from_array(std::array::from_fn(|i| if mask[i] { if_true[i] } else { if_false[i] }))
            }
        }

        /// A mask. It also has `&`, `|`, `^` and `!`.
        impl $vector<bool> {
            /// `false` in each component.
            pub const FALSE: Self = Self::splat(false);
            /// `true` in each component.
            pub const TRUE: Self = Self::splat(true);

            /// Whether any component is `true`.
            #[inline]
            #[must_use]
            pub fn any(self) -> bool {
                self != Self::FALSE
            }

            /// Whether all components are `true`.
            #[inline]
            #[must_use]
            pub fn all(self) -> bool {
                self == Self::TRUE
            }

            /// One bit for each component, with `x` in the lowest.
            #[inline]
            #[must_use]
            pub fn bitmask(self) -> u32 {
                self.to_array().into_iter().rfold(0, |bits, lane| bits << 1 | u32::from(lane))
            }
        }
    )*};
}

masks!(Vec2 Vec3 Vec4);
