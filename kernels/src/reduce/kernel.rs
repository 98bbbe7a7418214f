//! The kernels that reduce each row to one value.

use kernel_runtime::prelude::*;

use super::axes::{Axes, Reduced};
use crate::call::Call;
use crate::dtype::DType;
use crate::rows::{Input, Pass, Row, Rows, Writes, launch_team, rank, row_kernel};
use crate::{Scalar, Tensor};

/// A driver compiles for one. As a trait, each would cost an instance for every type and team.
#[device]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Statistic {
    Sum,
    Product,
    Mean,
    Norm,
    /// The L2 norm of the differences from the mean. The means follow all of those.
    Spread,
    LogSumExp,
    Max,
    Min,
    Argmax,
    Argmin,
}

row_kernel!(
    /// Each result is an index, or the bits of an `f32`.
    pub(crate) fn reduce_rows<
        T: Float,
        const SIZE: usize,
        const SUBGROUPS: bool,
        const W: usize,
    >(
        pass: Pass,
        #[specialize] statistic: Statistic,
        #[specialize] of_magnitudes: bool,
        x: Input<T, W>,
        results: &mut [u32],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let (x, mask) = (row.line(x), u32::MAX >> u32::from(of_magnitudes));
        let value = |i| f32::from_bits(x.at(i).to_bits() & mask);
        let result = match statistic {
            Statistic::Sum => row.sum(value).to_bits(),
            Statistic::Product => {
                // So that a word of 0 changes nothing.
                let (one, float) = (1f32.to_bits(), f32::from_bits);
                one ^ row.reduce(
                    |i| x.at(i).to_bits() ^ one,
                    |a, b| (float(a ^ one) * float(b ^ one)).to_bits() ^ one,
                    |own| subgroup::product(float(own ^ one)).to_bits() ^ one,
                )
            }
            Statistic::Mean | Statistic::Norm | Statistic::Spread => {
                let mean = if statistic == Statistic::Norm { 0.0 } else { row.mean(|i| x.at(i)) };
                let result =
                    if statistic == Statistic::Mean { mean } else { row.norm(|i| x.at(i) - mean) };
                if statistic == Statistic::Spread {
                    let count = results.len() / 2;
                    row.give(&mut results[count..], mean.to_bits());
                }
                result.to_bits()
            }
            _ => {
                let sign = if matches!(statistic, Statistic::Min | Statistic::Argmin) {
                    -1.0
                } else {
                    1.0
                };
                let top = row.max(|i| sign * value(i));
                match statistic {
                    // The first index has the greatest complement.
                    Statistic::Argmax | Statistic::Argmin => !row.max_integer(|i| {
                        if rank(sign * x.at(i)) == rank(top) { !i.index as u32 } else { 0 }
                    }),
                    Statistic::LogSumExp => {
                        let sum = row.sum(|i| native::exp(x.at(i) - top));
                        (if top.is_finite() { top + sum.ln() } else { top }).to_bits()
                    }
                    _ => (sign * top).to_bits(),
                }
            }
        };
        row.give(results, result);
    }
);

row_kernel!(for [u32]
    pub(crate) fn reduce_integer_rows<T: Element + Into<u32>, const SIZE: usize, const SUBGROUPS: bool, const W: usize>(
        pass: Pass,
        #[specialize] statistic: Statistic,
        sign_bit: u32,
        x: Input<T, W>,
        results: &mut [u32],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let x = row.line(x);
        let flip = if matches!(statistic, Statistic::Min | Statistic::Argmin) { !sign_bit } else { sign_bit };
        let result = match statistic {
            Statistic::Sum => row.reduce(|i| x.get(i).into(), u32::wrapping_add, subgroup::sum),
            Statistic::Product => {
                1 ^ row.reduce(|i| x.get(i).into() ^ 1, |a, b| (a ^ 1).wrapping_mul(b ^ 1) ^ 1, |own| subgroup::product(own ^ 1) ^ 1)
            }
            _ => {
                let top = row.max_integer(|i| x.get(i).into() ^ flip) ^ flip;
                match statistic {
                    Statistic::Max | Statistic::Min => top,
                    _ => !row.max_integer(|i| if x.get(i).into() == top { !i.index as u32 } else { 0 }),
                }
            }
        };
        row.give(results, result);
    }
);

