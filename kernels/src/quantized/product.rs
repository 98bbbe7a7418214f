//! The product with a quantised weight. Few rows read it as it is. Many unpack a part at a time.

use std::array::from_fn;

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use super::block::{BLOCK, PANEL, level, reach};
use super::{Quantization, Quantized};
use crate::Tensor;
use crate::call::Call;
use crate::forced::{Choice, forced, piece};
use crate::matmul::epilogue::{Epilogue, Target, launch_to};
use crate::matmul::plan::{Factors, Route, RunWith};
use crate::matmul::product::{A, B, MAX_DEPTH, Product};
use crate::matmul::shape::Dimensions;
use crate::matmul::stage::Custom;
use crate::matmul::variant::Dense;
use crate::matmul::weight::{AnyWeight, Sealed};
use crate::matmul::{Output, Spread, Tile};

/// Up to this many rows, reading the weight for every four of them costs less than unpacking it.
const FEW_ROWS: usize = 16;

/// The most values that are unpacked at a time, unless one panel has more.
const MOST_UNPACKED: usize = 1 << 22;

/// What a test forces: whether the kernel is that for a GPU.
#[derive(Clone, Copy)]
pub struct AsGpu(pub bool);

impl Choice for AsGpu {}

/// Where a launch's factors lie, in blocks.
#[device]
#[derive(Clone, Copy)]
pub struct Blocks {
    count: usize,
    batch_stride: usize,
    row_stride: usize,
    first_column: usize,
}

/// A workgroup computes `R` rows by a panel of columns, and divides K into `PARTS`.
#[kernel(
    workgroup_size = [PANEL, PARTS],
    cpu = PARTS == 1,
    instances(BITS = [4, 8], R = [1, 4], PARTS = [1, 16])
)]
pub fn quantized_gemv<const BITS: usize, const R: usize, const PARTS: usize>(
    blocks: Blocks,
    x: &[[[f32; 4]; 8]],
    words: &[[[u32; PANEL]; BITS]],
    scales: &[[bf16; PANEL]],
    output: Output,
    epilogue: Epilogue,
    addend: &[f32],
    bias: &[f32],
    left: &[f32],
    right: &[f32],
    c: &mut [f32],
) {
    let (lane, part) = (local_id().x, if PARTS == 1 { 0 } else { local_id().y });
    let (row, panel) = (group_id().x * R, blocks.first_column / PANEL + group_id().y);
    let start = |i: usize| {
        group_id().z * blocks.batch_stride + (row + i).min(output.rows - 1) * blocks.row_stride
    };

    // A ninth quad keeps neighbouring parts out of one another's banks.
    let staged: &mut [[[Vec4<f32>; 9]; PARTS]; R] = shared();
    let mut sums = [0.0f32; R];
    for first in (0..blocks.count).step_by(PARTS) {
        let step = (first + part).min(blocks.count - 1);
        let block = panel * blocks.count + step;
        let own: [u32; BITS] = from_fn(|word| words[block][word][lane]);
        let read = |i: usize, quad: usize| Vec4::from_array(x[start(i) + step][quad]);
        if PARTS > 1 {
            barrier();
            for i in (lane / 8..R).step_by(PANEL / 8) {
                staged[i][part][lane % 8] = read(i, lane % 8);
            }
            barrier();
        }
        let mut dots = [Vec4::<f32>::ZERO; R];
        #[unroll]
        for quad in 0..BLOCK / 4 {
            let levels: [f32; 4] = from_fn(|j| level::<BITS>(own, 4 * quad + j));
            let x = |i: usize| if PARTS > 1 { staged[i][part][quad] } else { read(i, quad) };
            dots = from_fn(|i| x(i).mul_add(levels.into(), dots[i]));
        }
        if PARTS == 1 || first + part < blocks.count {
            let scale = scales[block][lane].to_f32();
            sums = from_fn(|i| {
                (dots[i].element_sum() * reach::<BITS>().recip()).mul_add(scale, sums[i])
            });
        }
    }

    if PARTS > 1 {
        let handed: &mut [[[f32; PANEL]; PARTS]; R] = shared();
        #[unroll]
        for i in 0..R {
            handed[i][part][lane] = sums[i];
        }
        barrier();
        sums = from_fn(|i| handed[i].iter().map(|sums| sums[lane]).sum());
    }
    if part == 0 {
        let column = (panel * PANEL + lane).wrapping_sub(blocks.first_column);
        let (rows, columns) = (Spread::every(row, 1), Spread::every(column, 1));
        let tile = Tile { sums: sums.map(|sum| [sum]), rows, columns };
        epilogue.store(tile, output, [addend, bias, left, right], c);
    }
}

