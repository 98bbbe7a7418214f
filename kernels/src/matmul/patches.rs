//! Matmuls whose B is the patches of images, which is what a convolution is.

use std::marker::PhantomData;

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use super::instances::{Standard, main};
use super::launch::{MOST_PACKED, Piece, Step};
use super::loops::pack::STEPS;
use super::loops::patches::{
    Lattice, PACKED_RUN, Patches, patches_to_panels, turn_patches_to_panels,
};
use super::plan::{Launch, Plan};
use super::problem::{Axis, B, OPERANDS, Problem};
use super::results::{Input, Inputs, Results};
use super::shifted::{Phased, multiply_shifted};
use super::table::{CONVOLUTIONS, Loop};
use crate::call::{Call, Destination, filled};
use crate::erased::{Erased, ErasedMut};
use crate::format::Format;
use crate::tile::describe;
use crate::{Activation, Precision, Real, Tensor};

/// How a matrix of patches lies in a tensor of `[.., height, width]`.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub extent: [usize; 2],
    pub strides: [usize; 2],
    pub corner: [isize; 2],
    /// Of its rows and of its columns, which are K.
    pub lattices: [Lattice; 2],
    pub shape: [usize; 2],
}

impl Geometry {
    /// The matrices that lie `stride` apart, from the image's element `first`.
    pub fn over<'a>(
        self,
        image: &'a Erased,
        [first, stride]: [usize; 2],
    ) -> Result<Host<'a, Patches<'static>>, Error> {
        let Self { extent, strides, corner, lattices, shape } = self;
        let mut image =
            image.values(0..image.layout.span().len(), [stride, strides[0], strides[1]])?;
        image.first += first;
        let Lattice { sizes: [height, width], steps, first, .. } = lattices[0];
        let [down, across] = [0, 1].map(|axis| (steps[axis] as usize).wrapping_mul(strides[axis]));
        let is_flat =
            across == 1 && (height == 1 || down == width) && first + shape[0] <= height * width;
        let (extent, corner) = (extent.map(|len| len as u32), corner.map(|offset| offset as u32));
        Ok(Host::<Patches> { image, extent, corner, lattices, shape, is_flat })
    }

    fn of_problem<'a>(
        mut self,
        image: &'a Erased,
        problem: &Problem,
    ) -> Result<Host<'a, Patches<'static>>, Error> {
        [self.lattices[0].first, self.lattices[1].first] = problem.origin;
        self.shape = [problem.columns.len, problem.depth.len];
        self.over(image, [problem.offsets[B], problem.batch.strides[B]])
    }
}

/// For each image and each group, `a[group]·patchesᵀ + bias[group]`.
pub struct PatchMatmul<'a, T: Real> {
    pub call: Call<'a>,
    /// `[groups, M, K]`.
    pub a: &'a Tensor<T>,
    /// `[groups·M]`.
    pub bias: Option<&'a Tensor<T>>,
    pub image: &'a Tensor<T>,
    pub geometry: Geometry,
    pub images: usize,
    /// In `image`, from one image to the next, and from one group to the next.
    pub strides: [usize; 2],
    pub precision: Precision,
}

