//! The launches of a complex transform of any length.

use kernel_runtime::DeviceKind;
use kernel_runtime::math::Complex;
use kernel_runtime::prelude::*;

use super::pass::{LINES, LONGEST, Pass, fill_table, transform_lines};
use super::spectrum::{Lines, Step};
use crate::call::Call;
use crate::turns::rate;

const RADICES: [usize; 5] = [4, 2, 3, 5, 7];

/// For the imaginary parts of the inputs, and for both parts of the outputs.
pub type Factors = [f32; 3];

pub const FORWARD: Factors = [1.0; 3];

/// The inverse is the conjugate of the conjugate's transform, here over `n`.
pub fn inverse(n: usize) -> Factors {
    [-1.0, (n as f32).recip(), -(n as f32).recip()]
}

/// The radices that multiply to `n`, if there are such.
fn radices(mut n: usize) -> Option<Vec<usize>> {
    let mut found = Vec::new();
    for radix in RADICES {
        while n.is_multiple_of(radix) {
            found.push(radix);
            n /= radix;
        }
    }
    (n == 1).then_some(found)
}

/// The length of the next pass: of the fewest that multiply to `rest`, and as even as they can be.
fn next_len(rest: usize, longest: usize) -> usize {
    let passes = (rest as f64).log(longest as f64 + 0.5).ceil().max(1.0);
    let (even, divisors) = (
        (rest as f64).powf(passes.recip()) - 1e-6,
        (1..=longest).filter(|&len| rest.is_multiple_of(len)),
    );
    divisors.clone().find(|&len| len as f64 >= even).or(divisors.max()).unwrap_or(1)
}

/// Transforms each line of `n` values, of which there is at least one.
#[inline]
pub fn transform(
    call: Call,
    n: usize,
    factors: Factors,
    x: View<Complex<f32>>,
    y: ViewMut<Complex<f32>>,
) -> Result<(), Error> {
    if radices(n).is_some() {
        return in_passes(n, factors, x, y);
    }
    // Bluestein's way: it is a convolution with a chirp, which may have any greater length.
    let lengths =
        [1, 3, 5, 9, 15, 25].map(|odd| odd * (2 * n - 1).div_ceil(odd).next_power_of_two());
    let (count, long) = (x.len() / n, lengths.into_iter().fold(usize::MAX, usize::min));
    call.check_copy::<f32>("the padded copy that this length needs", &[count, long, 2])?;
    let transformed = |factors, x: Buffer<Complex<f32>>| {
        let mut y = call.device.empty(x.len())?;
        in_passes(long, factors, x.view(), y.view_mut()).map(|()| y)
    };
    let filter = transformed(FORWARD, Lines::new(n, 1, [0, long]).apply(Step::Filter, x, x)?)?;
    let padded = Lines { factors: [factors[0], 1.0, 1.0], ..Lines::new(n, count, [n, long]) }
        .apply(Step::Chirp, x, x)?;
    let product = Lines::new(n, count, [long; 2]).apply(
        Step::Multiply,
        transformed(FORWARD, padded)?.view(),
        filter.view(),
    )?;
    let last = Lines { factors: [1.0, factors[1], factors[2]], ..Lines::new(n, count, [long, n]) };
    last.run(Step::Chirp, transformed(inverse(long), product)?.view(), x, y)
}

#[inline]
fn in_passes(
    n: usize,
    factors: Factors,
    x: View<Complex<f32>>,
    mut y: ViewMut<Complex<f32>>,
) -> Result<(), Error> {
    let (device, kind) = (x.device(), x.device().info().kind);
    let mut longest = LONGEST[usize::from(kind == DeviceKind::Cpu)];
    if x.len() / n < LINES / 2 {
        // Two passes give the lanes more lines.
        longest = longest.min(2 * n.isqrt()).max(64);
    }
    let (mut done, mut previous) = (1, None::<Buffer<_>>);
    loop {
        let len = next_len(n / done, longest);
        let radices = radices(len)
            .unwrap_or_default()
            .into_iter()
            .rfold(0, |all, radix| 8 * all + radix as u32);
        let (is_last, mut roots, mut slots) =
            (done * len == n, device.empty(len)?, device.empty(len)?);
        fill_table::launch(
            device,
            Grid::threads(len),
            radices,
            rate(1.0 / len as f64),
            &mut roots,
            &mut slots,
        )?;

        let factors =
            [0, 1, 2].map(|i| if [done == 1, is_last, is_last][i] { factors[i] } else { 1.0 });
        let (lines, rate) = (x.len() / len, rate(1.0 / (len * done) as f64));
        let (pass, grid) = (
            Pass { len, radices, lines, spacing: n / len, done, rate, factors },
            Grid::groups(lines.div_ceil(LINES)),
        );
        let mut next = device.empty(if is_last { 0 } else { x.len() })?;
        let (from, to) = (
            previous.as_ref().map_or(x, Buffer::view),
            if is_last { y.reborrow() } else { next.view_mut() },
        );
        match kind {
            DeviceKind::Cpu => {
                transform_lines::launch::<1, 2048, 16>(device, grid, pass, &roots, &slots, from, to)
            }
            DeviceKind::Software => {
                transform_lines::launch::<1, 120, 17>(device, grid, pass, &roots, &slots, from, to)
            }
            _ => {
                transform_lines::launch::<16, 120, 17>(device, grid, pass, &roots, &slots, from, to)
            }
        }?;
        if is_last {
            return Ok(());
        }
        (done, previous) = (done * len, Some(next));
    }
}
