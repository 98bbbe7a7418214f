//! The four operations of arithmetic.

use kernel_runtime::prelude::*;

use crate::call::operation;
use crate::{__launch_map, __map_kernel};

#[device]
#[derive(Clone, Copy)]
pub(crate) enum Operator {
    Add,
    Sub,
    Mul,
    Div,
}

#[device]
fn combine(a: f32, b: f32, operator: Operator) -> f32 {
    match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mul => a * b,
        Operator::Div => a / b,
    }
}

__map_kernel!(pub(crate) arithmetic(a, b; operator: Operator) = combine);

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident, $into:ident = $operator:ident;)*) => {$(
        operation! {
            $(#[$doc])*
            ///
            /// # Errors
            ///
            /// If the shapes do not broadcast.
            $name, $into(a, b) -> y: T =
                |call| __launch_map!(arithmetic(call, a, b; Operator::$operator) -> y)
        }
    )*};
}

operators! {
    /// `a + b`, with broadcasting.
    add, add_into = Add;
    /// `a - b`, with broadcasting.
    sub, sub_into = Sub;
    /// `a · b` for each element, with broadcasting.
    mul, mul_into = Mul;
    /// `a / b` for each element, with broadcasting.
    div, div_into = Div;
}
