//! The patches of images as a matrix, which is never stored whole.

use std::array::from_fn;

use kernel_runtime::prelude::*;

use super::pack::STEPS;
use crate::group::{lanes_in, transpose_squares};
pub use on_device::{Lattice, Offset, Patches};

/// The steps of K that a workgroup packs.
#[device]
pub const PACKED_RUN: usize = 1024;

#[device]
mod on_device {
    use crate::format::Values;
    use crate::matmul::loops::gemm::Batch;
    use crate::tile::Load;

    /// One axis of the matrix. Its index runs through planes of points, in row-major order: the pixels
    /// of the result, or the taps of a filter on each channel.
    #[derive(Clone, Copy)]
    pub struct Lattice {
        /// The points down and across a plane.
        pub(crate) sizes: [usize; 2],
        /// How many pixels they are apart. These and all offsets wrap, so they can be negative.
        pub(crate) steps: [u32; 2],
        pub(crate) plane_stride: usize,
        pub(crate) first: usize,
    }

    /// How far a point is from the first: in pixels down and across, and in elements.
    #[derive(Clone, Copy)]
    pub struct Offset {
        pub(crate) y: u32,
        pub(crate) x: u32,
        pub(crate) place: u32,
    }

    impl Offset {
        pub(crate) fn plus(self, other: Self) -> Self {
            let (y, x) = (self.y.wrapping_add(other.y), self.x.wrapping_add(other.x));
            Self { y, x, place: self.place.wrapping_add(other.place) }
        }
    }

    /// Its value at `[row, column]` is the pixel at the sum of those points' offsets, or 0 outside the image.
    #[derive(Clone, Copy)]
    pub struct Patches<'a> {
        /// Its strides are of the batch, and down and across an image.
        pub(crate) image: Values<'a>,
        pub(crate) extent: [u32; 2],
        /// Where the first patch starts, which padding puts outside.
        pub(crate) corner: [u32; 2],
        pub(crate) lattices: [Lattice; 2],
        pub(crate) shape: [usize; 2],
        /// Whether neighbouring rows are always neighbouring elements.
        #[specialize]
        pub(crate) is_flat: bool,
    }

    impl Patches<'_> {
        pub(crate) fn offset(&self, plane: usize, [y, x]: [u32; 2]) -> Offset {
            let (down, across) = (
                y.wrapping_mul(self.image.strides[1] as u32),
                x.wrapping_mul(self.image.strides[2] as u32),
            );
            Offset { y, x, place: (plane as u32).wrapping_add(down).wrapping_add(across) }
        }

        /// That of a point of the `axis`th lattice.
        pub(crate) fn point(&self, axis: usize, [plane, y, x]: [usize; 3]) -> Offset {
            let Lattice { steps, plane_stride, .. } = self.lattices[axis];
            self.offset(
                plane * plane_stride,
                [steps[0].wrapping_mul(y as u32), steps[1].wrapping_mul(x as u32)],
            )
        }

        /// That of a row's or a column's point.
        pub(crate) fn at(&self, axis: usize, index: usize) -> Offset {
            let Lattice { sizes: [height, width], first, .. } = self.lattices[axis];
            let index = first + index.min(self.shape[axis] - 1);
            let line = index / width;
            self.point(axis, [line / height, line % height, index - line * width])
        }

        pub(crate) fn start(&self) -> Offset {
            self.offset(0, self.corner)
        }

        pub(crate) fn holds(&self, at: Offset) -> bool {
            (at.y < self.extent[0]) & (at.x < self.extent[1])
        }

        pub(crate) fn pixel(&self, at: Offset) -> f32 {
            if self.holds(at) { self.image.at(at.place as usize) } else { 0.0 }
        }

        /// The same in several images, for a `row` whose point is `own`, with `rest` the same in all lanes.
        /// The CPU device can then see that they are adjacent, even across the end of a line.
        pub(crate) fn pixels_of_row<const N: usize>(
            &self,
            row: usize,
            own: Offset,
            rest: Offset,
            starts: [usize; N],
        ) -> [f32; N] {
            let read = |place: u32| {
                self.image.at_each(starts.map(|start| start.wrapping_add(place as usize)))
            };
            if !self.holds(own.plus(rest)) | (row >= self.shape[0]) {
                [0.0; N]
            } else if self.is_flat {
                read(rest.place.wrapping_add((self.lattices[0].first + row) as u32))
            } else {
                read(own.plus(rest).place)
            }
        }

        pub(crate) fn moved(self, elements: usize) -> Self {
            Self { image: Values { first: self.image.first + elements, ..self.image }, ..self }
        }
    }

    impl Load for Patches<'_> {
        fn shape(&self) -> [usize; 2] {
            self.shape
        }

        fn get(&self, [row, column]: [usize; 2]) -> f32 {
            let at = self.at(0, row).plus(self.at(1, column)).plus(self.start());
            let is_inside = (row < self.shape[0]) & (column < self.shape[1]);
            self.pixel(Offset { y: if is_inside { at.y } else { u32::MAX }, ..at })
        }

        fn fits_f16(&self) -> bool {
            self.image.format == crate::format::Format::F16
        }

        fn is_row_major(&self) -> bool {
            false
        }
    }

    impl Batch for Patches<'_> {
        fn part(self, index: usize, split_len: usize, depth: usize) -> Self {
            let ([rows, columns], own) = (self.lattices, self.moved(index * self.image.strides[0]));
            let columns = Lattice { first: columns.first + index * split_len, ..columns };
            Self { lattices: [rows, columns], shape: [self.shape[0], depth], ..own }
        }
    }
}

