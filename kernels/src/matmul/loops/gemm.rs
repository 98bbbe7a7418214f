//! The GEMM: a workgroup computes one tile of the output, on any schedule.

use kernel_runtime::device;

pub use on_device::{Batch, Gemm};

#[device]
mod on_device {
    use std::marker::PhantomData;

    use kernel_runtime::prelude::*;

    use crate::matmul::loops::epilogue::{Epilogue, MainLoop, Output};
    use crate::matmul::loops::factor::split_depth;
    use crate::tile::{Load, Matrix, Schedule, Tile};

    /// Matrices that can be B.
    pub trait Batch: Load {
        /// The first `depth` columns of one. With a `split_len`, they are ranges of K that are so long.
        fn part(self, index: usize, split_len: usize, depth: usize) -> Self;
    }

    impl Batch for Matrix<'_> {
        fn part(self, index: usize, _: usize, depth: usize) -> Self {
            self.select(index).with_columns(depth)
        }
    }

    /// `a` is `[M, K]` and `b` is `[N, K]`.
    ///
    /// The grid has a band of the tiles' rows along x, and for each band the columns along y. So the
    /// workgroups that run together share their operands in the L2 cache.
    pub struct Gemm<'a, B, S, const R: usize, const C: usize> {
        pub(crate) a: Matrix<'a>,
        pub(crate) b: B,
        pub(crate) split_len: usize,
        pub(crate) band: usize,
        pub(crate) schedule: PhantomData<S>,
    }

    impl<B: Batch, S: Schedule, const R: usize, const C: usize> MainLoop for Gemm<'_, B, S, R, C> {
        const THREADS: usize = S::THREADS;
        const IS_FOR_CPU: bool = false;

        fn run<F: Fn(f32, [f32; N]) -> f32, const N: usize>(
            self,
            epilogue: &Epilogue<F, N>,
            output: &mut Output,
        ) {
            let across = output.shape[1].div_ceil(C * S::X);
            let row = (group_id().y / across * self.band + group_id().x) * (R * S::Y);
            let column = group_id().y % across * (C * S::X);
            if row >= output.shape[0] {
                return;
            }
            let depth = split_depth(self.a.shape[1], self.split_len, group_id().z);
            let a = self.a.select(group_id().z).with_columns(depth);
            let b = self.b.part(group_id().z, self.split_len, depth);

            let mut tile = Tile::<S, R, C>::zeros([row, column]);
            tile.mma(&a, &b.transposed());
            epilogue.store(tile.values, [S::rows(row), S::columns(column)], output);
        }
    }
}
