//! How the GEMV reads B on the CPU device and on software drivers: in long streams of whole vectors.

use kernel_runtime::device;

pub use on_device::{AlongK, AlongN, LANES, Packed, Subgroup};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::group::lanes_in;
    use crate::matmul::loops::factor::FactorLayout;
    use crate::matmul::loops::gemv::{SWEEP, Team, Weights};
    use crate::quantized::block::{BLOCK, Blocks, PANEL, position};
    use crate::tile::Spread;

    /// The size of a workgroup.
    pub const LANES: usize = 16;

    /// How many values ahead each stream of floats is asked for.
    const AHEAD: usize = 384;

    /// Each invocation is a team of its own.
    pub struct Lane;

    impl Team for Lane {
        const THREADS: usize = LANES;
        const STAGED: usize = 4096;

        fn columns<const C: usize>(group: usize, groups: usize, _: usize) -> Spread {
            Spread::every((group_id().y * groups + group) * LANES + local_index(), 1)
        }

        fn sum<const R: usize, const C: usize>(own: [[f32; C]; R]) -> ([[f32; C]; R], bool) {
            (own, true)
        }
    }

    /// The same, where a subgroup's groups are neighbours. It then reads each line of memory only once.
    pub struct Stripe;

    impl Team for Stripe {
        const THREADS: usize = LANES;
        const STAGED: usize = 4096;

        fn columns<const C: usize>(group: usize, groups: usize, _: usize) -> Spread {
            let vector = (group_id().y * subgroup::count() + subgroup::id()) * groups + group;
            Spread::every(vector * lanes_in(LANES) + subgroup::lane(), 1)
        }

        fn sum<const R: usize, const C: usize>(own: [[f32; C]; R]) -> ([[f32; C]; R], bool) {
            (own, true)
        }
    }

    /// Each subgroup is a team.
    pub struct Subgroup;

    impl Team for Subgroup {
        const THREADS: usize = LANES;
        const STAGED: usize = 4096;

        // Far apart, the columns are long streams of memory, which a prefetcher can follow.
        fn columns<const C: usize>(group: usize, groups: usize, len: usize) -> Spread {
            let first = (group_id().y * subgroup::count() + subgroup::id()) * groups + group;
            Spread::every(if first < len.div_ceil(C) { first } else { len }, len.div_ceil(C))
        }

        fn sum<const R: usize, const C: usize>(own: [[f32; C]; R]) -> ([[f32; C]; R], bool) {
            (own.map(|row| row.map(subgroup::sum)), subgroup::lane() == 0)
        }
    }

    /// A B that is K-major. With a `W` of 64, a round takes one bounds check for each column.
    pub struct AlongK<'a, T, const W: usize> {
        pub(crate) data: &'a [[T; W]],
        pub(crate) layout: FactorLayout,
    }

    impl<T: Float, const W: usize> Weights<4, 1> for AlongK<'_, T, W> {
        type Team = Subgroup;
        const ROUND: usize = if W > 1 { W } else { 1024 };

        fn add<const R: usize>(
            &self,
            mut sums: [[f32; 4]; R],
            a: impl Fn(usize, usize) -> [f32; 1],
            columns: Spread,
            [k, depth]: [usize; 2],
        ) -> [[f32; 4]; R] {
            let FactorLayout { lines, batch_stride, line_stride, .. } = self.layout;
            let start = group_id().z * batch_stride + k / W;
            let starts: [usize; 4] =
                from_fn(|j| start + columns.at(j).min(lines - 1) * line_stride);
            if W > 1 {
                #[unroll]
                for n in 0..4 * (W / 16) {
                    let later = (starts[n % 4] + AHEAD / W).min(self.data.len() - 1);
                    native::prefetch(&self.data[later], n / 4 * 16);
                }
            }
            let mut add = |at: usize| {
                let read = |start: usize| {
                    if W > 1 { self.data[start][at] } else { self.data[start + at][0] }
                };
                let b = starts.map(|start| read(start).to_f32());
                sums = from_fn(|i| from_fn(|j| a(i, at)[0].mul_add(b[j], sums[i][j])));
            };
            // The steps that all lanes take need no masks.
            let (lanes, len) =
                (lanes_in(LANES), if W > 1 { W } else { Self::ROUND.min(depth - k) });
            for step in 0..len / lanes {
                add(step * lanes + subgroup::lane());
            }
            if W == 1 && subgroup::lane() < len % lanes {
                add(len / lanes * lanes + subgroup::lane());
            }
            sums
        }
    }

    /// A B whose columns are neighbours. The sums stay in the first-level cache.
    pub struct AlongN<'a, T> {
        pub(crate) data: &'a [T],
        pub(crate) layout: FactorLayout,
        /// Those of a subgroup.
        pub(crate) groups: usize,
    }

    impl<T: Float> Weights<1, 1> for AlongN<'_, T> {
        type Team = Stripe;
        const ROUND: usize = SWEEP;
        const SWEEPS: bool = true;

        fn add<const R: usize>(
            &self,
            mut sums: [[f32; 1]; R],
            a: impl Fn(usize, usize) -> [f32; 1],
            columns: Spread,
            [k, depth]: [usize; 2],
        ) -> [[f32; 1]; R] {
            let FactorLayout { lines, batch_stride, depth_stride, .. } = self.layout;
            let first =
                group_id().z * batch_stride + k * depth_stride + columns.first.min(lines - 1);
            // A processor's own prefetcher would have to find each short stripe anew.
            let (stripe, column) =
                (self.groups * lanes_in(LANES), columns.first - subgroup::lane());
            let ahead = AHEAD.min(stripe);
            let wraps =
                column + ahead >= (group_id().y * subgroup::count() + subgroup::id() + 1) * stripe;
            let later = group_id().z * batch_stride
                + (k + if wraps { SWEEP } else { 0 }) * depth_stride
                + (column + ahead - if wraps { stripe } else { 0 });
            let mut add = |step: usize| {
                native::prefetch(self.data, later + step * depth_stride);
                let value = self.data[first + step * depth_stride].to_f32();
                sums = from_fn(|i| [a(i, step)[0].mul_add(value, sums[i][0])]);
            };
            if k + SWEEP <= depth {
                #[unroll]
                for step in 0..SWEEP {
                    add(step);
                }
            } else {
                #[unroll]
                for step in 0..SWEEP - 1 {
                    if k + step < depth {
                        add(step);
                    }
                }
            }
            sums
        }
    }

    /// A quantised B. A group is one of its panels.
    pub struct Packed<'a> {
        pub(crate) blocks: Blocks<'a>,
    }

    impl Weights<1, 1> for Packed<'_> {
        type Team = Lane;
        const ROUND: usize = BLOCK;

        fn add<const R: usize>(
            &self,
            sums: [[f32; 1]; R],
            a: impl Fn(usize, usize) -> [f32; 1],
            columns: Spread,
            [k, _]: [usize; 2],
        ) -> [[f32; 1]; R] {
            let (b, bits) = (self.blocks, self.blocks.format.bits());
            let start = b.start((columns.first - local_index()) / PANEL, k / BLOCK);
            // Each half of the block has two sums, which keeps the multiply-adds from waiting for one another.
            let mut dots = [[0.0f32; 4]; R];
            let mut add = |j: usize, level: i32| {
                #[unroll]
                for (i, dots) in dots.iter_mut().enumerate() {
                    dots[j / 16 * 2 + j % 2] =
                        a(i, j)[0].mul_add(level as f32, dots[j / 16 * 2 + j % 2]);
                }
            };
            if bits == 4 {
                #[unroll]
                for j in 0..BLOCK {
                    add(j, (b.word(start, j / 8) << (28 - position(4, j))) as i32 >> 28);
                }
            } else {
                #[unroll]
                for first in (0..BLOCK).step_by(4) {
                    #[unroll]
                    for (n, byte) in
                        packed::unpack_i8x4(b.bytes(bits, start, first)).into_iter().enumerate()
                    {
                        add(first + n, byte.into());
                    }
                }
            }
            let (scales, unit) = (b.scales(start), if bits == 4 { 1.0 / 8.0 } else { 1.0 / 128.0 });
            from_fn(|i| {
                let [w, x, y, z] = dots[i];
                let mut sum = ((w + x) * unit).mul_add(scales.at(0), sums[i][0]);
                if b.format.is_affine() {
                    sum += (scales.at(0) + scales.second)
                        * (0..BLOCK).fold(0.0, |total, j| total + a(i, j)[0]);
                }
                [((y + z) * unit).mul_add(scales.at(BLOCK / 2), sum)]
            })
        }
    }
}