impl<T: Real> PatchMatmul<'_, T> {
    /// `y` is `[images, groups, M, N]`. No size may be 0.
    pub fn run(&self, y: Destination<T>) -> Result<(), Error> {
        let launch = &|step: Step, piece: Piece| launch(self.geometry, step, piece);
        self.multiply((&self.image.erased()?, self.strides), self.geometry.shape[0], launch, y)
    }

    /// The same, if the patches' rows are the places on one image of `[images, channels, height, width]`.
    pub fn run_on_images(&self, y: Destination<T>) -> Result<(), Error> {
        let (Geometry { extent, corner, lattices, shape: [_, depth], .. }, call) =
            (self.geometry, self.call);
        let (channels, [groups, m]) =
            (self.image.shape()[1], [0, 1].map(|axis| self.a.shape()[axis]));
        let is_cpu = call.device.info().kind == DeviceKind::Cpu;
        let Some(phased) = is_cpu
            .then(|| Phased::new(extent, corner, lattices, depth, self.images * channels))
            .flatten()
        else {
            return self.run(y);
        };
        let ((image, offsets), [height, width]) = (phased.prepare(self.image)?, lattices[0].sizes);
        let launch = &|step: Step, piece: Piece| match step {
            Step::AddSplits(splits, partial_sums) => piece.add_splits(&PLAIN, splits, partial_sums),
            Step::Multiply(_) => multiply_shifted(&PLAIN, offsets.view(), piece),
        };
        let b = (
            &image.erased()?,
            [channels, channels / groups].map(|planes| planes * phased.plane_len()),
        );
        if phased.columns == height * width {
            return self.multiply(b, phased.columns, launch, y);
        }
        let wide: Tensor<T> =
            filled(call.cutting(), &[self.images * groups * m, phased.columns], |y| {
                self.multiply(b, phased.columns, launch, y)
            })?;
        let useful = wide.unfold(1, width, phased.pitch())?;
        useful.copy_to(y.layout().packed_as(useful.shape())?.walk(), y.open()?)
    }

    /// B has `n` columns, and a stride for the images and one for the groups.
    fn multiply(
        &self,
        (b, strides): (&Erased, [usize; 2]),
        n: usize,
        launch: Launch,
        y: Destination<T>,
    ) -> Result<(), Error> {
        let Self { call, a, bias, precision, .. } = *self;
        let ([groups, m, k], bias_stride) =
            ([0, 1, 2].map(|axis| a.shape()[axis]), bias.map_or(0, |bias| bias.strides()[0]));
        let mut inputs = Inputs::default();
        inputs.all[1] = bias.map(|bias| Input::new(call, "the bias", bias)).transpose()?;
        inputs.built_in.plain_scale = Some(1.0);

        let mut batches = [
            Axis::new(self.images, &[0, strides[0], groups * m * n]),
            Axis::new(groups, &[a.strides()[0], strides[1], m * n, 0, m * bias_stride]),
        ];
        batches.sort_by_key(|axis| axis.len);
        let [outer, batch] = batches;
        let rows = Axis::new(m, &[a.strides()[1], 0, n, 0, bias_stride]);
        let (columns, depth) = (Axis::new(n, &[0, 0, 1]), Axis::new(k, &[a.strides()[2]]));

        let plan = Plan { table: &CONVOLUTIONS, operands: [&a.erased()?, b], precision, launch };
        let (overwrites, y) = (y.has_elements(), ErasedMut::new(y.open()?)?);
        Results { device: call.device, y, inputs: Some(&inputs), overwrites }.in_several(
            outer.len > 1,
            |results| {
                (0..outer.len).try_for_each(|index| {
                    let offsets: [_; OPERANDS] = outer.strides.map(|stride| index * stride);
                    plan.run(
                        Problem {
                            offsets,
                            batch,
                            rows,
                            columns,
                            depth,
                            origin: [0; 2],
                            split_len: 0,
                        },
                        results,
                    )
                })
            },
        )
    }
}

/// The epilogue that adds only the bias.
const PLAIN: Standard = Standard((1.0, 1.0, Activation::Identity));

#[inline]
fn launch(geometry: Geometry, step: Step, piece: Piece) -> Result<(), Error> {
    let (instances, image) = (&PLAIN, piece.operands[B]);
    let (patches, pack) = (geometry.of_problem(image, &piece.problem)?, |part: &Problem, width| {
        pack(geometry.of_problem(image, part)?, part.batch.len, width)
    });
    match step {
        Step::AddSplits(splits, partial_sums) => piece.add_splits(instances, splits, partial_sums),
        Step::Multiply(Loop::TensorCores16Small) => {
            piece.gemm(instances, PhantomData::<main::PatchesOnTensorCores>, patches)
        }
        Step::Multiply(Loop::RegistersLarge) => {
            piece.gemm(instances, PhantomData::<main::PatchesLarge>, patches)
        }
        Step::Multiply(Loop::RegistersSmall) => {
            piece.gemm(instances, PhantomData::<main::PatchesSmall>, patches)
        }
        Step::Multiply(Loop::Panels) => piece.panels(instances, pack),
        // A software driver's loads are slow, so each patch is gathered once and not for each tile of rows.
        Step::Multiply(_) => {
            let Piece { operands, problem, results } = piece;
            let depth = problem.depth.len.next_multiple_of(STEPS);
            let columns = (MOST_PACKED / depth).next_multiple_of(64);
            let matrices = (columns / problem.columns.len.next_multiple_of(STEPS)).max(1);
            results.in_several(true, |results| {
                problem.parts(matrices, columns).try_for_each(|(_, problem)| {
                    let width = problem.columns.len.next_multiple_of(STEPS);
                    let (panels, shape) = (pack(&problem, width)?, [width, problem.depth.len]);
                    let b = describe(
                        (panels.view().cast()?, 0),
                        Format::F32,
                        shape,
                        [width * depth, 1, width],
                    );
                    Piece { operands, problem, results }.gemm(
                        instances,
                        PhantomData::<main::DirectLarge>,
                        b,
                    )
                })
            })
        }
    }
}

#[inline]
fn pack(
    patches: Host<Patches<'static>>,
    matrices: usize,
    width: usize,
) -> Result<Buffer<f32>, Error> {
    let (device, [columns, depth]) = (patches.image.words.device(), patches.shape);
    let mut panels =
        device.empty(matrices * columns.next_multiple_of(width) * depth.next_multiple_of(STEPS))?;
    let grid =
        Grid::threads([columns.next_multiple_of(width), depth.div_ceil(PACKED_RUN), matrices]);
    let [across, along] = patches.lattices.map(|lattice| lattice.sizes[1]);
    match device.info().kind == DeviceKind::Cpu && along > across {
        true => turn_patches_to_panels::launch(device, grid, patches, width, &mut panels),
        false => patches_to_panels::launch(device, grid, patches, width, &mut panels),
    }?;
    Ok(panels)
}
