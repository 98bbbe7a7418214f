//! The schedule for the CPU device and for software drivers.

use kernel_runtime::device;

pub use on_device::Direct;

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    use crate::tile::load::{Block, Load};
    use crate::tile::schedule::{Schedule, add_outer};

    /// A schedule that loads operands directly from their buffers into registers, with one row of `X`
    /// invocations.
    ///
    /// It suits the CPU device and software drivers, where invocations run as SIMD lanes. On those, a barrier
    /// is slow, and so is any load whose address differs between lanes. Each invocation must hold a multiple of
    /// 4 columns.
    pub struct Direct<const X: usize>;

    impl<const LANES: usize> Schedule for Direct<LANES> {
        const Y: usize = 1;
        const X: usize = LANES;
        const ROW_RUN: usize = 4;
        const COLUMN_RUN: usize = 4;

        fn mma<const R: usize, const C: usize>(
            sums: &mut [[f32; C]; R],
            a: &impl Load,
            b: &impl Load,
            depth: usize,
        ) {
            for k in (0..depth.div_ceil(4)).map(|step| 4 * step) {
                let mut columns = [Vec4::ZERO; C];
                #[unroll]
                for j in (0..C).step_by(4) {
                    let block = b.block([Self::columns(0).at(j), k]);
                    [columns[j], columns[j + 1], columns[j + 2], columns[j + 3]] = block;
                }
                #[unroll]
                for first in (0..R).step_by(4) {
                    let block: Block = a.block([first, k]);
                    #[unroll]
                    for i in first..R.min(first + 4) {
                        sums[i] = add_outer(sums[i], block[i - first], columns);
                    }
                }
            }
        }
    }
}
