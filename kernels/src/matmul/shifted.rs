//! A convolution on the CPU, whose B is the image's phases.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::instances::{Instances, main};
use super::launch::{Piece, panel_width, rows_in_steps};
use super::loops::pack::STEPS;
use super::loops::panels::ROWS;
use super::loops::patches::Lattice;
use super::loops::shifted::{Phases, Shifted, split_phases};
use super::problem::{A, B};
use crate::{Real, Tensor};

/// The most values in the phases of the images that one matmul takes.
const MOST_PHASED: usize = 1 << 24;

/// What a panel past the last column may read.
const SLACK: usize = 64;

/// How the patches of an image lie in its phases.
pub struct Phased {
    phases: Phases,
    /// The elements of a phase of a plane.
    len: usize,
    /// The planes of all the images.
    planes: usize,
    /// For each step of K.
    offsets: Vec<u32>,
    /// The columns of the result, with the useless ones.
    pub columns: usize,
}

impl Phased {
    /// Unless the useless columns or the copy would cost too much. The rows of the patches must lie in one plane.
    pub fn new(
        extent: [usize; 2],
        corner: [isize; 2],
        [places, taps]: [Lattice; 2],
        depth: usize,
        planes: usize,
    ) -> Option<Self> {
        let stride = places.steps.map(|step| step as usize);
        let tap =
            |axis: usize, index: usize| taps.steps[axis].cast_signed() as isize * index as isize;
        let least: [isize; 2] = from_fn(|axis| tap(axis, taps.sizes[axis] - 1).min(0));
        let reach: [usize; 2] = from_fn(|axis| tap(axis, taps.sizes[axis] - 1).unsigned_abs());
        let count: [usize; 2] = from_fn(|axis| stride[axis].min(reach[axis] + 1));
        let size: [usize; 2] = from_fn(|axis| places.sizes[axis] + reach[axis] / stride[axis]);

        // An odd number of cache lines keeps the planes from meeting in one set.
        let len = (size[0].checked_mul(size[1])?.div_ceil(STEPS) | 1) * STEPS;
        let (plane_len, window) =
            (len.checked_mul(count[0])?.checked_mul(count[1])?, taps.sizes[0] * taps.sizes[1]);
        let (columns, useful) =
            ((places.sizes[0] - 1) * size[1] + places.sizes[1], places.sizes[0] * places.sizes[1]);
        if columns > useful + useful / 3 + SLACK
            || plane_len > (useful + SLACK).saturating_mul(2 * window)
            || plane_len.checked_mul(planes)? > MOST_PHASED
        {
            return None;
        }
        let of_tap = |index: usize| {
            let [down, across] = [(0, index / taps.sizes[1]), (1, index % taps.sizes[1])]
                .map(|(axis, index)| (tap(axis, index) - least[axis]) as usize);
            (down % stride[0] * count[1] + across % stride[1]) * len
                + down / stride[0] * size[1]
                + across / stride[1]
        };
        let in_plane = Vec::from_iter((0..window).map(of_tap));
        let mut offsets = Vec::from_iter((0..depth / window).flat_map(|plane| {
            in_plane.iter().map(move |offset| (plane * plane_len + offset) as u32)
        }));
        offsets.resize(depth.next_multiple_of(STEPS), 0);
        let (extent, corner) =
            (extent.map(|len| len as u32), from_fn(|axis| (corner[axis] + least[axis]) as u32));
        Some(Self {
            phases: Phases { extent, corner, stride: places.steps, count, size },
            len,
            planes,
            offsets,
            columns,
        })
    }

    /// The distance between two lines of the result.
    pub fn pitch(&self) -> usize {
        self.phases.size[1]
    }

    pub fn plane_len(&self) -> usize {
        self.len * self.phases.count[0] * self.phases.count[1]
    }

    /// The phases of `image`, which ends in its height and its width, and the offsets.
    pub fn prepare<T: Real>(&self, image: &Tensor<T>) -> Result<(Tensor, Buffer<u32>), Error> {
        let (device, [height, width]) =
            (image.device(), self.phases.extent.map(|len| len as usize));
        let (image, len) =
            (image.reshape(&[self.planes, height, width])?, self.planes * self.plane_len());
        let (erased, mut phased) = (image.erased()?, Tensor::empty(device, &[len + SLACK])?);
        let values =
            erased.values(0..image.layout().span().len(), from_fn(|axis| image.strides()[axis]))?;
        let (grid, mut y) =
            (Grid::groups([self.plane_len() / self.len, self.planes]), phased.view_mut()?);
        y.slice_mut(len..)?.fill(0.0)?;
        split_phases::launch(device, grid, self.phases, self.len, values, y)?;
        Ok((phased, device.upload_constant(&self.offsets)?))
    }
}

/// B of the piece is what [`Phased::prepare`] gave.
pub fn multiply_shifted(
    instances: &impl Instances,
    offsets: View<u32>,
    piece: Piece,
) -> Result<(), Error> {
    let (Piece { operands, problem, results }, mut packed) = (piece, None);
    let (layout, a) = rows_in_steps(operands[A], &problem, &mut packed)?;
    let image =
        operands[B].typed(problem.offsets[B] + problem.origin[0]..operands[B].layout.len())?;
    let b = Host::<Shifted> {
        image,
        batch_stride: problem.batch.strides[B],
        offsets: offsets.slice(problem.origin[1]..)?.cast()?,
    };
    let width = panel_width(results.device.info());
    // One panel stays in the first cache while the rows pass, unless those do not fit in the second.
    let bundle = if layout.lines * layout.depth <= 1 << 16 { 1 } else { 64 / width };
    let counts = [problem.columns.len.div_ceil(width), bundle];
    let grid = Grid::groups([
        counts[1],
        counts[0].div_ceil(counts[1]) * layout.lines.div_ceil(ROWS),
        problem.batch.len,
    ]);
    let target = results.target(&problem)?;
    match width {
        64 => instances.launch::<main::WideShifted>(
            grid,
            Host::<main::WideShifted> { layout, a, b, counts },
            target,
        ),
        _ => instances.launch::<main::NarrowShifted>(
            grid,
            Host::<main::NarrowShifted> { layout, a, b, counts },
            target,
        ),
    }
}
