//! Fourier transforms along the last axis. A complex number is a last axis of 2, with its real part first.

pub(crate) mod pass;
mod plan;
pub(crate) mod spectrum;

use kernel_runtime::math::Complex;
use kernel_runtime::prelude::*;

use crate::call::{Call, filled, operation};
use crate::{Real, Tensor};
use plan::{FORWARD, Factors, inverse, transform};
use spectrum::{Lines, Step};

/// Beyond this, the angles would lose accuracy.
const LONGEST: usize = 1 << 27;

operation! {
    /// The discrete Fourier transform of each complex signal of length `n` in `x`, which is `[.., n, 2]`.
    ///
    /// The last axis holds the real and imaginary parts, as in `torch.view_as_real`. `n` can be any length up
    /// to 2²⁷, but the transform is several times faster if no prime factor of `n` is over 7.
    ///
    /// # Errors
    ///
    /// If `x` is not `[.., n, 2]`, or `n` is 0 or over 2²⁷.
    fft, fft_into(x) -> y: T = |call| complex(call, x, |_| FORWARD, y)
}

operation! {
    /// The inverse of [`fft`](fn@fft). It divides the result by `n`.
    ///
    /// # Errors
    ///
    /// As for [`fft`](fn@fft).
    ifft, ifft_into(x) -> y: T = |call| complex(call, x, inverse, y)
}

operation! {
    /// The Fourier transform of each real signal in `x`, which is `[.., n]`, like `torch.fft.rfft`.
    ///
    /// The result is `[.., n / 2 + 1, 2]`. It omits the remaining frequencies, which are the complex conjugates
    /// of these.
    ///
    /// # Errors
    ///
    /// If `x` has no axes, or `n` is 0 or over 2²⁷.
    rfft, rfft_into(x) -> y: T = |call: Call| {
        let (&n, outer) = x.shape().split_last().unwrap_or((&0, &[]));
        let y = call.output(y, &[outer, &[check_len(call, n)? / 2 + 1, 2]].concat())?;
        let (_operation, count) = (profile(call, x, n), x.len() / n);
        if n % 2 == 1 {
            let all = fft(&x.to_dtype::<f32>()?.reshape(&[count, n, 1])?.padded(2)?)?;
            return all.narrow(1, 0, n / 2 + 1)?.reshape(y.layout().shape())?.convert_to(y);
        }
        let pairs = fft(&x.to_dtype::<f32>()?.reshape(&[count, n / 2, 2])?)?;
        let (lines, pairs) = (Lines::new(n, count, [n / 2, n / 2 + 1]), pairs.view()?.cast()?);
        y.write_as_f32(|y| lines.run(Step::Untangle, pairs, pairs, y.cast()?))
    }
}

operation! {
    /// The inverse of [`rfft`](fn@rfft), which returns real signals of `[.., n]`.
    ///
    /// As in PyTorch, `x` is truncated or padded with zeros to `n / 2 + 1` frequencies.
    ///
    /// # Errors
    ///
    /// If `x` is not `[.., frequencies, 2]`, or `n` is 0 or over 2²⁷.
    irfft, irfft_into(x; n: usize) -> y: T = |call: Call| {
        let (outer, given) = split(call, x)?;
        let y = call.output(y, &[outer, &[check_len(call, n)?]].concat())?;
        let (_operation, count, x) = (profile(call, x, n), y.len() / n, as_pairs(call, x)?);
        let (x, is_even) = (x.view()?.cast()?, n.is_multiple_of(2));
        if count == 0 {
            return y.open().map(drop);
        }
        if is_even {
            let pairs = Lines::new(n, count, [given, n / 2]).apply(Step::Tangle, x, x)?;
            return y.write_as_f32(|y| transform(call, n / 2, inverse(n), pairs.view(), y.cast()?));
        }
        let whole: Tensor = filled(call, &[count, n, 2], |y| Lines::new(n, count, [given, n]).run(Step::Mirror, x, x, y.open()?.cast()?))?;
        ifft(&whole)?.select(2, 0)?.reshape(y.layout().shape())?.convert_to(y)
    }
}

fn complex<T: Real>(
    call: Call,
    x: &Tensor<T>,
    factors: fn(usize) -> Factors,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let (n, y) = (check_len(call, split(call, x)?.1)?, call.output(y, x.shape())?);
    if x.is_empty() {
        return y.open().map(drop);
    }
    let (_operation, x) = (profile(call, x, n), as_pairs(call, x)?);
    y.write_as_f32(|y| transform(call, n, factors(n), x.view()?.cast()?, y.cast()?))
}

/// The axes before those of the complex numbers, and how many of those a line has.
fn split<'a, T: Real>(call: Call, x: &'a Tensor<T>) -> Result<(&'a [usize], usize), Error> {
    match x.shape() {
        [outer @ .., n, 2] => Ok((outer, *n)),
        shape => Err(call.refuse(format!(
            "the input is {shape:?}, but must be [.., n, 2], with real and imaginary parts \
             along the last axis"
        ))),
    }
}

fn check_len(call: Call, n: usize) -> Result<usize, Error> {
    call.require((1..=LONGEST).contains(&n), || {
        format!("the length is {n}, but must be from 1 to 2²⁷")
    })
    .map(|()| n)
}

/// `x` as aligned pairs of `f32`.
fn as_pairs<T: Real>(call: Call, x: &Tensor<T>) -> Result<Tensor, Error> {
    call.check_copy::<f32>("the input, as `f32`,", x.shape())?;
    let x = x.to_dtype::<f32>()?;
    if x.view().and_then(View::cast::<Complex<f32>>).is_ok() { Ok(x) } else { x.copy() }
}

fn profile<T: Real>(call: Call, x: &Tensor<T>, n: usize) -> kernel_runtime::Operation {
    call.profile(|| ([5 * n.ilog2() as usize / 2, x.len()], [x.bytes(); 2]))
}
