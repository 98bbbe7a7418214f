//! The CPU's way to read patches with no copy of each.
//!
//! The image is padded, and cut into the *phases* of its stride. One tap on all pixels is then a run of
//! neighbouring elements, from an offset of its own. The result gains a few useless pixels in each line.

use kernel_runtime::prelude::*;

use super::pack::STEPS;
use crate::format::Values;
pub use on_device::{Phases, Shifted};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use super::STEPS;
    use crate::matmul::loops::panels::Columns;

    #[derive(Clone, Copy)]
    pub struct Shifted<'a> {
        pub(crate) image: &'a [f32],
        pub(crate) batch_stride: usize,
        /// For each step of K.
        pub(crate) offsets: &'a [[u32; STEPS]],
    }

    impl<const LANES: usize, const V: usize> Columns<LANES, V> for Shifted<'_> {
        fn start(&self, panel: usize, _: [usize; 2]) -> usize {
            group_id().z * self.batch_stride + panel * V * LANES
        }

        fn get(&self, start: usize, round: usize, step: usize) -> [f32; V] {
            let first = start + self.offsets[round][step] as usize + local_id().x;
            from_fn(|v| self.image[first + v * LANES])
        }
    }

    /// Each field has a number for going down, and one for going across.
    #[derive(Clone, Copy)]
    pub struct Phases {
        pub extent: [u32; 2],
        /// The pixel at which the first phase starts. It wraps.
        pub corner: [u32; 2],
        pub stride: [u32; 2],
        pub count: [usize; 2],
        /// Of each.
        pub size: [usize; 2],
    }
}

/// Writes each phase of each plane, with zeros outside the image. The grid has the phases along x, and
/// the planes along y. Each takes `len` elements, whose last ones are only there to be read.
#[kernel(workgroup_size = STEPS)]
pub fn split_phases(phases: Phases, len: usize, image: Values, y: &mut [f32]) {
    let (Phases { extent, corner, stride, count, size }, lane) = (phases, local_id().x);
    let pixel = |axis: usize, phase: usize, index: usize| {
        corner[axis].wrapping_add(phase as u32).wrapping_add(stride[axis] * index as u32)
    };
    let start = (group_id().y * group_count().x + group_id().x) * len;
    for line in 0..size[0] {
        let down = pixel(0, group_id().x / count[1], line);
        let first = (group_id().y * image.strides[0]) as u32
            + down.min(extent[0] - 1) * image.strides[1] as u32;
        for column in (0..size[1]).step_by(STEPS).map(|column| column + lane) {
            let across = pixel(1, group_id().x % count[1], column);
            let place = first.wrapping_add(across.wrapping_mul(image.strides[2] as u32));
            let value = if (down < extent[0]) & (across < extent[1]) {
                image.at(place as usize)
            } else {
                0.0
            };
            if column < size[1] {
                y[start + line * size[1] + column] = value;
            }
        }
    }
    // What a reused buffer holds could be subnormal, which slows some processors.
    for place in (size[0] * size[1] + lane..len).step_by(STEPS) {
        y[start + place] = 0.0;
    }
}
