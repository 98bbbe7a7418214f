//! The CPU's main loop for matrices so small that packing them would cost more than their product.

use kernel_runtime::device;

pub use on_device::{ROWS, Small};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::format::Values;
    use crate::matmul::loops::epilogue::{Epilogue, MainLoop, Output};
    use crate::matmul::loops::gemv_cpu::LANES;

    pub const ROWS: usize = 4;

    /// A workgroup computes four rows by one vector of columns, and reads both operands where they lie.
    pub struct Small<'a> {
        pub(crate) a: Values<'a>,
        pub(crate) b: Values<'a>,
        pub(crate) depth: usize,
    }

    impl MainLoop for Small<'_> {
        const THREADS: usize = LANES;
        const IS_FOR_CPU: bool = true;

        fn run<F: Fn(f32, [f32; N]) -> f32, const N: usize>(
            self,
            epilogue: &Epilogue<F, N>,
            output: &mut Output,
        ) {
            let (batch, row, column) = (group_id().z, group_id().y * ROWS, global_id().x);
            if column < output.shape[1] {
                let starts: [usize; ROWS] =
                    from_fn(|i| self.a.offset([batch, (row + i).min(output.shape[0] - 1), 0]));
                let mut sums = [[0.0f32]; ROWS];
                for k in 0..self.depth {
                    let b = self.b.get([batch, column, k]);
                    sums = from_fn(|i| {
                        [self.a.at(starts[i] + k * self.a.strides[2]).mul_add(b, sums[i][0])]
                    });
                }
                epilogue.store_tile(sums, [row, group_id().x * LANES], LANES, output);
            }
        }
    }
}