/// `x` has its rows in whole, aligned blocks. In a product, B's offset is the first column.
struct QuantizedFactors<'a> {
    x: View<'a, f32>,
    weight: &'a Quantized,
}

impl Sealed for Quantized {
    fn view_as_weight(&self) -> &dyn AnyWeight {
        self
    }
}

impl AnyWeight for Quantized {
    fn shape(&self) -> &[usize] {
        self.shape()
    }

    /// An offset in it is the index of a row.
    fn dimensions(&self) -> Dimensions {
        vec![(self.shape[0], 1), (self.shape[1], 0)]
    }

    fn bytes(&self) -> u64 {
        self.bytes()
    }

    fn check_device(&self, call: Call) -> Result<(), Error> {
        call.require(self.device() == call.device, || {
            format!("{self:?} and the other tensors are on different devices")
        })
    }

    #[inline]
    fn to_f32(&self) -> Result<Tensor, Error> {
        self.dequantize()
    }

    fn block(&self) -> Option<usize> {
        Some(BLOCK)
    }

    #[inline]
    fn after<'a>(&'a self, left: &'a Tensor) -> Box<dyn Factors + 'a> {
        Box::new(QuantizedFactors { x: left.storage(), weight: self })
    }
}

impl Factors for QuantizedFactors<'_> {
    fn element_bytes(&self) -> [usize; 2] {
        [4, 0]
    }

    #[inline]
    fn with_fastest(&self, _: &Product, run: &mut RunWith) -> Result<(), Error> {
        run(self)
    }

    fn route(&self, _: &Product) -> Route {
        // The error of quantising is far above that of the sums, so K is never cut.
        Route { sums: MAX_DEPTH, ..Route::DIRECT }
    }

    #[inline]
    fn launch(&self, product: &Product, target: Target, _: Option<Custom>) -> Result<(), Error> {
        let is_gpu = !matches!(self.x.device().info().kind, DeviceKind::Cpu | DeviceKind::Software);
        let is_gpu = forced().map_or(is_gpu, |AsGpu(is_gpu)| is_gpu);
        match (self.weight.quantization, is_gpu) {
            _ if product.rows.len > FEW_ROWS => self.unpack_and_multiply(product, target),
            (Quantization::Int4, false) => self.gemv::<4, 1>(product, target),
            (Quantization::Int4, true) => self.gemv::<4, 16>(product, target),
            (Quantization::Int8, false) => self.gemv::<8, 1>(product, target),
            (Quantization::Int8, true) => self.gemv::<8, 16>(product, target),
        }
    }
}

impl QuantizedFactors<'_> {
    fn gemv<const BITS: usize, const PARTS: usize>(
        &self,
        product: &Product,
        target: Target,
    ) -> Result<(), Error> {
        let blocks = Blocks {
            count: product.depth.len.div_ceil(BLOCK),
            batch_stride: product.batch.strides[A] / BLOCK,
            row_stride: product.rows.strides[A] / BLOCK,
            first_column: product.offsets[B],
        };
        let span = product.span(A);
        let x = self.x.slice(span.start..span.end.next_multiple_of(BLOCK))?.cast()?;
        let (words, scales) =
            (self.weight.words.view()?.cast()?, self.weight.scales.view()?.cast()?);
        let panels = (blocks.first_column % PANEL + product.columns.len).div_ceil(PANEL);
        let grid =
            |rows| Grid::groups([product.rows.len.div_ceil(rows), panels, product.batch.len]);
        match product.rows.len {
            1 => launch_to!(
                target,
                quantized_gemv::<BITS, 1, PARTS>(grid(1), blocks, x, words, scales)
            ),
            _ => launch_to!(
                target,
                quantized_gemv::<BITS, 4, PARTS>(grid(4), blocks, x, words, scales)
            ),
        }
    }

    #[inline]
    fn unpack_and_multiply(&self, product: &Product, target: Target) -> Result<(), Error> {
        let (a, depth) = (self.x.slice(product.span(A))?, product.depth.len);
        let most = piece(MOST_UNPACKED, 1000).div_ceil(depth).next_multiple_of(PANEL);
        target.in_parts(product.parts(usize::MAX, most), |_, mut part, target| {
            let columns = part.columns.len;
            let mut b = a.device().empty(depth * columns)?;
            let first = product.offsets[B] + part.offsets[B];
            self.weight.unpack(first..first + columns, [1, columns], b.view_mut())?;
            (part.offsets[B], part.depth.strides[B]) = (0, columns);
            Dense { a, b: b.view(), variant: None }.launch(&part, target, None)
        })
    }
}
