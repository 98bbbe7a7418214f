//! The schedule for any GPU.

use kernel_runtime::device;

pub use on_device::Registers;

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::tile::load::{Block, Load};
    use crate::tile::schedule::{Schedule, add_outer};
    use crate::tile::staging::{Stage, staged_loop};

    /// A schedule for any GPU, which stages `STEP` values of K at a time in shared memory and multiplies in
    /// registers. It computes in `f32`, and needs no optional feature.
    ///
    /// `Y` and `X` must be multiples of 4, and `STEP` a multiple of 16. It uses `4 * STEP` bytes of shared
    /// memory for each row and each column of the tile.
    pub struct Registers<const Y: usize, const X: usize, const STEP: usize>;

    /// Four values of K, of each row of both operands.
    struct Quad<const R: usize, const Y: usize, const C: usize, const X: usize> {
        a: [[Vec4<f32>; Y]; R],
        b: [[Vec4<f32>; X]; C],
    }

    impl<const DOWN: usize, const ACROSS: usize, const STEP: usize> Schedule
        for Registers<DOWN, ACROSS, STEP>
    {
        const Y: usize = DOWN;
        const X: usize = ACROSS;

        fn mma<const R: usize, const C: usize>(
            sums: &mut [[f32; C]; R],
            a: &impl Load,
            b: &impl Load,
            depth: usize,
        ) {
            const {
                assert!(
                    (DOWN | ACROSS) & 3 == 0,
                    "`Registers` needs `Y` and `X` to be multiples of 4"
                );
                assert!(
                    STEP > 0 && STEP & 15 == 0,
                    "`Registers` needs `STEP` to be a positive multiple of 16"
                );
            };
            let stage = Stage { rows: [R * DOWN, C * ACROSS], step: STEP, run: 4 };
            let put = |memory: &mut [Quad<R, DOWN, C, ACROSS>],
                       [operand, _]: [usize; 2],
                       at: [usize; 2],
                       block: Block| {
                let quad = at[1] / 4;
                #[unroll]
                for (i, values) in block.into_iter().enumerate() {
                    // The swizzle keeps a block's stores in different banks.
                    let (line, own) = (at[0], i ^ (quad % 4));
                    if operand == 0 {
                        memory[quad].a[line / DOWN][line % DOWN + own] = values;
                    } else {
                        memory[quad].b[line / ACROSS][line % ACROSS + own] = values;
                    }
                }
            };
            workgroup::with_shared(STEP / 4, |memory: &mut [Quad<R, DOWN, C, ACROSS>]| {
                staged_loop::<Self, _>(stage, memory, (a, b, depth), put, |memory| {
                    for (quad, Quad { a, b }) in memory.iter().enumerate() {
                        let [row, column] =
                            [Self::rows(0), Self::columns(0)].map(|own| own.first ^ (quad % 4));
                        let columns = from_fn(|j| b[j][column % ACROSS]);
                        *sums = from_fn(|i| add_outer(sums[i], a[i][row % DOWN], columns));
                    }
                });
            });
        }
    }
}
