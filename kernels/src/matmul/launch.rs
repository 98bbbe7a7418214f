//! From a variant and a piece of a matmul to the arguments of its main loop.

use std::marker::PhantomData;

use kernel_runtime::__private::Borrowing;
use kernel_runtime::prelude::*;
use kernel_runtime::{DeviceInfo, Parameter};

use super::instances::{Instances, main};
use super::loops::epilogue::MainLoop;
use super::loops::factor::FactorLayout;
use super::loops::gemm::{Batch, Gemm};
use super::loops::gemv::Gemv;
use super::loops::gemv_cpu::{AlongK, AlongN, LANES, Packed};
use super::loops::gemv_gpu::{Floats, Int8Dots};
use super::loops::integers::{Integers, Norm, Rounded, round_rows};
use super::loops::pack::{STEPS, pack_panels, pack_rows};
use super::loops::panels::{HalfPanels, PackedPanels, ROWS, SHORT_ROWS};
use super::loops::{small, split_k};
use super::problem::{A, B, Problem};
use super::results::Results;
use super::table::Loop;
use crate::erased::Erased;
use crate::format::{Format, Values};
use crate::group::subgroups_in;
use crate::quantized::block::{BLOCK, Blocks, PANEL};
use crate::quantized::unpack::{blocks, unpack};
use crate::tile::{Matrix, Schedule, describe};
use crate::{Quantized, Real, Tensor};

/// The most tiles along the rows in a band of the grid.
const BAND: usize = 16;

/// As a constant, this also keeps the other targets' main loops out of a page's download.
pub const IS_WASM: bool = cfg!(target_arch = "wasm32");

/// The most values that are packed at a time, unless one panel has more.
pub const MOST_PACKED: usize = 1 << 20;

/// One launch, or a few for a B that is packed in parts.
pub struct Piece<'a, 'b> {
    pub operands: [&'a Erased<'a>; 2],
    pub problem: Problem,
    pub results: &'a mut Results<'b>,
}

/// What the plan asks for.
pub enum Step<'a> {
    Multiply(Loop),
    /// Adds so many sets of partial sums.
    AddSplits(usize, View<'a, f32>),
}

/// The launches that depend on the type of B. A program compiles only those of the types that it uses.
pub trait Stored {
    fn gemv(instances: &impl Instances, main: Loop, piece: Piece) -> Result<(), Error>;

    /// B of `problem`, as panels of `width` columns.
    fn pack(b: &Erased, problem: &Problem, width: usize) -> Result<Buffer<f32>, Error>;
}

pub fn launch<I: Instances, W: Stored>(
    instances: &I,
    step: Step,
    piece: Piece,
) -> Result<(), Error> {
    let main = match step {
        Step::Multiply(main) => main,
        Step::AddSplits(splits, partial_sums) => {
            return piece.add_splits(instances, splits, partial_sums);
        }
    };
    let (operand, problem) = (piece.operands[B], piece.problem);
    let b = || matrix(operand, &problem, B);
    match main {
        Loop::TensorCores16 => piece.gemm(instances, PhantomData::<main::TensorCores16>, b()?),
        Loop::TensorCores16Small => {
            piece.gemm(instances, PhantomData::<main::TensorCores16Small>, b()?)
        }
        Loop::TensorCores8 => piece.gemm(instances, PhantomData::<main::TensorCores8>, b()?),
        Loop::TensorCores8F32 => piece.gemm(instances, PhantomData::<main::TensorCores8F32>, b()?),
        Loop::RegistersLarge => piece.gemm(instances, PhantomData::<main::RegistersLarge>, b()?),
        Loop::RegistersSmall => piece.gemm(instances, PhantomData::<main::RegistersSmall>, b()?),
        Loop::DirectLarge => piece.gemm(instances, PhantomData::<main::DirectLarge>, b()?),
        Loop::DirectSmall => piece.gemm(instances, PhantomData::<main::DirectSmall>, b()?),
        Loop::Gemv if piece.problem.rows.len == 1 => {
            let b = Host::<Floats<256, 4>> { weight: b()? };
            piece.gemv(instances, PhantomData::<main::Rows<1, 256>>, b, [16, 1])
        }
        Loop::Gemv => {
            let b = Host::<Floats<128, 4>> { weight: b()? };
            piece.gemv(instances, PhantomData::<main::Rows<4, 128>>, b, [16, 1])
        }
        Loop::GemvLanes => {
            let b = Host::<Floats<8, 8>> { weight: b()? };
            piece.gemv(instances, PhantomData::<main::LaneRow>, b, [32, 1])
        }
        Loop::Small => {
            let Problem { batch, rows, columns, depth, .. } = piece.problem;
            let grid = Grid::threads([columns.len, rows.len.div_ceil(small::ROWS), batch.len]);
            let main = Host::<main::InPlace> {
                a: piece.values(A)?,
                b: piece.values(B)?,
                depth: depth.len,
            };
            instances.launch::<main::InPlace>(grid, main, piece.results.target(&piece.problem)?)
        }
        Loop::Panels => piece.panels(instances, |part, width| W::pack(operand, part, width)),
        _ => W::gemv(instances, main, piece),
    }
}