/// A reduction whose arguments have been checked.
pub(crate) struct Reducer<'a, T: Scalar> {
    call: Call<'a>,
    statistic: Statistic,
    pub of_magnitudes: bool,
    x: &'a Tensor<T>,
    pub axes: Reduced,
}

impl<'a, T: Scalar> Reducer<'a, T> {
    pub fn new(
        call: Call<'a>,
        statistic: Statistic,
        x: &'a Tensor<T>,
        axes: Axes,
    ) -> Result<Self, Error> {
        use Statistic::*;
        let axes = axes.of(call, x)?;
        call.require(!matches!(statistic, Max | Min | Argmax | Argmin) || axes.len > 0, || {
            let empty = (0..x.shape().len())
                .find(|&axis| axes.bits >> axis & 1 == 1 && x.shape()[axis] == 0);
            let part = empty
                .filter(|_| axes.bits != u32::MAX)
                .map_or(String::new(), |axis| format!("axis {axis} of "));
            format!("{part}{:?} is empty, so it has no maximum or minimum", x.shape())
        })?;
        Ok(Self { call, statistic, of_magnitudes: false, x, axes })
    }

    /// Writes a word for each result.
    pub fn run(&self, results: ViewMut<u32>) -> Result<(), Error> {
        let Self { call, x, .. } = *self;
        let _operation = call.profile(|| ([x.len()], [x.bytes(), 4 * results.len() as u64]));
        use Statistic::*;
        let Some([last, rest]) = self
            .axes
            .in_two_steps(x)
            .filter(|_| !matches!(self.statistic, Spread | Argmax | Argmin))
        else {
            return self.in_one_step(results);
        };
        let mut partial = Tensor::<u32>::empty(call.device, &last.shape)?;
        Self { axes: last, ..*self }.in_one_step(partial.view_mut()?)?;
        let (partial, shape) = rest.gather(&partial);
        let rows = Rows::along(call, &shape, 1);
        if const { T::DTYPE.is_float() } {
            self.of_floats::<f32, _>(rows, &partial, results)
        } else {
            self.of_integers(rows, &partial, results)
        }
    }

    fn in_one_step(&self, results: ViewMut<u32>) -> Result<(), Error> {
        let (call, (x, shape)) = (self.call, self.axes.gather(self.x));
        let rows = Rows::along(call, &shape, 1);
        // Each `const` keeps the other types' kernels from being compiled.
        if const { matches!(T::DTYPE, DType::F32) } {
            self.of_floats::<f32, T>(rows, &x, results)
        } else if const { matches!(T::DTYPE, DType::F16) } {
            self.of_floats::<f16, T>(rows, &x, results)
        } else if const { matches!(T::DTYPE, DType::Bf16) } {
            self.of_floats::<bf16, T>(rows, &x, results)
        } else if const { size_of::<T>() == 4 } {
            self.of_integers(rows, &x, results)
        } else {
            call.check_copy::<u32>("the argument, in 32 bits,", x.shape())?;
            self.of_integers(rows, &x.to_dtype::<u32>()?, results)
        }
    }

    /// `F` has the size of `S`.
    fn of_floats<F: Float, S: Scalar>(
        &self,
        mut rows: Rows,
        x: &Tensor<S>,
        mut results: ViewMut<u32>,
    ) -> Result<(), Error> {
        let x = rows.input(x)?;
        rows.run(self.stages(), Writes::EachRow, |step| {
            launch_team!(
                step,
                reduce_rows::<F>(self.statistic, self.of_magnitudes, x.view_as()?, &mut results)
            )
        })
    }

    fn of_integers<I: Scalar>(
        &self,
        mut rows: Rows,
        x: &Tensor<I>,
        mut results: ViewMut<u32>,
    ) -> Result<(), Error> {
        let (x, sign_bit) = (rows.input(x)?, T::DTYPE.sign_bit());
        rows.run(self.stages(), Writes::EachRow, |step| {
            launch_team!(
                step,
                reduce_integer_rows::<u32>(self.statistic, sign_bit, x.view_as()?, &mut results)
            )
        })
    }

    fn stages(&self) -> usize {
        use Statistic::*;
        if matches!(self.statistic, Spread | LogSumExp | Argmax | Argmin) { 2 } else { 1 }
    }
}
