//! What a tile can be loaded from.

use kernel_runtime::device;

pub use on_device::{Block, Load, Window, Words, gather, transpose};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    /// A 4×4 block of a matrix, with one vec4 for each row.
    pub type Block = [Vec4<f32>; 4];

    /// The raw bits of a [`Block`] as they were loaded from memory, before decoding.
    pub type Words = [Vec4<u32>; 4];

    /// A matrix that tiles can load or multiply. Its values are read as `f32`, and reads past its edges give
    /// zeros.
    ///
    /// You only need to implement [`Load::shape`] and [`Load::get`]. For vectorised loads, also implement
    /// [`Load::fetch`] and [`Load::decode`]. A schedule multiplies between those two calls, which hides the
    /// latency of the load.
    pub trait Load: Sized {
        /// The numbers of rows and columns.
        fn shape(&self) -> [usize; 2];

        /// The value at `[row, column]`.
        fn get(&self, at: [usize; 2]) -> f32;

        /// Loads the raw bits of the 4×4 block that starts at `[row, column]`. Both indices are multiples of 4.
        fn fetch(&self, at: [usize; 2]) -> Words {
            gather(at, |at| self.get(at).to_bits())
        }

        /// Converts the bits that [`Load::fetch`] loaded from the same position to `f32` values.
        fn decode(&self, words: Words, _at: [usize; 2]) -> Block {
            words.map(|row| row.map(f32::from_bits))
        }

        /// Fetches and decodes the 4×4 block that starts at `[row, column]`.
        fn block(&self, at: [usize; 2]) -> Block {
            self.decode(self.fetch(at), at)
        }

        /// Whether every value is known to be within the range of `f16`, so that tensor cores can skip their
        /// range check.
        fn fits_f16(&self) -> bool {
            false
        }

        /// Whether the values of a row are adjacent in memory. This decides which invocation loads which block.
        fn is_row_major(&self) -> bool {
            true
        }

        /// A transposed view of this matrix.
        fn transposed(&self) -> Window<'_, Self, true> {
            Window::transposed(self, [0, 0])
        }
    }

    impl<T: Float> Load for Strided<'_, T, 2> {
        fn shape(&self) -> [usize; 2] {
            Strided::shape(self)
        }

        fn get(&self, at: [usize; 2]) -> f32 {
            Strided::get(self, at).map_or(0.0, |value| value.to_f32())
        }

        fn fits_f16(&self) -> bool {
            T::MAX.to_f32() <= f16::MAX.to_f32()
        }

        fn is_row_major(&self) -> bool {
            self.strides()[1] <= self.strides()[0]
        }
    }

    /// A view of a matrix, or of its transpose, that starts at a given row and column.
    pub struct Window<'a, L, const TRANSPOSED: bool> {
        source: &'a L,
        origin: [usize; 2],
    }

    impl<'a, L: Load> Window<'a, L, false> {
        /// A view of `source` that starts at `origin`, whose row and column must be multiples of 4.
        pub fn new(source: &'a L, origin: [usize; 2]) -> Self {
            Self { source, origin }
        }
    }

    impl<'a, L: Load> Window<'a, L, true> {
        /// A view of the transpose of `source` that starts at `origin`, which is a row and column of the
        /// transpose.
        pub fn transposed(source: &'a L, origin: [usize; 2]) -> Self {
            Self { source, origin }
        }
    }

    impl<L: Load, const TRANSPOSED: bool> Window<'_, L, TRANSPOSED> {
        fn in_source(&self, at: [usize; 2]) -> [usize; 2] {
            let [row, column] = [self.origin[0] + at[0], self.origin[1] + at[1]];
            if TRANSPOSED { [column, row] } else { [row, column] }
        }
    }

    impl<L: Load, const TRANSPOSED: bool> Load for Window<'_, L, TRANSPOSED> {
        fn shape(&self) -> [usize; 2] {
            let whole = self.source.shape();
            from_fn(|axis| whole[axis ^ usize::from(TRANSPOSED)].saturating_sub(self.origin[axis]))
        }

        fn get(&self, at: [usize; 2]) -> f32 {
            self.source.get(self.in_source(at))
        }

        fn fetch(&self, at: [usize; 2]) -> Words {
            self.source.fetch(self.in_source(at))
        }

        fn decode(&self, words: Words, at: [usize; 2]) -> Block {
            let block = self.source.decode(words, self.in_source(at));
            if TRANSPOSED { transpose(block) } else { block }
        }

        fn fits_f16(&self) -> bool {
            self.source.fits_f16()
        }

        fn is_row_major(&self) -> bool {
            self.source.is_row_major() != TRANSPOSED
        }
    }

    /// The `word` at each place of the block from `[row, column]`.
    ///
    /// The loops are left for the driver to unroll. Sixteen copies of `word` would be most of a shader,
    /// and each branch in a loop doubles the time that SwiftShader takes to compile it.
    pub fn gather([row, column]: [usize; 2], word: impl Fn([usize; 2]) -> u32) -> Words {
        let mut words = [Vec4::ZERO; 4];
        for i in 0..4 {
            let mut last = Vec4::ZERO;
            for j in 0..4 {
                last = vec4(last.y, last.z, last.w, word([row + i, column + j]));
            }
            words = [words[1], words[2], words[3], last];
        }
        words
    }

    pub fn transpose(block: Block) -> Block {
        from_fn(|j| vec4(block[0][j], block[1][j], block[2][j], block[3][j]))
    }
}