impl<T: Real> Stored for Tensor<T> {
    fn gemv(instances: &impl Instances, main: Loop, piece: Piece) -> Result<(), Error> {
        let (layout, b) =
            (piece.problem.layouts()[B], piece.operands[B].typed::<T>(piece.problem.span(B))?);
        if main == Loop::GemvAlongN {
            let vectors = layout.lines.div_ceil(LANES);
            let groups = vectors.div_ceil(vectors.div_ceil(256));
            let b = Host::<AlongN<T>> { data: b, layout, groups };
            return piece.gemv(instances, PhantomData::<main::Sweep<T>>, b, [LANES, groups]);
        }
        let teams = subgroups_in(LANES, b.device());
        let columns = [4 * teams, piece.groups(4 * teams, 16 / teams)];
        match (piece.problem.rows.len, layout.in_runs(64), b.cast()) {
            (1, Some(layout), Ok(data)) => {
                let b = Host::<AlongK<T, 64>> { data, layout };
                piece.gemv(instances, PhantomData::<main::Dots<T, 1, 64>>, b, columns)
            }
            _ => {
                let b = Host::<AlongK<T, 1>> { data: b.cast()?, layout };
                piece.gemv(instances, PhantomData::<main::Dots<T, 4, 1>>, b, columns)
            }
        }
    }

    fn pack(b: &Erased, problem: &Problem, width: usize) -> Result<Buffer<f32>, Error> {
        pack_panels(problem.layouts()[B], problem.batch.len, width, b.typed::<T>(problem.span(B))?)
    }
}

impl Stored for Quantized {
    fn gemv(instances: &impl Instances, main: Loop, piece: Piece) -> Result<(), Error> {
        match (main, piece.problem.rows.len) {
            (Loop::GemvInt8, _) => {
                let b = Host::<Int8Dots> { weight: piece.matrix(B)? };
                piece.gemv(instances, PhantomData::<main::Int8Row>, b, [64, 1])
            }
            (Loop::Integers, ..=2) => piece.integers(instances, PhantomData::<main::IntegerRow>),
            (Loop::Integers, _) => piece.integers(instances, PhantomData::<main::IntegerTile>),
            (_, 1) => piece.packed::<1>(instances),
            _ => piece.packed::<4>(instances),
        }
    }

    #[inline]
    fn pack(b: &Erased, problem: &Problem, width: usize) -> Result<Buffer<f32>, Error> {
        let (FactorLayout { lines, depth, .. }, blocks) =
            (problem.layouts()[B], blocks_of(b, problem)?);
        let (count, panel_len) = (lines.div_ceil(width), width * depth.next_multiple_of(STEPS));
        let mut panels = blocks.words.device().empty(count * panel_len)?;
        unpack(blocks, depth, panels.strided_mut([count, width, depth], [panel_len, 1, width])?)?;
        Ok(panels)
    }
}

fn blocks_of<'a>(b: &'a Erased, problem: &Problem) -> Result<Host<'a, Blocks<'static>>, Error> {
    let FactorLayout { lines, line_stride, .. } = problem.layouts()[B];
    blocks((b.all()?.0.cast()?, b.format), [problem.offsets[B], line_stride], lines)
}

/// A, as a GEMV takes it.
trait Left: Parameter + 'static {
    fn of<'a>(piece: &Piece<'a, '_>) -> Result<Host<'a, Self>, Error>;
}

impl Left for Matrix<'static> {
    fn of<'a>(piece: &Piece<'a, '_>) -> Result<Host<'a, Self>, Error> {
        piece.matrix(A)
    }
}

impl Left for Values<'static> {
    fn of<'a>(piece: &Piece<'a, '_>) -> Result<Host<'a, Self>, Error> {
        piece.values(A)
    }
}

