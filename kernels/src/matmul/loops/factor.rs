//! Reading an operand whose element type is a generic parameter, as native code needs it to be.
//!
//! The library itself uses only `Factor<T, 1, false>`. The vec4 forms are kept for users of `helpers`.

use kernel_runtime::prelude::*;

use crate::Tensor;
pub use reader::{Factor, FactorLayout, split_depth};

/// Multiplies `D` values of K, and adds the result to a register tile of `R` rows by `Q` vec4s of columns.
///
/// `a(i)` returns those `D` values for row `i` of operand A. `b[q][k]` holds the four columns of vec4 `q` of
/// operand B, at the `k`th of those values of K.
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

    /// The shape and strides of a matmul operand, to pass to a kernel that reads it with a [`Factor`].
    ///
    /// In this API, a *line* is a row of operand A or a column of operand B, so it runs along K. The *depth* is
    /// K, or an index along K.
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

    /// Loads a matmul operand as `f32` inside a kernel, from a buffer whose elements each hold `W` values.
    ///
    /// A *line* is a row of operand A or a column of operand B. If `W` is 1, the matrix may have any size and
    /// strides. If `W` is 4, the layout must come from [`FactorLayout::along_lines`] (K-major) or, with
    /// `ACROSS`, from [`FactorLayout::across_lines`] (MN-major).
    ///
    /// Reading past the last line repeats earlier lines, so a tile needs no bounds check until it is stored.
    pub struct Factor<'a, T, const W: usize, const ACROSS: bool> {
        data: &'a [[T; W]],
        start: usize,
        depth: usize,
        layout: FactorLayout,
    }

    impl<'a, T: Float, const W: usize, const ACROSS: bool> Factor<'a, T, W, ACROSS> {
        /// Reads the matrix at index `matrix` of a batch. `data` is the tensor's
        /// [`storage`](crate::Tensor::storage).
        pub fn new(data: &'a [[T; W]], layout: FactorLayout, matrix: usize) -> Self {
            const {
                assert!(
                    W == 4 || W == 1 && !ACROSS,
                    "`Factor` needs `W` to be 4, or 1 without `ACROSS`"
                )
            };
            let depth = split_depth(layout.depth, layout.split_len, matrix);
            Self { data, start: matrix * layout.batch_stride, depth, layout }
        }

        /// The size of K.
        pub fn depth(&self) -> usize {
            self.depth
        }

        /// Loads four consecutive values along K from one row of A or column of B, starting at index `depth`.
        ///
        /// `depth` must be a multiple of 4. If `W` is 4, it must also be less than K. Values past the end of K
        /// are zeros.
        pub fn run(&self, line: usize, depth: usize) -> [f32; 4] {
            if ACROSS {
                self.across(line, depth).map(|step| step[line % 4])
            } else {
                self.along(line, depth)
            }
        }

        /// Loads a 4×4 block: what [`Self::run`] loads, for each of the four lines from `line`, which must be a
        /// multiple of 4. Each vec4 holds the four lines' values at one index along K.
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
    /// The layout of an operand of `[M, K]` or `[batch, M, K]`. For operand B, pass its transpose, so that K is
    /// the last axis.
    ///
    /// # Errors
    ///
    /// If the tensor does not have 2 or 3 axes.
    pub fn of<T: Element>(x: &Tensor<T>) -> Result<Self, Error> {
        let (lines, depth, [batch_stride, line_stride, depth_stride]) =
            match (x.shape(), x.strides()) {
                (&[lines, depth], &[line, step]) => (lines, depth, [0, line, step]),
                (&[_, lines, depth], &[batch, line, step]) => (lines, depth, [batch, line, step]),
                (shape, _) => {
                    let message = format!("the operand is {shape:?}, but must have 2 or 3 axes");
                    return Err(Error::invalid_argument("FactorLayout::of", message));
                }
            };
        Ok(Self { lines, depth, split_len: 0, batch_stride, line_stride, depth_stride })
    }

    /// The K-major layout for vec4 loads, in which a buffer element holds four consecutive values along K.
    /// Returns `None` if the shape and strides do not allow it.
    pub fn along_lines(self) -> Option<Self> {
        self.in_runs(4)
    }

    /// The MN-major layout for vec4 loads, in which a buffer element holds one value from each of four adjacent
    /// rows of A or columns of B. Returns `None` if the shape and strides do not allow it.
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
