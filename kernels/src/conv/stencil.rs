//! The kernels for windows that too few results share to make a matmul: pooling, and depthwise convolutions.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::window::{Window, dimensions};
use crate::call::{Call, Destination};
use crate::format::Values;
use crate::matmul::loops::patches::{Lattice, Offset, Patches};
use crate::pointwise::Output;
use crate::pointwise::access::Target;
use crate::{Real, Scalar, Tensor};

/// The most elements in a window. Some drivers end loops after 65,535 rounds in all.
pub const MOST_TAPS: usize = 1 << 14;

/// The lines of a gradient that one invocation sums.
#[device]
pub const LINES: usize = 1024;

#[device]
#[derive(Clone, Copy, PartialEq)]
pub enum Stencil {
    Weighted,
    Max,
    /// The place in its plane of the first maximum.
    Argmax,
    Mean,
    /// What a mean is divided by.
    Count,
}

#[device]
#[derive(Clone, Copy)]
pub struct Channels {
    /// Of the results.
    pub count: usize,
    /// The results' channels that read the same ones of the input.
    pub in_group: usize,
    pub group_stride: usize,
}

/// The planes of the result that share the work of finding a window.
#[device]
const PLANES: usize = 4;

/// Calls `visit` with each tap's index, its place, and its pixel in each of the images that start at `starts`.
#[device]
fn each_tap(
    patches: &Patches,
    starts: [usize; PLANES],
    mut visit: impl FnMut(usize, Offset, [f32; PLANES]),
) {
    let (row, Lattice { sizes: [down, across], steps, .. }) = (global_id().x, patches.lattices[1]);
    let (own, step, mut tap) = (patches.at(0, row), patches.offset(0, [0, steps[1]]), 0);
    for plane in 0..patches.shape[1] / (down * across) {
        for line in 0..down {
            let mut rest = patches.point(1, [plane, line, 0]).plus(patches.start());
            for _ in 0..across {
                visit(tap, own.plus(rest), patches.pixels_of_row(row, own, rest, starts));
                (tap, rest) = (tap + 1, rest.plus(step));
            }
        }
    }
}

/// The grid has the places along x, and the planes along y. A mean counts what lies at most `margin`
/// outside the image.
#[kernel(workgroup_size = 64)]
pub fn slide(
    #[specialize] stencil: Stencil,
    patches: Patches,
    channels: Channels,
    margin: [u32; 2],
    weight: Option<Values>,
    bias: Option<Values>,
    mut y: Target<1>,
) {
    let (places, count) = (patches.shape[0], y.len() / patches.shape[0]);
    if global_id().x >= places {
        return;
    }
    let planes: [usize; PLANES] = from_fn(|n| (group_id().y * PLANES + n).min(count - 1));
    let own = planes.map(|plane| plane % channels.count);
    let starts = from_fn(|n| {
        planes[n] / channels.count * patches.image.strides[0]
            + own[n] / channels.in_group * channels.group_stride
    });
    let words = if let Some(weight) = weight {
        let mut sums = own.map(|channel| bias.map_or(0.0, |bias| bias.get([0, channel, 0])));
        each_tap(&patches, starts, |tap, _, pixels| {
            sums = from_fn(|n| pixels[n].mul_add(weight.get([0, own[n], tap]), sums[n]))
        });
        sums.map(f32::to_bits)
    } else if matches!(stencil, Stencil::Max | Stencil::Argmax) {
        let mut best = [(f32::NEG_INFINITY, u32::MAX); PLANES];
        each_tap(&patches, starts, |_, at, pixels| {
            let (is_inside, place) =
                (patches.holds(at), at.y.wrapping_mul(patches.extent[1]).wrapping_add(at.x));
            let is_better = |n: usize| {
                is_inside & ((best[n].1 == u32::MAX) | (pixels[n] > best[n].0) | pixels[n].is_nan())
            };
            best = from_fn(|n| if is_better(n) { (pixels[n], place) } else { best[n] });
        });
        best.map(|(value, place)| if stencil == Stencil::Max { value.to_bits() } else { place })
    } else {
        let (mut sums, mut taps) = ([0.0f32; PLANES], 0.0f32);
        each_tap(&patches, starts, |_, at, pixels| {
            let is_counted = |axis: usize, at: u32| {
                at.wrapping_add(margin[axis]) < patches.extent[axis] + 2 * margin[axis]
            };
            (sums, taps) = (
                from_fn(|n| sums[n] + pixels[n]),
                taps + f32::from(is_counted(0, at.y) & is_counted(1, at.x)),
            );
        });
        sums.map(|sum| (if stencil == Stencil::Mean { sum / taps } else { taps }).to_bits())
    };
    y.set_each(planes.map(|plane| plane * places + global_id().x), [true; PLANES], words);
}

