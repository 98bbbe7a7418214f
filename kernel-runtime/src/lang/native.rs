//! Fast maths: WGSL's built-in functions, which are faster and less accurate than Rust's methods of the same names.
//!
//! Each has the accuracy that the WGSL specification gives it. Outside its domain, and for a NaN,
//! its result is unspecified. On the host, each is the Rust method.

use kernel_macros::builtin;

use crate::Float;

macro_rules! natives {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident),*) = $intrinsic:ident, $host:expr;)*) => {$(
        $(#[$doc])*
        #[builtin(intrinsic!($intrinsic))]
        #[must_use]
        pub fn $name($($parameter: f32),*) -> f32 {
            $host
        }
    )*};
}

natives! {
    /// The lesser of two numbers.
    fn min(a, b) = min, a.min(b);
    /// The greater of two numbers.
    fn max(a, b) = max, a.max(b);
    /// The nearest integer. Ties round to even.
    fn round(x) = round_ties_even, x.round_ties_even();
    /// `1 / sqrt(x)`, for `x > 0`.
    fn inverse_sqrt(x) = inverse_sqrt, x.sqrt().recip();
    /// `e` to the power `x`.
    fn exp(x) = exp, x.exp();
    /// 2 to the power `x`.
    fn exp2(x) = exp2, x.exp2();
    /// The natural logarithm, for `x > 0`.
    fn ln(x) = ln, x.ln();
    /// The logarithm to base 2, for `x > 0`.
    fn log2(x) = log2, x.log2();
    /// `x` to the power `y`, for `x > 0`.
    fn powf(x, y) = pow, x.powf(y);
    /// The sine, within 2⁻¹¹ between -π and π.
    fn sin(x) = sin, x.sin();
    /// The cosine, within 2⁻¹¹ between -π and π.
    fn cos(x) = cos, x.cos();
    /// The tangent, as [`sin`] over [`cos`].
    fn tan(x) = tan, x.tan();
    /// The hyperbolic tangent. Some drivers give NaN beyond about ±40.
    fn tanh(x) = tanh, x.tanh();
}

/// Converts an `f32` to the float type `T`, with weaker guarantees than
/// [`Number::from_f32`](crate::Number::from_f32).
///
/// An `f16` result may be rounded either way, and is unspecified if `x` is outside its range.
#[builtin(intrinsic!(narrow))]
#[must_use]
pub fn narrow<T: Float>(x: f32) -> T {
    T::from_f32(x)
}

/// Asks the CPU to bring the start of `buffer[index]` into its cache, for a load that will soon follow.
///
/// It changes no result, and any index is allowed. It does nothing on a GPU, or for memory that is not in a buffer.
#[builtin(intrinsic!(prefetch))]
pub fn prefetch<T>(buffer: &[T], index: usize) {
    let _ = (buffer, index);
}
