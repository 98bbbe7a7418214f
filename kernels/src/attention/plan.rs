//! Choosing a kernel for the device, and how far to split the keys.

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use super::by_blocks::{self, attend_by_blocks};
use super::by_rows::{LANES, attend_by_rows};
use super::by_tiles::attend_by_tiles;
use super::problem::Problem;

/// Up to this many rows for each key head count as decoding.
const FEW_ROWS: usize = 8;
/// A shorter split costs more to merge than it gains.
const SHORTEST_SPLIT: usize = 128;

#[derive(Clone, Copy, Debug)]
pub enum Variant {
    GpuPrefill,
    GpuDecode,
    SoftwarePrefill,
    SoftwareDecode,
    Cpu,
}

impl Variant {
    pub fn choose(device: &Device, rows: usize) -> Self {
        match (device.info().kind, rows <= FEW_ROWS) {
            (DeviceKind::Cpu, _) => Self::Cpu,
            (DeviceKind::Software, true) => Self::SoftwareDecode,
            (DeviceKind::Software, false) => Self::SoftwarePrefill,
            (_, true) => Self::GpuDecode,
            (_, false) => Self::GpuPrefill,
        }
    }

    /// The keys in each split: few enough that the workgroups fill the device.
    pub fn split_len(self, key_heads: usize, rows: usize, keys: usize) -> usize {
        // Some software drivers end an invocation's loops after 65,535 rounds in all.
        let (tile_rows, wanted_groups, longest) = match self {
            Self::GpuPrefill => (64, 256, usize::MAX),
            Self::GpuDecode => (4, 1024, usize::MAX),
            Self::SoftwarePrefill => (16, 16, 32_768),
            Self::SoftwareDecode => (4, 16, 8192),
            Self::Cpu => (by_blocks::LANES, 16, usize::MAX),
        };
        let splits = (wanted_groups / (key_heads * rows.div_ceil(tile_rows))).max(1);
        keys.div_ceil(splits).next_multiple_of(SHORTEST_SPLIT).min(longest)
    }

    /// Launches the smallest instance that holds a head, for `key_heads` in all batches.
    pub fn launch(
        self,
        problem: Problem,
        key_heads: usize,
        [q, k, v]: [View<Vec4<f32>>; 3],
        totals: &mut Buffer<[f32; 2]>,
        y: ViewMut<Vec4<f32>>,
    ) -> Result<(), Error> {
        let (device, splits) = (q.device(), problem.keys.div_ceil(problem.split_len));
        let grid =
            |tile_rows| Grid::groups([problem.rows().div_ceil(tile_rows), key_heads, splits]);
        macro_rules! by_tiles {
            ($x:literal, $y:literal, $rows:literal, $keys:literal, $quads:literal) => {
                attend_by_tiles::launch::<$x, $y, $rows, $keys, $quads>(
                    device,
                    grid($y * $rows),
                    problem,
                    q,
                    k,
                    v,
                    totals,
                    y,
                )
            };
        }
        macro_rules! by_rows {
            ($rows:literal, $quads:literal) => {
                attend_by_rows::launch::<$rows, $quads>(
                    device,
                    grid(LANES * $rows),
                    problem,
                    q,
                    k,
                    v,
                    totals,
                    y,
                )
            };
        }
        match (self, problem.quads) {
            (Self::GpuPrefill, ..=16) => by_tiles!(8, 16, 4, 4, 2),
            (Self::GpuPrefill, ..=32) => by_tiles!(8, 16, 4, 4, 4),
            (Self::GpuPrefill, _) => by_tiles!(16, 8, 4, 2, 4),
            (Self::GpuDecode, _) => by_tiles!(16, 4, 1, 2, 4),
            (Self::SoftwarePrefill, ..=16) => by_rows!(2, 16),
            (Self::SoftwarePrefill, ..=32) => by_rows!(1, 32),
            (Self::SoftwarePrefill, _) => by_rows!(1, 64),
            (Self::SoftwareDecode, ..=16) => by_tiles!(8, 1, 4, 4, 2),
            (Self::SoftwareDecode, _) => by_tiles!(8, 1, 4, 4, 8),
            (Self::Cpu, _) => attend_by_blocks::launch(
                device,
                grid(by_blocks::LANES),
                problem,
                q,
                k,
                v,
                totals,
                y,
            ),
        }
    }
}
