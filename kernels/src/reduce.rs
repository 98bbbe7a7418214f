//! Sums and extremes, along an axis or over everything.
//!
//! The order of the additions depends only on the device and the layout, and so do the bits.

use kernel_runtime::prelude::*;

use crate::call::{Call, operation};
use crate::rows::{Input, Pass, Row, Rows, Writes, launch_team, rank, row_kernel};
use crate::{Real, Tensor};

/// A driver compiles for one. As a trait, each would cost an instance for every type and team.
#[device]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Statistic {
    Sum,
    Mean,
    Norm,
    Max,
    Min,
    Argmax,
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
        x: Input<T, W>,
        results: &mut [u32],
    ) {
        let mut row = Row::<SIZE, SUBGROUPS, W>::new(pass);
        let x = row.line(x);
        let result = match statistic {
            Statistic::Sum => row.sum(|i| x.at(i)).to_bits(),
            Statistic::Mean => row.mean(|i| x.at(i)).to_bits(),
            Statistic::Norm => row.norm(|i| x.at(i)).to_bits(),
            Statistic::Max | Statistic::Min | Statistic::Argmax => {
                let sign = if statistic == Statistic::Min { -1.0 } else { 1.0 };
                let top = row.max(|i| sign * x.at(i));
                if statistic == Statistic::Argmax {
                    // The first index has the greatest complement.
                    !row.max_integer(
                        |i| if rank(x.at(i)) == rank(top) { !i.index as u32 } else { 0 },
                    )
                } else {
                    (sign * top).to_bits()
                }
            }
        };
        row.give(results, result);
    }
);

macro_rules! statistics {
    ($($(#[$doc:meta])* $name:ident, $into:ident = $statistic:ident;)*) => {$(
        operation! {
            $(#[$doc])*
            $name, $into(x; axis: impl Into<Option<isize>>) -> y: T = |call| {
                let reduction = Reducer::new(call, Statistic::$statistic, x, axis.into())?;
                call.output(y, &reduction.shape)?.write_as_f32(|y| reduction.run(y.cast()?))
            }
        }
    )*};
}

statistics! {
    /// The sum along `axis`, which is removed. With `None`, the sum of everything.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    sum, sum_into = Sum;

    /// As [`sum`], for the mean. That of finite elements is finite, and that of none is NaN.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    mean, mean_into = Mean;

    /// As [`sum`], for the greatest element. It is NaN if an element is.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or it is empty.
    max, max_into = Max;

    /// As [`sum`], for the least element. It is NaN if an element is.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or it is empty.
    min, min_into = Min;
}

operation! {
    /// The index of the first maximum along `axis`, which is removed. With `None`, its index in
    /// row-major order. As in PyTorch, NaN counts as greater than any number.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or it is empty.
    argmax, argmax_into(x; axis: impl Into<Option<isize>>) -> indices: u32 = |call| {
        let reduction = Reducer::new(call, Statistic::Argmax, x, axis.into())?;
        reduction.run(call.output(indices, &reduction.shape)?.open()?)
    }
}

/// A reduction whose arguments have been checked.
pub(crate) struct Reducer<'a, T: Real> {
    call: Call<'a>,
    statistic: Statistic,
    x: &'a Tensor<T>,
    axis: Option<usize>,
    /// Of the result.
    shape: Vec<usize>,
}

impl<'a, T: Real> Reducer<'a, T> {
    pub fn new(
        call: Call<'a>,
        statistic: Statistic,
        x: &'a Tensor<T>,
        axis: Option<isize>,
    ) -> Result<Self, Error> {
        let axis = axis.map(|axis| x.layout().axis(call.name, axis)).transpose()?;
        let is_extreme = matches!(statistic, Statistic::Max | Statistic::Min | Statistic::Argmax);
        call.require(!is_extreme || axis.map_or(x.len(), |axis| x.shape()[axis]) > 0, || {
            let part = axis.map_or(String::new(), |axis| format!("axis {axis} of "));
            format!("{part}{:?} is empty, so it has no extreme", x.shape())
        })?;
        let shape = axis.map_or(Vec::new(), |axis| x.layout().shape_without(axis));
        Ok(Self { call, statistic, x, axis, shape })
    }

    pub fn run(&self, mut results: ViewMut<u32>) -> Result<(), Error> {
        let Self { call, statistic, x, .. } = *self;
        let _operation = call.profile(|| ([x.len()], [x.bytes(), 4 * results.len() as u64]));
        let mut rows = match self.axis {
            Some(axis) => Rows::along(call, x.shape(), axis),
            None => Rows::along(call, &[x.len()], 0),
        };
        let x = rows.input(x)?;
        let stages = if statistic == Statistic::Argmax { 2 } else { 1 };
        rows.run(stages, Writes::EachRow, |step| {
            launch_team!(step, reduce_rows::<T>(statistic, x.view()?, &mut results))
        })
    }
}
