//! How the GEMV reads B on the CPU device and on software drivers: in long streams of whole vectors.

use kernel_runtime::device;

pub use on_device::{AlongK, AlongN, LANES, Packed};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::group::lanes_in;
    use crate::matmul::loops::factor::{Factor, FactorLayout};
    use crate::matmul::loops::gemv::{SWEEP, Team, Weights};
    use crate::quantized::block::{BLOCK, Blocks, PANEL, level, reach};
    use crate::tile::Spread;

    /// The size of a workgroup.
    pub const LANES: usize = 16;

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
        pub(crate) data: &'a [[T; 1]],
        pub(crate) layout: FactorLayout,
    }

    impl<T: Float> Weights<1, 1> for AlongN<'_, T> {
        type Team = Lane;
        const ROUND: usize = SWEEP;
        const SWEEPS: bool = true;

        fn add<const R: usize>(
            &self,
            mut sums: [[f32; 1]; R],
            a: impl Fn(usize, usize) -> [f32; 1],
            columns: Spread,
            [k, _]: [usize; 2],
        ) -> [[f32; 1]; R] {
            let b = Factor::<T, 1, false>::new(self.data, self.layout, group_id().z);
            #[unroll]
            for first in (0..Self::ROUND).step_by(4) {
                #[unroll]
                for (step, value) in b.run(columns.first, k + first).into_iter().enumerate() {
                    sums = from_fn(|i| [a(i, first + step)[0].mul_add(value, sums[i][0])]);
                }
            }
            sums
        }
    }

    /// A quantised B, from the block `first` on. A group is one of its panels.
    pub struct Packed<'a, const BITS: usize> {
        pub(crate) blocks: &'a [Blocks<BITS>],
        pub(crate) first: usize,
        pub(crate) row_blocks: usize,
        pub(crate) panels: usize,
    }

    impl<const BITS: usize> Weights<1, 1> for Packed<'_, BITS> {
        type Team = Lane;
        const ROUND: usize = BLOCK;

        fn add<const R: usize>(
            &self,
            sums: [[f32; 1]; R],
            a: impl Fn(usize, usize) -> [f32; 1],
            columns: Spread,
            [k, _]: [usize; 2],
        ) -> [[f32; 1]; R] {
            let panel = ((columns.first - local_index()) / PANEL).min(self.panels - 1);
            let own = &self.blocks[self.first + panel * self.row_blocks + k / BLOCK];
            let words: [u32; BITS] = from_fn(|word| own.words[word][local_index()]);
            // Four sums keep the multiply-adds from waiting for one another.
            let mut dots = [[0.0f32; 4]; R];
            #[unroll]
            for j in 0..BLOCK {
                let level = level::<BITS>(words, j);
                #[unroll]
                for (i, dots) in dots.iter_mut().enumerate() {
                    dots[j % 4] = a(i, j)[0].mul_add(level, dots[j % 4]);
                }
            }
            let (scale, dots) =
                (own.scales[local_index()].to_f32(), dots.map(|[a, b, c, d]| a + b + (c + d)));
            from_fn(|i| [(dots[i] * reach::<BITS>().recip()).mul_add(scale, sums[i][0])])
        }
    }
}
