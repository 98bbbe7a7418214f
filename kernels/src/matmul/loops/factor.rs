//! Reading an operand whose element type is a generic parameter, as native code needs it to be.

use kernel_runtime::prelude::*;

use crate::Tensor;
pub use reader::{Factor, FactorLayout, split_depth};

/// Adds `D` steps of K to a tile of `R` rows by `Q` vectors of four columns, which stays in registers.
///
/// `a(i)` gives those steps of row `i`, and `b[q]` those of vector `q`.
#[device]
pub fn accumulate<const R: usize, const Q: usize, const D: usize>(
    tile: &mut [[Vec4<f32>; Q]; R],
    a: impl Fn(usize) -> [f32; D],
    b: [[Vec4<f32>; D]; Q],
) {
    #[unroll]
    for (i, sums) in tile.iter_mut().enumerate() {
        #[unroll]
        for (step, a) in a(i).map(Vec4::splat).into_iter().enumerate() {
            *sums = std::array::from_fn(|q| a.mul_add(b[q][step], sums[q]));
        }
    }
}

#[device]
mod reader {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    /// The size and the strides of a [`Factor`], to pass to a kernel.
    ///
    /// A factor is made of *lines* that run along K, the *depth*: the rows of the left factor, or
    /// the columns of the right one.
    #[derive(Clone, Copy, Debug)]
    pub struct FactorLayout {
        pub(crate) lines: usize,
        pub(crate) depth: usize,
        /// If it is not 0, the matrices are consecutive ranges of K of this length.
        pub(crate) split_len: usize,
        // In buffer elements, of `W` values each.
        pub(crate) batch_stride: usize,
        pub(crate) line_stride: usize,
        pub(crate) depth_stride: usize,
    }

    /// The length along K of the matrix of this index.
    pub fn split_depth(depth: usize, split_len: usize, matrix: usize) -> usize {
        if split_len == 0 { depth } else { split_len.min(depth - matrix * split_len) }
    }

    /// Loads tiles of one matrix of a batch as `f32`, from a buffer of `W` values an element.
    ///
    /// With a `W` of 1 the matrix may have any size and strides. A `W` of 4 takes a layout from
    /// [`FactorLayout::along_lines`] or, if `ACROSS`, from [`FactorLayout::across_lines`].
    ///
    /// Lines past the last repeat earlier ones, so a tile needs no check until it is stored.
    pub struct Factor<'a, T, const W: usize, const ACROSS: bool> {
        data: &'a [[T; W]],
        start: usize,
        depth: usize,
        layout: FactorLayout,
    }

    impl<'a, T: Float, const W: usize, const ACROSS: bool> Factor<'a, T, W, ACROSS> {
        /// The matrix of this index, in a tensor's [`storage`](crate::Tensor::storage).
        pub fn new(data: &'a [[T; W]], layout: FactorLayout, matrix: usize) -> Self {
            const { assert!(W == 4 || W == 1 && !ACROSS, "a factor's `W` is 4, or 1 if not `ACROSS`") };
            let depth = split_depth(layout.depth, layout.split_len, matrix);
            Self { data, start: matrix * layout.batch_stride, depth, layout }
        }

        /// The length of a line.
        pub fn depth(&self) -> usize {
            self.depth
        }

        /// Four steps of one line, from a `depth` that is a multiple of 4 and, unless `W` is 1,
        /// inside the matrix. Those past its end are zeros.
        pub fn run(&self, line: usize, depth: usize) -> [f32; 4] {
            if ACROSS {
                self.across(line, depth).map(|step| step[line % 4])
            } else {
                self.along(line, depth)
            }
        }

        /// As [`Self::run`], for four lines from a multiple of 4. Each vector is one step.
        pub fn block(&self, line: usize, depth: usize) -> [Vec4<f32>; 4] {
            if ACROSS {
                return self.across(line, depth);
            }
            let runs: [[f32; 4]; 4] = from_fn(|i| self.along(line + i, depth));
            from_fn(|step| runs.map(|run| run[step]).into())
        }

        /// Of a line that lies along K, the `W` steps from `W * index`.
        pub(crate) fn element(&self, line: usize, index: usize) -> [f32; W] {
            self.data[self.line_start(line) + index].map(T::to_f32)
        }

        /// Asks for that to be brought into a processor's cache.
        pub(crate) fn prefetch(&self, line: usize, index: usize) {
            native::prefetch(self.data, self.line_start(line) + index);
        }

        fn step(&self, line: usize, depth: usize, step: usize) -> f32 {
            let start = self.line_start(line);
            if W == 4 {
                return self.data[start + depth / 4][step].to_f32();
            }
            let inside = (depth + step).min(self.depth - 1);
            let value = self.data[start + inside * self.layout.depth_stride][0].to_f32();
            if depth + step < self.depth { value } else { 0.0 }
        }

        fn along(&self, line: usize, depth: usize) -> [f32; 4] {
            match W {
                4 => self.wide(self.line_start(line) + depth / 4),
                _ => from_fn(|step| self.step(line, depth, step)),
            }
        }

        fn across(&self, line: usize, depth: usize) -> [Vec4<f32>; 4] {
            let start = self.start + line.min(self.layout.lines - 1) / 4;
            from_fn(|step| {
                let inside = (depth + step).min(self.depth - 1);
                let quad = self.wide(start + inside * self.layout.depth_stride).into();
                if depth + step < self.depth { quad } else { Vec4::ZERO }
            })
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

impl FactorLayout {
    /// The layout of `[lines, depth]` or `[batch, lines, depth]`. Transpose a right factor first.
    ///
    /// # Errors
    ///
    /// If the tensor has another number of axes.
    pub fn of<T: Element>(x: &Tensor<T>) -> Result<Self, Error> {
        let (lines, depth, [batch_stride, line_stride, depth_stride]) =
            match (x.shape(), x.strides()) {
                (&[lines, depth], &[line, step]) => (lines, depth, [0, line, step]),
                (&[_, lines, depth], &[batch, line, step]) => (lines, depth, [batch, line, step]),
                (shape, _) => {
                    let message = format!("the factor is {shape:?}, but must have 2 or 3 axes");
                    return Err(Error::invalid_argument("FactorLayout::of", message));
                }
            };
        Ok(Self { lines, depth, split_len: 0, batch_stride, line_stride, depth_stride })
    }

    /// For a buffer whose elements are four values along a line, if the strides allow that.
    pub fn along_lines(self) -> Option<Self> {
        self.in_runs(4)
    }

    /// For a buffer whose elements are four values from adjacent lines, if the strides allow that.
    pub fn across_lines(self) -> Option<Self> {
        self.in_elements(4, self.line_stride, [self.depth_stride, self.lines])
    }

    pub(crate) fn strides(self) -> [usize; 3] {
        [self.batch_stride, self.line_stride, self.depth_stride]
    }

    /// As [`Self::along_lines`], for `len` values.
    pub(crate) fn in_runs(self, len: usize) -> Option<Self> {
        self.in_elements(len, self.depth_stride, [self.line_stride, self.depth])
    }

    fn in_elements(self, len: usize, inner_stride: usize, multiples: [usize; 2]) -> Option<Self> {
        let whole = multiples.iter().chain([&self.batch_stride]).all(|size| size % len == 0);
        (inner_stride == 1 && whole).then_some(Self {
            batch_stride: self.batch_stride / len,
            line_stride: self.line_stride / len,
            depth_stride: self.depth_stride / len,
            ..self
        })
    }
}
