//! The CPU's micro-kernel, for a B that is packed into *panels*, each a few vectors wide and K deep.
//!
//! A *bundle* of panels stays in a core's cache, while the rows of A pass by. Both are read in
//! elements of 16 steps of K, so that the innermost loop checks no bounds.

use kernel_runtime::device;

pub use on_device::{Columns, HalfPanels, PackedPanels, Panels, ROWS, SHORT_ROWS};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::matmul::loops::epilogue::{Epilogue, MainLoop, Output};
    use crate::matmul::loops::factor::FactorLayout;
    use crate::matmul::loops::pack::STEPS;

    /// The rows of a tile whose sums fill the registers.
    pub const ROWS: usize = 6;

    /// In WebAssembly, the engine keeps a register and each product needs one, so a sixth row would spill.
    pub const SHORT_ROWS: usize = 5;

    /// Where B's values come from.
    pub trait Columns<const LANES: usize, const V: usize> {
        /// What stands for a panel of this workgroup's matrix, which has so many panels of so many rounds.
        fn start(&self, panel: usize, sizes: [usize; 2]) -> usize;

        /// This lane's values at one step of K.
        fn get(&self, start: usize, round: usize, step: usize) -> [f32; V];
    }

    pub struct PackedPanels<'a, const LANES: usize, const V: usize> {
        pub(crate) panels: &'a [[[[f32; LANES]; V]; STEPS]],
    }

    impl<const LANES: usize, const V: usize> Columns<LANES, V> for PackedPanels<'_, LANES, V> {
        fn start(&self, panel: usize, [count, rounds]: [usize; 2]) -> usize {
            (group_id().z * count + panel) * rounds
        }

        fn get(&self, start: usize, round: usize, step: usize) -> [f32; V] {
            from_fn(|v| self.panels[start + round][step][v][local_id().x])
        }
    }

    /// Panels of 16 columns, each read as two of 8. A narrow B then has less padding to multiply.
    pub struct HalfPanels<'a> {
        pub(crate) panels: &'a [[[[[f32; 4]; 2]; 2]; STEPS]],
    }

    impl Columns<4, 2> for HalfPanels<'_> {
        fn start(&self, half: usize, [count, rounds]: [usize; 2]) -> usize {
            (group_id().z * count.div_ceil(2) + half / 2) * rounds * 2 + half % 2
        }

        fn get(&self, start: usize, round: usize, step: usize) -> [f32; 2] {
            from_fn(|v| self.panels[start / 2 + round][step][start % 2][v][local_id().x])
        }
    }

    /// A workgroup computes `R` rows by `V` vectors of columns. The grid
    /// has a bundle's panels along x, and for each bundle the rows along y.
    pub struct Panels<'a, B, const R: usize, const LANES: usize, const V: usize> {
        pub(crate) layout: FactorLayout,
        pub(crate) a: &'a [[f32; STEPS]],
        pub(crate) b: B,
        /// The panels of a matrix, and of a bundle.
        pub(crate) counts: [usize; 2],
    }

    impl<B: Columns<LANES, V>, const R: usize, const LANES: usize, const V: usize> MainLoop
        for Panels<'_, B, R, LANES, V>
    {
        const THREADS: usize = LANES;
        const IS_FOR_CPU: bool = true;

        fn run<F: Fn(f32, [f32; N]) -> f32, const N: usize>(
            self,
            epilogue: &Epilogue<F, N>,
            output: &mut Output,
        ) {
            let Self { layout, a, b, counts: [count, bundle] } = self;
            let (rounds, tiles) = (layout.depth.div_ceil(STEPS), layout.lines.div_ceil(R));
            let row = group_id().y % tiles * R;
            let panel = group_id().y / tiles * bundle + group_id().x;
            let first = b.start(panel, [count, rounds]);
            let starts: [usize; R] = from_fn(|i| {
                group_id().z * layout.batch_stride
                    + (row + i).min(layout.lines - 1) * layout.line_stride
            });

            let mut sums = [[0.0f32; V]; R];
            // The last bundle may have fewer panels.
            for round in 0..if panel < count { rounds } else { 0 } {
                // Not unrolled, which keeps the optimiser from loading for later steps and spilling the sums.
                for step in 0..STEPS.min(layout.depth - STEPS * round) {
                    let b = b.get(first, round, step);
                    sums = from_fn(|i| {
                        let a = a[starts[i] + round][step];
                        from_fn(|v| a.mul_add(b[v], sums[i][v]))
                    });
                }
            }
            epilogue.store_tile(sums, [row, panel * V * LANES], LANES, output);
        }
    }
}
