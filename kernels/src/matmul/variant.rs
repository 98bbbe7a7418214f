//! Which kernel suits a device and a size, and how it is launched.

use kernel_runtime::prelude::*;
use kernel_runtime::{DeviceInfo, DeviceKind};

use super::cpu;
use super::direct::direct;
use super::factor::Layout;
use super::gemv::{QUADS, gemv};
use super::product::{A, Axis, B, C, Product};
use super::staged::{SIDE, staged};
use super::tile::Output;

/// A kernel and its tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    DirectRow,
    DirectSmall,
    SharedRows,
    GemvRow,
    GemvRows,
    StagedSmall,
    StagedLarge,
    /// `dots` or `panels`, whichever suits the strides.
    Cpu,
}

impl Variant {
    pub fn choose(device: &DeviceInfo, product: &Product) -> Self {
        let (batch, m, n) = (product.batch.len, product.rows.len, product.columns.len);
        if device.kind == DeviceKind::Cpu {
            return Self::Cpu;
        }
        if device.kind == DeviceKind::Software {
            return match m {
                ..=2 => Self::DirectRow,
                25.. if Self::SharedRows.runs_on(device) => Self::SharedRows,
                _ => Self::DirectSmall,
            };
        }
        match m {
            1 => Self::GemvRow,
            2..=8 => Self::GemvRows,
            // Large tiles pay only when there are enough of them to fill a chip.
            _ if m.min(n) > 64 && batch * m.div_ceil(128) * n.div_ceil(128) >= 128 => {
                Self::StagedLarge
            }
            _ => Self::StagedSmall,
        }
    }

    pub fn runs_on(self, device: &DeviceInfo) -> bool {
        (self == Self::Cpu) == (device.kind == DeviceKind::Cpu)
            && (self != Self::SharedRows || device.subgroup_size == Some(8..=8))
    }

    /// Launches the instance with the widest reads that the strides and alignments allow. Each
    /// view is its operand's span.
    pub fn launch<T: Float>(
        self,
        product: &Product,
        a: View<f32>,
        b: View<T>,
        c: ViewMut<f32>,
    ) -> Result<(), Error> {
        if self == Self::Cpu {
            return cpu::launch(product, a, b, c);
        }
        let [left, right] = product.layouts();
        let output = product.output();
        let batches = product.batch.len;
        if let (Some(left), Ok(a)) = (left.along_lines(), a.cast()) {
            if let (Some(right), Ok(b)) = (right.along_lines(), b.cast()) {
                return self.instance::<T, 4, false>(batches, [left, right], output, a, b, c);
            }
            if let (4, Some(right), Ok(b)) = (size_of::<T>(), right.across_lines(), b.cast()) {
                return self.instance::<f32, 4, true>(batches, [left, right], output, a, b, c);
            }
        }
        self.instance::<T, 1, false>(batches, [left, right], output, a.cast()?, b.cast()?, c)
    }

    fn instance<T: Float, const W: usize, const ACROSS: bool>(
        self,
        batches: usize,
        layouts: [Layout; 2],
        output: Output,
        a: View<[f32; W]>,
        b: View<[T; W]>,
        c: ViewMut<f32>,
    ) -> Result<(), Error> {
        macro_rules! launch {
            ($kernel:ident<$($tile:tt),*>, $rows:expr, $columns:expr) => {{
                let tiles = [output.rows.div_ceil($rows), output.columns.div_ceil($columns), batches];
                let (device, grid) = (a.device(), Grid::groups(tiles));
                $kernel::launch::<T, W, ACROSS, $($tile),*>(device, grid, layouts, output, a, b, c)
            }};
        }
        match self {
            Self::DirectRow => launch!(direct<1, 1, 16, false>, 1, 64),
            Self::DirectSmall => launch!(direct<8, 1, 16, false>, 8, 64),
            Self::SharedRows => launch!(direct<32, 2, 8, true>, 32, 64),
            Self::GemvRow => launch!(gemv<1>, 1, 4 * QUADS),
            Self::GemvRows => launch!(gemv<4>, 4, 4 * QUADS),
            Self::StagedSmall => launch!(staged<4, 1>, 4 * SIDE, 4 * SIDE),
            Self::StagedLarge => launch!(staged<8, 2>, 8 * SIDE, 8 * SIDE),
            Self::Cpu => {
                Err(Error::unsupported("matmul", "the CPU's kernels have no such instance"))
            }
        }
    }
}

impl Product {
    /// Of A and of B.
    pub fn layouts(&self) -> [Layout; 2] {
        [self.layout(A, self.rows), self.layout(B, self.columns)]
    }

    pub fn output(&self) -> Output {
        Output {
            rows: self.rows.len,
            columns: self.columns.len,
            batch_stride: self.batch.strides[C],
            row_stride: self.rows.strides[C],
            column_stride: self.columns.strides[C],
        }
    }

    fn layout(&self, factor: usize, lines: Axis) -> Layout {
        Layout {
            lines: lines.len,
            depth: self.depth.len,
            batch_stride: self.batch.strides[factor],
            line_stride: lines.strides[factor],
            depth_stride: self.depth.strides[factor],
        }
    }
}

impl Layout {
    /// In elements of four values along a line, if the strides allow that.
    pub fn along_lines(self) -> Option<Self> {
        self.in_quads(self.depth_stride, [self.line_stride, self.depth])
    }

    /// In elements of four values from adjacent lines, if the strides allow that.
    fn across_lines(self) -> Option<Self> {
        self.in_quads(self.line_stride, [self.depth_stride, self.lines])
    }

    fn in_quads(self, inner_stride: usize, multiples: [usize; 2]) -> Option<Self> {
        let whole = multiples.iter().chain([&self.batch_stride]).all(|size| size % 4 == 0);
        (inner_stride == 1 && whole).then_some(Self {
            batch_stride: self.batch_stride / 4,
            line_stride: self.line_stride / 4,
            depth_stride: self.depth_stride / 4,
            ..self
        })
    }
}
