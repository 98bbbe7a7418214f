//! The traits that seal the numbers, and that a vector asks of its lanes.

use half::{bf16, f16};

/// Seals [`Number`](crate::Number): the compiler knows each type that has it. The names are unlike
/// `Ord`'s, which would otherwise become ambiguous for integers.
pub trait Lane: Copy {
    fn lane_min(self, other: Self) -> Self;
    fn lane_max(self, other: Self) -> Self;
    fn lane_as_f64(self) -> f64;
    fn lane_as_i32(self) -> i32;
    fn lane_as_u32(self) -> u32;
    fn lane_as_usize(self) -> usize;
}

/// A number, or the `bool` of a mask.
#[diagnostic::on_unimplemented(message = "a vector holds numbers or `bool`s, not `{Self}`")]
pub trait AnyLane: Copy {}

#[diagnostic::do_not_recommend]
impl<T: Lane> AnyLane for T {}
impl AnyLane for bool {}

/// Shows generated code that a trait is imported.
pub struct InScope;

macro_rules! lanes {
    ($($ty:ident $(. $widen:ident)?),*) => {$(
        impl Lane for $ty {
            fn lane_min(self, other: Self) -> Self {
                self.min(other)
            }

            fn lane_max(self, other: Self) -> Self {
                self.max(other)
            }

            lanes!(@casts $(. $widen)?; lane_as_f64 f64, lane_as_i32 i32, lane_as_u32 u32, lane_as_usize usize);
        }
    )*};
    (@casts $(. $widen:ident)?; $name:ident $to:ty $(, $($rest:tt)*)?) => {
        #[inline]
        fn $name(self) -> $to {
            self $(.$widen())? as $to
        }

        lanes!(@casts $(. $widen)?; $($($rest)*)?);
    };
    (@casts $(. $widen:ident)?;) => {};
}

lanes!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, f16.to_f32, bf16.to_f32);
