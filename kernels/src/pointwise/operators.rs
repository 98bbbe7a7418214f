//! Rust's operators on tensors, and the updates in place.
//!
//! An operator gives a `Result`. There is no `+=`, since that could report an error only by a panic.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Sub};

use kernel_runtime::Error;

use super::binary::bitwise_not;
use super::unary::neg;
use super::{Binary, Operand, Pointwise, Ternary};
use crate::call::{Call, pooled};
use crate::{Bitwise, Numeric, Real, Scalar, Tensor, TensorMut};

macro_rules! operators {
    ($($operator:ident, $method:ident, $name:literal, $bound:ident = $function:ident;)*) => {$(
        operators!(@tensor Tensor<T>, $operator, $method, $name, $bound, $function);
        operators!(@tensor &Tensor<T>, $operator, $method, $name, $bound, $function);
    )*};
    (@tensor $left:ty, $operator:ident, $method:ident, $name:literal, $bound:ident, $function:ident) => {
        impl<T: $bound, B: Operand<T>> $operator<B> for $left {
            type Output = Result<Tensor<T>, Error>;

            fn $method(self, b: B) -> Self::Output {
                let call = Call::new($name, &self);
                pooled(call.device, |y| Binary::$function.write_for(call, (&self, b), y))
            }
        }
    };
}

operators! {
    Add, add, "add", Numeric = Add;
    Sub, sub, "sub", Numeric = Sub;
    Mul, mul, "mul", Numeric = Mul;
    Div, div, "div", Numeric = Div;
    Rem, rem, "fmod", Numeric = Fmod;
    BitAnd, bitand, "bitwise_and", Bitwise = And;
    BitOr, bitor, "bitwise_or", Bitwise = Or;
    BitXor, bitxor, "bitwise_xor", Bitwise = Xor;
}

macro_rules! with_number_first {
    ($([$($generics:tt)*] $number:ty, $element:ty;)*) => {$(
        with_number_first!(@tensor [$($generics)*] $number, $element, Tensor<$element>);
        with_number_first!(@tensor [$($generics)*] $number, $element, &Tensor<$element>);
    )*};
    (@tensor $($rest:tt)*) => {
        with_number_first!(@one Add add $($rest)*);
        with_number_first!(@one Sub sub $($rest)*);
        with_number_first!(@one Mul mul $($rest)*);
        with_number_first!(@one Div div $($rest)*);
    };
    (@one $operator:ident $method:ident [$($generics:tt)*] $number:ty, $element:ty, $right:ty) => {
        impl<$($generics)*> $operator<$right> for $number {
            type Output = Result<Tensor<$element>, Error>;

            #[inline]
            fn $method(self, b: $right) -> Self::Output {
                let call = Call::new(stringify!($method), &b);
                pooled(call.device, |y| Binary::$operator.write_for::<$element, _>(call, (self, &b), y))
            }
        }
    };
}

with_number_first! {
    [T: Real] f32, T;
    [] i32, i32;
    [] u32, u32;
    [] i16, i16;
    [] u16, u16;
    [] i8, i8;
    [] u8, u8;
}

macro_rules! prefixes {
    ($($operator:ident, $method:ident, $bound:ident, $tensor:ty = $function:ident;)*) => {$(
        impl<T: $bound> $operator for $tensor {
            type Output = Result<Tensor<T>, Error>;

            fn $method(self) -> Self::Output {
                $function(&self)
            }
        }
    )*};
}

prefixes! {
    Neg, neg, Numeric, Tensor<T> = neg;
    Neg, neg, Numeric, &Tensor<T> = neg;
    Not, not, Bitwise, Tensor<T> = bitwise_not;
    Not, not, Bitwise, &Tensor<T> = bitwise_not;
}

macro_rules! update_methods {
    ($($(#[$doc:meta])* fn $name:ident($own:ident $(, $other:ident)*) where $bound:ident = $function:expr, $inputs:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// # Errors
        ///
        /// If an argument does not broadcast to this tensor's shape, or as for [`Tensor::view_mut`].
        pub fn $name(&mut self, $($other: impl Operand<T>),*) -> Result<(), Error>
        where
            T: $bound,
        {
            $function.update(stringify!($name), self, |call, $own| {
                $(let $other = $other.__input(call)?;)*
                Ok($inputs)
            })
        }
    )*};
}

macro_rules! updates {
    ($($tensor:ty),*) => {$(
        impl<T: Scalar> $tensor {
            update_methods! {
                /// Adds `b` in place.
                fn add_(x, b) where Numeric = Binary::Add, [x, b];
                /// Subtracts `b` in place.
                fn sub_(x, b) where Numeric = Binary::Sub, [x, b];
                /// Multiplies by `b` in place.
                fn mul_(x, b) where Numeric = Binary::Mul, [x, b];
                /// Divides by `b` in place, as [`div`](crate::div) does.
                fn div_(x, b) where Numeric = Binary::Div, [x, b];
                /// Raises to the power of `b` in place.
                fn pow_(x, b) where Numeric = Binary::Pow, [x, b];
                /// Limits each element to the range from `min` to `max` in place, as [`clamp`](crate::clamp)
                /// does.
                fn clamp_(x, min, max) where Numeric = Ternary::Clamp, [x, min, max];
            }

            /// Writes `value` where `mask` is true.
            ///
            /// # Errors
            ///
            /// If an argument does not broadcast to this tensor's shape, or as for [`Tensor::view_mut`].
            pub fn masked_fill_(&mut self, mask: &Tensor<bool>, value: impl Operand<T>) -> Result<(), Error> {
                Ternary::Where.update("masked_fill_", self, |call, x| Ok([mask.__input(call)?, value.__input(call)?, x]))
            }
        }
    )*};
}

updates!(Tensor<T>, TensorMut<'_, T>);
