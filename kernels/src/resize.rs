//! Resizing images.

use kernel_runtime::prelude::*;

use crate::call::{Call, operation};
use crate::erased::ErasedMut;
use crate::format::{Sink, Values};
use crate::{PerAxis, Real, Tensor, mean};

/// The most pixels that one result averages. Some drivers end loops after 65,535 rounds in all.
const MOST_AVERAGED: usize = 1 << 14;

/// The planes that share the work of finding a pixel's sources.
const PLANES: usize = 4;

/// How [`interpolate`](fn@interpolate) computes each output pixel. These match modes of PyTorch's
/// `interpolate`.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// Copies the input pixel under the output pixel's top left corner. This is PyTorch's `nearest`.
    Nearest,
    /// Copies the input pixel under the output pixel's centre. This is PyTorch's `nearest-exact`.
    NearestExact,
    /// Blends the four input pixels around the output pixel's centre. This is PyTorch's `bilinear`.
    Bilinear,
    /// Bilinear interpolation with the centres of the corner pixels aligned. This is PyTorch's
    /// `align_corners=True`.
    BilinearAligned,
    /// Averages all the input pixels that the output pixel overlaps. This is PyTorch's `area`.
    Area,
}

/// One axis of the input and of the result.
#[device]
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    from: usize,
    to: usize,
    /// Pixel `i` of the result lies at `ratio · (i + shifts[0]) - shifts[1]`.
    ratio: f32,
    shifts: [f32; 2],
}

/// The two nearest pixels, and the second's weight.
#[device]
fn neighbours(scale: Scale, i: usize) -> ([usize; 2], f32) {
    let place = (scale.ratio * (i as f32 + scale.shifts[0]) - scale.shifts[1]).max(0.0);
    let first = (place as usize).min(scale.from - 1);
    ([first, (first + 1).min(scale.from - 1)], (place - first as f32).min(1.0))
}

/// The pixels that one touches. No product exceeds `to²`.
#[device]
fn touched(Scale { from, to, .. }: Scale, i: usize) -> [usize; 2] {
    [
        i * (from / to) + i * (from % to) / to,
        (i + 1) * (from / to) + ((i + 1) * (from % to)).div_ceil(to),
    ]
}

/// The grid has the result's pixels along x, and the planes along y.
#[kernel(workgroup_size = 64)]
pub(crate) fn resize(
    #[specialize] mode: Interpolation,
    down: Scale,
    across: Scale,
    planes: usize,
    each: usize,
    x: Values,
    mut y: Sink,
) {
    let (pixel, first) = (global_id().x, group_id().y * each);
    if pixel >= down.to * across.to {
        return;
    }
    let [row, column] = [pixel / across.to, pixel % across.to];
    let ((rows, v), (columns, u)) = (neighbours(down, row), neighbours(across, column));
    for plane in first..planes.min(first + each) {
        let line = |row: usize| {
            (1.0 - u) * x.get([plane, row, columns[0]]) + u * x.get([plane, row, columns[1]])
        };
        let value = match mode {
            Interpolation::Nearest | Interpolation::NearestExact => {
                x.get([plane, rows[0], columns[0]])
            }
            Interpolation::Bilinear | Interpolation::BilinearAligned => {
                (1.0 - v) * line(rows[0]) + v * line(rows[1])
            }
            Interpolation::Area => {
                let ([top, bottom], [left, right]) = (touched(down, row), touched(across, column));
                let line = |row: usize| {
                    (left..right).map(|column| x.get([plane, row, column])).sum::<f32>()
                };
                (top..bottom).map(line).sum::<f32>() / ((bottom - top) * (right - left)) as f32
            }
        };
        y.set(plane * down.to * across.to + pixel, value);
    }
}

operation! {
    /// Resizes each image of `[.., height, width]` to `size`, like `torch.nn.functional.interpolate`.
    ///
    /// # Errors
    ///
    /// If `x` has no pixels, or the size is 0 or over 65,535. With `Area`, it also fails if an output pixel
    /// would average more than 16,384 input pixels, unless `size` divides the size of `x`.
    interpolate, interpolate_into(x; size: impl Into<PerAxis>, mode: Interpolation) -> y: T = |call| resized(call, x, size.into(), mode, y)
}

operation! {
    /// Average pooling to an output of the given `size`. A `size` of 1 gives the mean of each image.
    ///
    /// This is [`interpolate`](fn@interpolate) with [`Interpolation::Area`].
    ///
    /// # Errors
    ///
    /// As for [`interpolate`](fn@interpolate).
    adaptive_avg_pool2d, adaptive_avg_pool2d_into(x; size: impl Into<PerAxis>) -> y: T =
        |call| resized(call, x, size.into(), Interpolation::Area, y)
}

fn resized<T: Real>(
    call: Call,
    x: &Tensor<T>,
    size: PerAxis,
    mode: Interpolation,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let (Some((outer, &from)), to) = (
        x.shape().split_last_chunk::<2>().filter(|(_, from)| !from.contains(&0)),
        size.of(call, "size", 2, 1)?,
    ) else {
        return Err(call.refuse(format!(
            "the input is {:?}, but must be [.., height, width] with a nonzero height and width",
            x.shape()
        )));
    };
    call.require(to[0].max(to[1]) <= 65535, || {
        format!("the size is {to:?}, but may be at most 65,535")
    })?;
    let (planes, y) = (outer.iter().product(), call.output(y, &[outer, &to].concat())?);
    let _operation = call.profile(|| ([y.len()], [x.bytes(), y.bytes()]));
    let window = [0, 1].map(|axis| from[axis].div_ceil(to[axis]));
    if mode == Interpolation::Area
        && window[0] * window[1] > 16
        && (0..2).all(|axis| from[axis].is_multiple_of(to[axis]))
    {
        return mean(&x.reshape(&[planes, to[0], window[0], to[1], window[1]])?, [2, 4])?
            .reshape(y.layout().shape())?
            .convert_to(y);
    }
    call.require(mode != Interpolation::Area || window[0] * window[1] <= MOST_AVERAGED, || {
        format!(
            "an output pixel would average more than {MOST_AVERAGED} pixels, so the output \
             size {to:?} must divide the input size {from:?}"
        )
    })?;
    let [down, across] = [0, 1].map(|axis| {
        let (from, to) = (from[axis], to[axis]);
        let (ratio, shifts) = match mode {
            Interpolation::BilinearAligned if to == 1 => (0.0, [0.0; 2]),
            Interpolation::BilinearAligned => ((from - 1) as f32 / (to - 1) as f32, [0.0; 2]),
            Interpolation::Bilinear => (from as f32 / to as f32, [0.5; 2]),
            Interpolation::NearestExact => (from as f32 / to as f32, [0.5, 0.0]),
            _ => (from as f32 / to as f32, [0.0; 2]),
        };
        Scale { from, to, ratio, shifts }
    });
    let x = x.reshape(&[planes, from[0], from[1]])?;
    // A mean's loops are long enough as they are.
    let each = if mode == Interpolation::Area { 1 } else { PLANES };
    let (erased, grid) = (x.erased()?, Grid::threads([to[0] * to[1], planes.div_ceil(each)]));
    let values =
        erased.values(0..x.layout().span().len(), [0, 1, 2].map(|axis| x.strides()[axis]))?;
    resize::launch(
        call.device,
        grid,
        mode,
        down,
        across,
        planes,
        each,
        values,
        ErasedMut::new(y.open()?)?.all()?,
    )
}
