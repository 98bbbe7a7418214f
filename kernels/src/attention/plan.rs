//! Choosing a kernel for the device, and how far to split the keys.

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use super::by_blocks::{self, attend_by_blocks};
use super::by_keys::{self, attend_by_keys};
use super::by_rows::{LANES, attend_by_rows};
use super::by_tiles::attend_by_tiles;
use super::inputs::Inputs;
use super::merge::merge_splits;
use super::problem::Problem;
use crate::Real;
use crate::forced::{Choice, forced, launch_tuned};
use crate::group::subgroups_in;

/// Up to this many rows for each key head count as decoding.
const FEW_ROWS: usize = 8;
/// A shorter split costs more to merge than it gains.
const SHORTEST_SPLIT: usize = 128;

/// A kernel and its tile. A test forces a pair of it and the keys in each split.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Variant {
    GpuPrefill,
    GpuDecode,
    SoftwarePrefill,
    SoftwareDecode,
    CpuPrefill,
    CpuDecode,
}

impl Choice for (Variant, usize) {}

impl Variant {
    /// The usual variant, and one that tuning may find faster.
    pub(super) fn choose(device: &Device, problem: &Problem) -> (Self, Option<Self>) {
        let (rows, is_divisible) =
            (problem.rows(), (4 * problem.quads).is_multiple_of(by_keys::GROUP));
        let ([prefill, decode], few_rows) = match (forced::<(Self, usize)>(), device.info().kind) {
            (Some((Self::CpuDecode, _)), _) | (None, DeviceKind::Cpu) if !is_divisible => {
                return (Self::CpuPrefill, None);
            }
            (Some((variant, _)), _) => return (variant, None),
            (_, DeviceKind::Cpu) => ([Self::CpuPrefill, Self::CpuDecode], FEW_ROWS / 2),
            (_, DeviceKind::Software) => ([Self::SoftwarePrefill, Self::SoftwareDecode], FEW_ROWS),
            _ => ([Self::GpuPrefill, Self::GpuDecode], FEW_ROWS),
        };
        match rows {
            _ if rows <= few_rows => (decode, Some(prefill)),
            _ => (prefill, (rows <= 32 * few_rows).then_some(decode)),
        }
    }

    /// The keys in each split: few enough that the workgroups fill the device.
    fn split_len(self, key_heads: usize, rows: usize, keys: usize) -> usize {
        if let Some((_, len)) = forced::<(Self, usize)>() {
            return len.min(keys);
        }
        // Some software drivers end an invocation's loops after 65,535 rounds in all.
        let (tile_rows, wanted_groups, longest) = match self {
            Self::GpuPrefill => (64, 256, usize::MAX),
            Self::GpuDecode => (4, 1024, usize::MAX),
            Self::SoftwarePrefill => (16, 16, 32_768),
            Self::SoftwareDecode => (4, 16, 8192),
            Self::CpuPrefill => (by_blocks::ROWS * by_blocks::LANES, 16, usize::MAX),
            Self::CpuDecode => (1, 16, usize::MAX),
        };
        let splits = (wanted_groups / (key_heads * rows.div_ceil(tile_rows))).max(1);
        keys.div_ceil(splits).next_multiple_of(SHORTEST_SPLIT).min(longest)
    }

    /// Launches the smallest instance that holds a head.
    fn launch<K: Real>(
        self,
        (problem, splits): (Problem, usize),
        inputs: &Inputs<K>,
        totals: ViewMut<[f32; 2]>,
        y: ViewMut<Vec4<f32>>,
    ) -> Result<(), Error> {
        let (device, q, mask) = (y.device(), inputs.q.storage(), inputs.mask.storage());
        let (k, v) = (inputs.k.storage(), inputs.v.storage());
        macro_rules! launch {
            ($kernel:ident $(<$($generic:literal),*>)?, $tile_rows:expr) => {{
                let grid = Grid::groups([problem.rows().div_ceil($tile_rows), inputs.key_heads, splits]);
                $kernel::launch::<K, $($($generic),*)?>(
                    device, grid, problem, q.cast()?, k.cast()?, v.cast()?, mask, totals, y.cast()?
                )
            }};
        }
        match (self, problem.quads) {
            (Self::GpuPrefill, ..=16) => launch!(attend_by_tiles<8, 16, 4, 4, 2, 528>, 64),
            (Self::GpuPrefill, ..=32) => launch!(attend_by_tiles<8, 16, 4, 4, 4, 528>, 64),
            (Self::GpuPrefill, _) => launch!(attend_by_tiles<16, 8, 4, 2, 4, 528>, 32),
            (Self::GpuDecode, _) => launch!(attend_by_tiles<16, 4, 1, 2, 4, 304>, 4),
            (Self::SoftwarePrefill, ..=16) => launch!(attend_by_rows<2, 16>, 2 * LANES),
            (Self::SoftwarePrefill, ..=32) => launch!(attend_by_rows<1, 32>, LANES),
            (Self::SoftwarePrefill, _) => launch!(attend_by_rows<1, 64>, LANES),
            (Self::SoftwareDecode, ..=16) => launch!(attend_by_tiles<8, 1, 4, 4, 2, 32>, 4),
            (Self::SoftwareDecode, _) => launch!(attend_by_tiles<8, 1, 4, 4, 8, 32>, 4),
            (Self::CpuPrefill, _) => launch!(attend_by_blocks, by_blocks::ROWS * by_blocks::LANES),
            (Self::CpuDecode, _) => launch!(attend_by_keys, subgroups_in(by_keys::GROUP, device)),
        }
    }
}

/// Writes the results and, unless `totals` is absent, each row's greatest score and total weight.
pub fn attend<K: Real>(
    inputs: &Inputs<K>,
    mut totals: ViewMut<[f32; 2]>,
    mut y: ViewMut<Vec4<f32>>,
) -> Result<(), Error> {
    let (device, problem) = (y.device(), &inputs.problem);
    let keys = problem.keys - problem.first_seen();
    let sizes = [inputs.key_heads, problem.rows(), keys, problem.quads, size_of::<K>()];
    launch_tuned(device, ("attention", &sizes), Variant::choose(device, problem), &mut |variant| {
        attend_with(variant, inputs, totals.reborrow(), y.reborrow())
    })
}

fn attend_with<K: Real>(
    variant: Variant,
    inputs: &Inputs<K>,
    totals: ViewMut<[f32; 2]>,
    y: ViewMut<Vec4<f32>>,
) -> Result<(), Error> {
    let (device, mut problem) = (y.device(), inputs.problem);
    let keys = problem.keys - problem.first_seen();
    problem.split_len = variant.split_len(inputs.key_heads, problem.rows(), keys);
    let splits = keys.div_ceil(problem.split_len);
    if splits == 1 {
        return variant.launch((problem, 1), inputs, totals, y);
    }
    let mut parts = device.empty(splits * y.len())?;
    let mut part_totals = device.empty(parts.len() / problem.quads)?;
    variant.launch((problem, splits), inputs, part_totals.view_mut(), parts.view_mut())?;
    let grid = Grid::threads(y.len());
    merge_splits::launch(device, grid, splits, problem.quads, &part_totals, &parts, totals, y)
}
