//! The four operations of arithmetic.

use super::macros::map_operation;

map_operation! {
    /// `a + b`, with broadcasting.
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn add, add_into(a, b) -> y = a + b
}

map_operation! {
    /// `a - b`, with broadcasting.
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn sub, sub_into(a, b) -> y = a - b
}

map_operation! {
    /// `a · b` for each element, with broadcasting.
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn mul, mul_into(a, b) -> y = a * b
}

map_operation! {
    /// `a / b` for each element, with broadcasting.
    ///
    /// # Errors
    ///
    /// If the shapes do not broadcast.
    fn div, div_into(a, b) -> y = a / b
}