/// This workgroup's matrix, and the place in the panels of its first row's first step.
#[device]
fn to_pack<'a>(patches: Patches<'a>, width: usize) -> (Patches<'a>, usize) {
    let (row, depth) = (
        (group_id().z * group_count().x + group_id().x) * STEPS,
        patches.shape[1].next_multiple_of(STEPS),
    );
    (
        patches.moved(group_id().z * patches.image.strides[0]),
        row / width * width * depth + row % width,
    )
}

/// Writes 16 rows of the matrix into panels of `width`, as `to_panels` does.
#[kernel(workgroup_size = STEPS)]
pub fn patches_to_panels(patches: Patches, width: usize, panels: &mut [f32]) {
    let ((patches, first), depth) = (to_pack(patches, width), patches.shape[1]);
    let Lattice { sizes: [down, across], plane_stride, .. } = patches.lattices[1];
    let (own, start) = (patches.at(0, global_id().x), group_id().y * PACKED_RUN);
    let end = depth.min(start + PACKED_RUN);
    // One tap at a time, since it falls inside the image for the same lanes on every plane.
    for tap in start..end.min(start + down * across) {
        let mut rest = patches.at(1, tap).plus(patches.start());
        for k in (tap..end).step_by(down * across) {
            panels[first + k * width + local_id().x] =
                patches.pixels_of_row(global_id().x, own, rest, [0])[0];
            rest.place = rest.place.wrapping_add(plane_stride as u32);
        }
    }
}

/// The same where neighbouring pixels lie along K. They are loaded that way, and then turned.
#[kernel(workgroup_size = STEPS)]
pub fn turn_patches_to_panels(patches: Patches, width: usize, panels: &mut [f32]) {
    let ((patches, first), start) = (to_pack(patches, width), group_id().y * PACKED_RUN);
    let (lanes, lane) = (lanes_in(STEPS), subgroup::lane());
    let rows: [Offset; STEPS] =
        from_fn(|j| patches.at(0, group_id().x * STEPS + j).plus(patches.start()));
    for k in (start..patches.shape[1].min(start + PACKED_RUN))
        .step_by(STEPS)
        .map(|k| k + subgroup::id() * lanes)
    {
        let own = patches.at(1, k + lane);
        #[unroll]
        for (i, value) in
            transpose_squares(rows.map(|row| patches.pixel(own.plus(row)))).into_iter().enumerate()
        {
            panels[first + (k + i % lanes) * width + i / lanes * lanes + lane] = value;
        }
    }
}
