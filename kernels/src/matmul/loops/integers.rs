//! The CPU's matmul of a quantised weight and rows that are rounded to 8 bits, in integer dot products.
//!
//! The instructions take the weight's integers as unsigned, so those are counted from the least. What
//! that adds to a dot product depends on the row alone, and its sum starts that much lower.

use kernel_runtime::prelude::*;

use super::gemv::rms_scales;
use super::gemv_cpu::{LANES, Subgroup};
use crate::format::{Format, Values};
use crate::group::lanes_in;
use crate::quantized::block::BLOCK;
pub use on_device::{Integers, Rounded};

/// The weight of an RMS norm, with its stride.
#[device]
#[derive(Clone, Copy)]
pub struct Norm<'a> {
    pub weight: Values<'a>,
    pub step: usize,
    pub eps: f32,
}

/// A workgroup rounds one row of `shape`, for a weight of this `format`. The rows go in tiles of `tile`.
#[kernel(workgroup_size = LANES)]
pub fn round_rows(
    a: Values,
    shape: [usize; 2],
    norm: Option<Norm>,
    format: Format,
    tile: usize,
    y: &mut [Rounded<[i8; BLOCK]>],
) {
    let ([rows, depth], lanes, lane) = (shape, lanes_in(LANES), subgroup::lane());
    let (row, blocks) = (group_id().z * group_count().x + group_id().x, depth.div_ceil(BLOCK));
    let read = |k: usize| a.get([group_id().z, group_id().x.min(rows - 1), k]);
    let scales =
        norm.map_or([1.0; 2], |norm| rms_scales::<Subgroup, 1>(depth, norm.eps, |k| [read(k)]));
    let reach = if format.bits() == 4 { 8 } else { 128 };
    for round in 0..blocks.div_ceil(subgroup::count()) {
        let block = round * subgroup::count() + subgroup::id();
        // The smallest subgroup has four lanes. As integers, magnitudes have the same order, and NaN is the greatest.
        let (mut values, mut most) = ([0.0f32; BLOCK / 4], 1e-30f32.to_bits());
        for step in 0..BLOCK / lanes {
            let k = block * BLOCK + step * lanes + lane;
            let inside = k.min(depth - 1);
            let value = norm.map_or(read(inside), |norm| {
                read(inside) * scales[0] * scales[1] * norm.weight.at(inside * norm.step)
            });
            values[step] = if k < depth { value } else { 0.0 };
            most = most.max(values[step].abs().to_bits());
        }
        let (most, index) =
            (subgroup::max(most), (row / tile * blocks + block) * tile + row % tile);
        let (factor, mut both) = (127.0 / f32::from_bits(most), 0);
        for step in 0..BLOCK / lanes {
            let level = ((values[step] * factor + 12_582_912.0).to_bits() << 24) as i32 >> 24;
            if block < blocks {
                y[index].levels[step * lanes + lane] = level as i8;
            }
            // One word carries the sums of both halves.
            both += if step * lanes < BLOCK / 2 { level } else { level * 65_536 };
        }
        let both = subgroup::sum(both);
        let first = i32::from(both as i16);
        let (second, peak) = (
            (both - first) >> 16,
            if most < 0x7e80_0000 { f32::from_bits(most) } else { f32::NAN },
        );
        if block < blocks && lane == 0 {
            let zero = if format.is_affine() { 0 } else { -reach };
            let sums =
                if format == Format::Halved6 { [first, second] } else { [first + second, 0] };
            y[index].starts = sums.map(|sum| sum * zero);
            y[index].step = peak / (127 * reach) as f32;
            y[index].total = peak / 127.0 * (first + second) as f32;
        }
    }
}

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::matmul::loops::epilogue::{Epilogue, MainLoop, Output};
    use crate::quantized::block::{BLOCK, Blocks, PANEL};

    /// How many words ahead a lone row asks for the weight. A processor's own prefetcher stops at each page.
    const AHEAD: usize = 512;

    /// One block of a row.
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Rounded<L> {
        pub levels: L,
        /// Where the dot products start: the block's, or each half's.
        pub starts: [i32; 2],
        /// What 1 stands for in them, if the weight's scale is 1.
        pub step: f32,
        /// The sum of the rounded values.
        pub total: f32,
    }

    /// A workgroup computes `R` rows by `V` panels. The grid has the rows along x.
    pub struct Integers<'a, const R: usize, const V: usize> {
        pub(crate) a: &'a [[Rounded<[u32; 8]>; R]],
        pub(crate) b: Blocks<'a>,
        pub(crate) blocks: usize,
    }

    impl<const R: usize, const V: usize> MainLoop for Integers<'_, R, V> {
        const THREADS: usize = PANEL;
        const IS_FOR_CPU: bool = true;

        fn run<F: Fn(f32, [f32; N]) -> f32, const N: usize>(
            self,
            epilogue: &Epilogue<F, N>,
            output: &mut Output,
        ) {
            let sums = match self.b.format.bits() {
                4 => self.sums::<4>(),
                5 => self.sums::<5>(),
                6 => self.sums::<6>(),
                _ => self.sums::<8>(),
            };
            epilogue.store_tile(sums, [group_id().x * R, group_id().y * V * PANEL], PANEL, output);
        }
    }

    impl<const R: usize, const V: usize> Integers<'_, R, V> {
        fn sums<const BITS: usize>(&self) -> [[f32; V]; R] {
            let (b, first) =
                (self.b, (group_id().z * group_count().x + group_id().x) * self.blocks);
            let panels: [usize; V] = from_fn(|v| b.start(group_id().y * V + v, 0));
            let (mut sums, len) = ([[0.0f32; V]; R], if BITS == 6 { BLOCK / 2 } else { BLOCK });
            for block in 0..self.blocks {
                let (a, starts) = (
                    &self.a[first + block],
                    panels.map(|start| start + block * b.format.block_len()),
                );
                if R == 1 {
                    #[unroll]
                    for line in 0..=BITS {
                        native::prefetch(b.words, starts[0] + AHEAD + 16 * line);
                    }
                }
                let scales = starts.map(|start| b.scales(start));
                #[unroll]
                for part in 0..BLOCK / len {
                    let mut dots: [[i32; V]; R] = from_fn(|i| [a[i].starts[part]; V]);
                    #[unroll]
                    for k in (part * len..(part + 1) * len).step_by(if BITS == 4 { 8 } else { 4 }) {
                        let words = starts.map(|start| match BITS {
                            4 => b.word(start, k / 8) ^ 0x8888_8888,
                            _ => b.bytes(BITS, start, k) ^ 0x8080_8080,
                        });
                        dots = from_fn(|i| {
                            let levels = |n: usize| a[i].levels[k / 4 + n];
                            from_fn(|v| match BITS {
                                4 => packed::dot_add_u4i8x8(
                                    words[v],
                                    levels(0),
                                    levels(1),
                                    dots[i][v],
                                ),
                                _ => packed::dot_add_u8i8x4(words[v], levels(0), dots[i][v]),
                            })
                        });
                    }
                    let scales = scales.map(|scales| scales.at(part * len));
                    sums = from_fn(|i| {
                        from_fn(|v| (dots[i][v] as f32 * a[i].step).mul_add(scales[v], sums[i][v]))
                    });
                }
                if BITS < 6 && b.format.is_affine() {
                    sums =
                        from_fn(|i| from_fn(|v| a[i].total.mul_add(scales[v].second, sums[i][v])));
                }
            }
            sums
        }
    }
}
