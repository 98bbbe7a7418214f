//! Reading the two factors of a product, whatever their strides and element types.
//!
//! Both are *lines* that run along K, the *depth*: the rows of A, and the columns of B.

use kernel_runtime::prelude::*;

pub use reader::{Factor, Layout};

#[device]
mod reader {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    /// The size of a factor, and its strides in buffer elements of `W` values.
    #[derive(Clone, Copy, Debug)]
    pub struct Layout {
        pub lines: usize,
        pub depth: usize,
        pub batch_stride: usize,
        pub line_stride: usize,
        pub depth_stride: usize,
    }

    /// One matrix of a batch, read `W` values at a time.
    ///
    /// With a `W` of 1 it may have any size and strides. With 4, the depth is a multiple of 4, and
    /// the values of an access lie along a line or, if `ACROSS`, in four adjacent lines.
    ///
    /// Reads past the last line repeat earlier lines, whose products are never stored.
    pub struct Factor<'a, T, const W: usize, const ACROSS: bool> {
        data: &'a [[T; W]],
        start: usize,
        layout: Layout,
    }

    impl<'a, T: Float, const W: usize, const ACROSS: bool> Factor<'a, T, W, ACROSS> {
        /// The matrix that this workgroup multiplies.
        pub fn new(data: &'a [[T; W]], layout: Layout) -> Self {
            Self { data, start: group_id().z * layout.batch_stride, layout }
        }

        /// Four steps of one line, from a `depth` that is a multiple of 4 and inside the matrix.
        pub fn run(&self, line: usize, depth: usize) -> [f32; 4] {
            match W {
                4 => self.quad(line, depth / 4),
                _ => from_fn(|step| self.step(line, depth, step)),
            }
        }

        /// With a `W` of 4, the steps of one line from `4 * index`.
        pub fn quad(&self, line: usize, index: usize) -> [f32; 4] {
            self.wide(self.line_start(line) + index)
        }

        /// One of the steps of [`Self::run`].
        pub fn step(&self, line: usize, depth: usize, step: usize) -> f32 {
            let start = self.line_start(line);
            if W == 4 {
                return self.data[start + depth / 4][step].to_f32();
            }
            let inside = (depth + step).min(self.layout.depth - 1);
            let value = self.data[start + inside * self.layout.depth_stride][0].to_f32();
            if depth + step < self.layout.depth { value } else { 0.0 }
        }

        /// Four steps of a quad of lines, from a `line` that is a multiple of 4.
        pub fn block(&self, line: usize, depth: usize) -> [Vec4<f32>; 4] {
            if ACROSS {
                let start = self.start + line.min(self.layout.lines - 1) / 4;
                from_fn(|step| self.wide(start + (depth + step) * self.layout.depth_stride).into())
            } else {
                let runs: [[f32; 4]; 4] = from_fn(|i| self.run(line + i, depth));
                from_fn(|step| runs.map(|run| run[step]).into())
            }
        }

        fn line_start(&self, line: usize) -> usize {
            self.start + line.min(self.layout.lines - 1) * self.layout.line_stride
        }

        fn wide(&self, index: usize) -> [f32; 4] {
            let values = self.data[index];
            from_fn(|i| values[i].to_f32())
        }
    }
}
