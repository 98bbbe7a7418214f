//! Where a sliding window lies.

use std::array::from_fn;

use kernel_runtime::{Error, Storable};

use super::options::{Conv, PerAxis};
use crate::Tensor;
use crate::call::Call;
use crate::matmul::loops::patches::Lattice;
use crate::matmul::patches::Geometry;

/// How an operation's tensors differ from `[images, channels, height, width]`.
#[derive(Clone, Copy)]
pub struct Form {
    /// Those along which the window slides: 1 or 2.
    pub axes: usize,
    pub has_batch: bool,
}

impl Form {
    /// The form of `x`, and `x` with all four axes.
    pub fn of<T: Storable>(
        call: Call,
        x: &Tensor<T>,
        axes: usize,
    ) -> Result<(Self, Tensor<T>), Error> {
        let rank = x.shape().len();
        call.require(rank == axes + 1 || rank == axes + 2, || {
            let rest = if axes == 1 { "length" } else { "height, width" };
            format!(
                "the input is {:?}, but must be [batch, channels, {rest}] or [channels, {rest}]",
                x.shape()
            )
        })?;
        call.check_device(x)?;
        let form = Self { axes, has_batch: rank == axes + 2 };
        Ok((form, form.widen(x)?))
    }

    pub fn widen<T: Storable>(self, x: &Tensor<T>) -> Result<Tensor<T>, Error> {
        let x = if self.has_batch { x.clone() } else { x.unsqueeze(0)? };
        if self.axes == 2 { Ok(x) } else { x.unsqueeze(2) }
    }

    /// A shape of four axes, as the caller sees it.
    pub fn shape(self, shape: [usize; 4]) -> Vec<usize> {
        [&shape[usize::from(!self.has_batch)..2], &shape[4 - self.axes..]].concat()
    }
}

pub fn dimensions<T: Storable>(x: &Tensor<T>) -> [usize; 4] {
    from_fn(|axis| x.shape()[axis])
}

/// Each field has a number for going down, and one for going across.
#[derive(Clone, Copy)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub padding: [isize; 2],
    pub dilation: [isize; 2],
    /// How many places it takes.
    pub count: [usize; 2],
}

impl Window {
    /// One that is not placed yet.
    pub fn new(
        call: Call,
        form: Form,
        size: [usize; 2],
        [stride, padding, dilation]: [PerAxis; 3],
    ) -> Result<Self, Error> {
        let signed = |sizes: [usize; 2]| sizes.map(usize::cast_signed);
        call.require(!size.contains(&0), || {
            format!("the window is {:?}, but each size must be at least 1", &size[2 - form.axes..])
        })?;
        Ok(Self {
            size,
            stride: stride.of(call, "stride", form.axes, 1)?,
            padding: signed(padding.of(call, "padding", form.axes, 0)?),
            dilation: signed(dilation.of(call, "dilation", form.axes, 1)?),
            count: [0; 2],
        })
    }

    pub fn of_conv(call: Call, form: Form, size: [usize; 2], options: Conv) -> Result<Self, Error> {
        Self::new(call, form, size, [options.stride, options.padding, options.dilation])
    }

    /// The pixels from its first tap to its last.
    pub fn reach(&self, axis: usize) -> i128 {
        self.dilation[axis] as i128 * (self.size[axis] as i128 - 1) + 1
    }

    /// Counts its places on an image of `extent`.
    pub fn slide(
        mut self,
        call: Call,
        form: Form,
        extent: [usize; 2],
        ceil_mode: bool,
    ) -> Result<Self, Error> {
        for axis in 0..2 {
            let [len, padding, stride] =
                [extent[axis] as i128, self.padding[axis] as i128, self.stride[axis] as i128];
            let (padded, reach) = (len + 2 * padding, self.reach(axis));
            let room = padded - reach + if ceil_mode { stride - 1 } else { 0 };
            call.require(room >= 0 && padded.max(reach) + stride < 1 << 31, || {
                let extent = &extent[2 - form.axes..];
                format!(
                    "the window spans {reach} elements, and the input of {extent:?} spans {padded} \
                     with its padding: the window must fit in the padded input, and both must be \
                     under 2³¹"
                )
            })?;
            // A window must not start in the padding at the end.
            let is_past = ceil_mode && room / stride * stride >= len + padding;
            self.count[axis] = (room / stride) as usize + usize::from(!is_past);
        }
        Ok(self)
    }

    /// The matrix with a row for each place, and a column for each tap on each of so many channels of `x`.
    pub fn patches<T: Storable>(&self, x: &Tensor<T>, channels: usize) -> Geometry {
        let ([.., height, width], strides) = (dimensions(x), x.strides());
        let places = Lattice {
            sizes: self.count,
            steps: self.stride.map(|step| step as u32),
            plane_stride: strides[0],
            first: 0,
        };
        let taps = Lattice {
            sizes: self.size,
            steps: self.dilation.map(|step| step as u32),
            plane_stride: strides[1],
            first: 0,
        };
        Geometry {
            extent: [height, width],
            strides: [strides[2], strides[3]],
            corner: self.padding.map(|padding| -padding),
            lattices: [places, taps],
            shape: [self.count[0] * self.count[1], channels * self.size[0] * self.size[1]],
        }
    }
}
