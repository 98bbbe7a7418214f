//! The steps around a complex transform, which make real ones and those of any length.

use kernel_runtime::math::Complex;
use kernel_runtime::prelude::*;

use super::pass::root;
use crate::turns::rate;

#[device]
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// From the transform of a real signal's pairs to that of the signal.
    Untangle,
    /// The way back, times 2.
    Tangle,
    /// From the first half of a real signal's transform to all of it.
    Mirror,
    /// Times `exp(-πi k² / n)`, with zeros from `n` on.
    Chirp,
    /// The conjugate of that chirp, around both ends of a line. It reads nothing.
    Filter,
    /// Times the one line of `other`.
    Multiply,
}

/// A step of a transform of `n`, between lines of two lengths.
#[device]
#[derive(Clone, Copy)]
pub struct Lines {
    pub n: usize,
    pub from: usize,
    pub to: usize,
    pub count: usize,
    /// That of half a turn over `n`.
    pub rate: [u32; 2],
    /// For the imaginary parts of the inputs, and for both parts of the outputs.
    pub factors: [f32; 3],
}

/// The lines that share the work of finding an angle.
#[device]
const SHARING: usize = 16;

#[kernel(workgroup_size = 32)]
pub fn reshape_spectrum(
    #[specialize] step: Step,
    lines: Lines,
    x: &[Complex<f32>],
    other: &[Complex<f32>],
    y: &mut [Complex<f32>],
) {
    let (Lines { n, from, to, factors, .. }, k, first) =
        (lines, global_id().x, group_id().y * SHARING);
    if k >= to {
        return;
    }
    let (half, j) = (n / 2, if step == Step::Filter { k.min(to - k) } else { k });
    let factor = match step {
        Step::Untangle | Step::Tangle | Step::Mirror => root(2 * k, lines.rate),
        Step::Multiply => other[k],
        Step::Chirp | Step::Filter if j >= n => Complex::ZERO,
        Step::Chirp | Step::Filter => {
            root((j as u64 * j as u64 % (2 * n as u64)) as usize, lines.rate)
        }
    };
    for line in first..lines.count.min(first + SHARING) {
        let at = |k: usize, len: usize| {
            let z = if k < len { x[line * from + k] } else { Complex::ZERO };
            Complex::new(z.re, z.im * factors[0])
        };
        let real_if =
            |is_real: bool, z: Complex<f32>| Complex::new(z.re, if is_real { 0.0 } else { z.im });
        let value = match step {
            Step::Untangle => {
                let (own, opposite) = (at(k, from), at(half - k, from));
                // Place `half` is place 0 again.
                let (a, b) = (
                    if k == half { opposite } else { own },
                    (if k == 0 { own } else { opposite }).conj(),
                );
                (a + b + (a - b) * Complex::new(factor.im, -factor.re)) * 0.5
            }
            Step::Tangle => {
                let (a, b) =
                    (real_if(k == 0, at(k, from)), real_if(k == 0, at(half - k, from).conj()));
                a + b + (a - b) * Complex::new(factor.im, factor.re)
            }
            Step::Mirror if k > half => at(n - k, from).conj(),
            Step::Mirror => real_if(k == 0, at(k, from)),
            Step::Multiply => at(k, from) * factor,
            Step::Chirp => at(k, from.min(n)) * factor,
            Step::Filter => factor.conj(),
        };
        y[line * to + k] = Complex::new(value.re * factors[1], value.im * factors[2]);
    }
}

impl Lines {
    pub fn new(n: usize, count: usize, [from, to]: [usize; 2]) -> Self {
        Self { n, from, to, count, rate: rate(0.5 / n as f64), factors: [1.0; 3] }
    }

    #[inline]
    pub fn run(
        self,
        step: Step,
        x: View<Complex<f32>>,
        other: View<Complex<f32>>,
        y: ViewMut<Complex<f32>>,
    ) -> Result<(), Error> {
        reshape_spectrum::launch(
            x.device(),
            Grid::threads([self.to, self.count.div_ceil(SHARING)]),
            step,
            self,
            x,
            other,
            y,
        )
    }

    #[inline]
    pub fn apply(
        self,
        step: Step,
        x: View<Complex<f32>>,
        other: View<Complex<f32>>,
    ) -> Result<Buffer<Complex<f32>>, Error> {
        let mut y = x.device().empty(self.count * self.to)?;
        self.run(step, x, other, y.view_mut()).map(|()| y)
    }
}