/// The columns of a panel. The level with 16 lanes has twice the registers.
pub fn panel_width(device: &DeviceInfo) -> usize {
    if device.subgroup_size == Some(16..=16) { 64 } else { 16 }
}

/// An operand, with K along its rows.
fn matrix<'a>(
    operand: &'a Erased,
    problem: &Problem,
    index: usize,
) -> Result<Host<'a, Matrix<'static>>, Error> {
    let layout = problem.layouts()[index];
    let start = match operand.format.is_quantized() {
        true => (operand.all()?.0, problem.offsets[index]),
        false => operand.vectors(problem.span(index))?,
    };
    Ok(describe(start, operand.format, [layout.lines, layout.depth], layout.strides()))
}

impl<'a> Piece<'a, '_> {
    fn matrix(&self, index: usize) -> Result<Host<'a, Matrix<'static>>, Error> {
        matrix(self.operands[index], &self.problem, index)
    }

    fn values(&self, index: usize) -> Result<Host<'a, Values<'static>>, Error> {
        self.operands[index]
            .values(self.problem.span(index), self.problem.layouts()[index].strides())
    }

    pub fn add_splits(
        self,
        instances: &impl Instances,
        splits: usize,
        partial_sums: View<f32>,
    ) -> Result<(), Error> {
        let Problem { batch, rows, columns, .. } = self.problem;
        let grid = Grid::threads([columns.len, rows.len.div_ceil(split_k::ROWS), batch.len]);
        let main = Host::<main::Splits> { partial_sums, splits, batch: batch.len };
        instances.launch::<main::Splits>(grid, main, self.results.target(&self.problem)?)
    }

    pub fn gemm<
        L: Batch + Parameter + 'static,
        S: Schedule + Parameter + 'static,
        const R: usize,
        const C: usize,
    >(
        self,
        instances: &impl Instances,
        _: PhantomData<Gemm<'static, L, S, R, C>>,
        b: Host<'a, L>,
    ) -> Result<(), Error> {
        let (a, problem) = (self.matrix(A)?, self.problem);
        let (down, across) =
            (problem.rows.len.div_ceil(R * S::Y), problem.columns.len.div_ceil(C * S::X));
        let (bands, split_len) = (down.div_ceil(BAND), problem.split_len);
        let band = down.div_ceil(bands);
        let grid = Grid::groups([band, bands * across, problem.matrices()]);
        let main = Host::<Gemm<L, S, R, C>> { a, b, split_len, band, schedule: PhantomData };
        instances.launch::<Gemm<L, S, R, C>>(grid, main, self.results.target(&problem)?)
    }

    /// A workgroup takes `groups` of `width` columns.
    fn gemv<
        X: Left,
        W: Parameter<ParameterKind = Borrowing> + 'static,
        const R: usize,
        const C: usize,
        const G: usize,
        const V: usize,
    >(
        self,
        instances: &impl Instances,
        _: PhantomData<Gemv<X, W, R, C, G, V>>,
        b: Host<'a, W>,
        [width, groups]: [usize; 2],
    ) -> Result<(), Error>
    where
        Gemv<X, W, R, C, G, V>: MainLoop,
    {
        let (problem, layout) = (self.problem, self.problem.layouts()[A]);
        let a = X::of(&self)?;
        let across = problem.columns.len.div_ceil(width * groups);
        let grid = Grid::groups([problem.rows.len.div_ceil(R), across, problem.matrices()]);
        let main = Host::<Gemv<X, W, R, C, G, V>> {
            a,
            b,
            depth: layout.depth,
            split_len: layout.split_len,
            groups,
        };
        instances.launch::<Gemv<X, W, R, C, G, V>>(grid, main, self.results.target(&problem)?)
    }

    /// More groups share the cost of staging A, and fewer give more threads something to do.
    fn groups(&self, width: usize, most: usize) -> usize {
        let Problem { batch, rows, columns, .. } = self.problem;
        let others = batch.len.saturating_mul(rows.len.div_ceil(4)).min(16);
        (columns.len / width / (16 / others)).clamp(1, most)
    }

    fn packed<const R: usize>(self, instances: &impl Instances) -> Result<(), Error> {
        let (b, columns) = (
            Host::<Packed> { blocks: blocks_of(self.operands[B], &self.problem)? },
            [PANEL, self.groups(PANEL, 16)],
        );
        self.gemv(instances, PhantomData::<main::PackedRows<R>>, b, columns)
    }

    fn integers<const R: usize, const V: usize>(
        self,
        instances: &impl Instances,
        _: PhantomData<Integers<'static, R, V>>,
    ) -> Result<(), Error> {
        let (a, b) = (self.values(A)?, blocks_of(self.operands[B], &self.problem)?);
        let Problem { batch, rows, columns, depth, .. } = self.problem;
        let (tiles, blocks, target) =
            (rows.len.div_ceil(R), depth.len.div_ceil(BLOCK), self.results.target(&self.problem)?);
        let norm = target.built_in.eps.zip(target.inputs[2]);
        let norm =
            norm.map(|(eps, weight)| Host::<Norm> { weight, step: target.built_in.steps[0], eps });
        let mut rounded =
            target.device.empty::<Rounded<[i8; BLOCK]>>(batch.len * tiles * R * blocks)?;
        let grid = Grid::groups([tiles * R, 1, batch.len]);
        round_rows::launch(
            target.device,
            grid,
            a,
            [rows.len, depth.len],
            norm,
            b.format,
            R,
            &mut rounded,
        )?;
        let (grid, a) = (
            Grid::groups([tiles, columns.len.div_ceil(V * PANEL), batch.len]),
            rounded.view().cast()?,
        );
        instances.launch::<Integers<R, V>>(grid, Host::<Integers<R, V>> { a, b, blocks }, target)
    }

    /// `pack` gives B of a part of the problem, as panels of so many columns.
    pub fn panels(
        self,
        instances: &impl Instances,
        pack: impl Fn(&Problem, usize) -> Result<Buffer<f32>, Error>,
    ) -> Result<(), Error> {
        let Self { operands: [a, _], problem, results } = self;
        let width = panel_width(results.device.info());
        // Processors with wide vectors also have a larger cache.
        let cached = if width == 64 { 1 << 17 } else { 1 << 15 };
        let panel_len = width * problem.depth.len.next_multiple_of(STEPS);
        let most_panels = (MOST_PACKED / panel_len).max(1);
        let matrices = (most_panels / 4 / problem.columns.len.div_ceil(width)).max(1);

        let mut packed = None;
        let (layout, a) = rows_in_steps(a, &problem, &mut packed)?;
        let parts = Vec::from_iter(problem.parts(matrices, most_panels * width));
        results.in_several(parts.len() > 1, |results| {
            parts.iter().try_for_each(|(first, part)| {
                let (a, panels) = (a.slice(first * layout.batch_stride..)?, pack(part, width)?);
                let (rows, tiles_across) = if IS_WASM { (SHORT_ROWS, 2) } else { (ROWS, 1) };
                let count = part.columns.len.div_ceil(width / tiles_across);
                let bundles = count.div_ceil((cached / panel_len).max(1) * tiles_across);
                let (counts, tiles) =
                    ([count, count.div_ceil(bundles)], layout.lines.div_ceil(rows));
                let grid = Grid::groups([counts[1], bundles * tiles, part.batch.len]);
                let (panels, target) = (panels.view(), results.target(part)?);
                if IS_WASM {
                    let b = Host::<HalfPanels> { panels: panels.cast()? };
                    let main = Host::<main::ShortPanels> { layout, a, b, counts };
                    instances.launch::<main::ShortPanels>(grid, main, target)
                } else if width == 64 {
                    let b = Host::<PackedPanels<16, 4>> { panels: panels.cast()? };
                    let main = Host::<main::WidePanels> { layout, a, b, counts };
                    instances.launch::<main::WidePanels>(grid, main, target)
                } else {
                    let b = Host::<PackedPanels<8, 2>> { panels: panels.cast()? };
                    let main = Host::<main::NarrowPanels> { layout, a, b, counts };
                    instances.launch::<main::NarrowPanels>(grid, main, target)
                }
            })
        })
    }
}

/// A, as the CPU's micro-kernel reads it. If it does not lie so, `packed` gets a copy.
#[inline]
pub fn rows_in_steps<'a>(
    a: &'a Erased,
    problem: &Problem,
    packed: &'a mut Option<Buffer<[f32; STEPS]>>,
) -> Result<(FactorLayout, View<'a, [f32; STEPS]>), Error> {
    let layout = problem.layouts()[A];
    match (a.format, layout.in_runs(STEPS), a.typed(problem.span(A))) {
        (Format::F32, Some(layout), Ok(a)) => Ok((layout, a)),
        _ => {
            let (layout, rows) = pack_rows(layout, problem.batch.len, (a, problem.span(A)))?;
            Ok((layout, packed.insert(rows).view()))
        }
    }
}
