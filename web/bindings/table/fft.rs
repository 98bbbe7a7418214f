//! Fourier transforms. Complex numbers lie along a last axis of size 2.

use super::prelude::*;

operations! {
    /// The Fourier transform of complex numbers, `[.., n, 2]`.
    pub fn fft(x: Float) -> Float = kernels::fft(&x);
    /// The inverse of `fft`, which divides by `n`.
    pub fn ifft(x: Float) -> Float = kernels::ifft(&x);
    /// The Fourier transform of real numbers, from `[.., n]` to `[.., n / 2 + 1, 2]`.
    pub fn rfft(x: Float) -> Float = kernels::rfft(&x);
    /// The inverse of `rfft`, which gives `n` real numbers.
    pub fn irfft(x: Float, n: usize) -> Float = kernels::irfft(&x, n);
}