/// The terms of a weight's gradient, summed down every `slots`th column of `grad`, which is `[channels, lines, width]`.
/// The grid has the slots along x, the taps and the runs of lines along y, and the channels along z.
#[kernel(workgroup_size = 32)]
pub fn sum_lines(
    patches: Patches,
    channels: Channels,
    lines: usize,
    slots: usize,
    grad: Values,
    sums: &mut [f32],
) {
    let (x, channel, runs) = (global_id().x, group_id().z, lines.div_ceil(LINES));
    let (patches, [height, width]) = (
        patches.moved(channel / channels.in_group * channels.group_stride),
        patches.lattices[0].sizes,
    );
    let (tap, first) =
        (patches.at(1, group_id().y / runs).plus(patches.start()), group_id().y % runs * LINES);
    if x < slots {
        let mut sum = 0.0;
        for line in first..lines.min(first + LINES) {
            for x in (x..width).step_by(slots) {
                sum += grad.get([channel, line, x])
                    * patches.pixel(patches.point(0, [line / height, line % height, x]).plus(tap));
            }
        }
        sums[(channel * group_count().y + group_id().y) * slots + x] = sum;
    }
}

/// One launch of [`slide`].
pub struct Slide<'a, T: Real> {
    pub stencil: Stencil,
    pub x: &'a Tensor<T>,
    pub window: Window,
    pub groups: usize,
    pub margin: [isize; 2],
    /// `[channels, taps]`.
    pub weight: Option<&'a Tensor<T>>,
    pub bias: Option<&'a Tensor<T>>,
}

impl<T: Real> Slide<'_, T> {
    pub fn run<U: Scalar>(self, call: Call, y: Destination<U>) -> Result<(), Error> {
        let ([images, inputs, ..], x) = (dimensions(self.x), self.x);
        if y.len() == 0 {
            return y.open().map(drop);
        }
        let (outputs, geometry) = (
            self.weight.map_or(inputs, |weight| weight.shape()[0]),
            self.window.patches(x, inputs / self.groups),
        );
        let channels = Channels {
            count: outputs,
            in_group: outputs / self.groups,
            group_stride: inputs / self.groups * x.strides()[1],
        };
        let (image, erased) = (
            x.erased()?,
            [
                self.weight.map(Tensor::erased).transpose()?,
                self.bias.map(Tensor::erased).transpose()?,
            ],
        );
        let [weight, bias] = erased.each_ref().map(|x| {
            let stride = |x: &crate::erased::Erased, axis| {
                x.layout.strides().get(axis).copied().unwrap_or(0)
            };
            x.as_ref()
                .map(|x| x.values(0..x.layout.span().len(), [0, stride(x, 0), stride(x, 1)]))
                .transpose()
        });
        let (grid, margin) = (
            Grid::threads([geometry.shape[0], (images * outputs).div_ceil(PLANES)]),
            self.margin.map(|len| len as u32),
        );
        let (patches, mut y) =
            (geometry.over(&image, [0, x.strides()[0]])?, Output::new(y.open()?, U::DTYPE)?);
        y.target().map_or(Ok(()), |y| {
            slide::launch(
                call.device,
                grid,
                self.stencil,
                patches,
                channels,
                margin,
                weight?,
                bias?,
                y,
            )
        })
    }
}
