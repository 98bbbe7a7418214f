//! A tensor or a quantised weight as an operand, with wide loads wherever its layout allows.

use kernel_runtime::prelude::*;

use crate::format::{Format, Vector};
use crate::{Quantized, Real, Tensor};
pub use on_device::Matrix;
use on_device::Order;

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::format::{Format, Vector, load4};
    use crate::quantized::block::{BLOCK, PANEL, Scales, bytes, low_word, shares, word_of};
    use crate::tile::load::{Block, Load, Words, gather, transpose};

    /// Along which axis the values lie in aligned fours.
    #[derive(Clone, Copy, PartialEq)]
    pub enum Order {
        RowMajor,
        ColumnMajor,
        Neither,
    }

    /// A kernel parameter for a matrix or a batch of matrices, with any element type and any strides.
    ///
    /// [`Tensor::matrix`](crate::Tensor::matrix) and [`Quantized::matrix`](crate::Quantized::matrix) create the
    /// argument. The driver compiles the kernel once for each element type and layout that you pass.
    #[derive(Clone, Copy)]
    pub struct Matrix<'a> {
        pub(crate) vectors: &'a [Vector],
        #[specialize]
        pub(crate) format: Format,
        #[specialize]
        pub(crate) order: Order,
        pub(crate) first: usize,
        pub(crate) shape: [usize; 2],
        /// Of the batch, the rows and the columns.
        pub(crate) strides: [usize; 3],
    }

    impl Matrix<'_> {
        /// Selects the matrix at `index` in the batch. Without this call, reads use the first matrix.
        #[must_use]
        pub fn select(self, index: usize) -> Self {
            Self { first: self.first + index * self.strides[0], ..self }
        }

        /// The first `len` columns, which are all of them or whole blocks of 32.
        pub(crate) fn with_columns(self, len: usize) -> Self {
            Self { shape: [self.shape[0], len], ..self }
        }

        /// Four floats of any row, from a `column` inside it that is a multiple of 4.
        pub(crate) fn four_of_row(&self, [row, column]: [usize; 2]) -> Vec4<f32> {
            if self.order != Order::RowMajor {
                return Vec4::from_array(from_fn(|j| self.float_at([row, column + j])));
            }
            let index = (self.first + row * self.strides[1] + column) / 4;
            self.format.widen4(load4(self.vectors, self.format, index))
        }

        /// Of four quantised rows: the two words of each that hold `column`, and those of the blocks' floats.
        fn fetch_quantized(&self, [row, column]: [usize; 2]) -> Words {
            let ((start, quad), bits) = (self.quantized_block([row, column]), self.format.bits());
            let floats =
                |n: usize| load4(self.vectors, Format::Bf16, 2 * (start + 4 * bits) + 4 * n + quad);
            let words = |word: usize| self.quantized_words(start, quad, word);
            [
                words(word_of(bits, column % BLOCK)),
                if bits.is_multiple_of(4) {
                    Vec4::ZERO
                } else {
                    words(low_word(bits, column % BLOCK))
                },
                floats(0),
                if self.format.has_second() { floats(1) } else { Vec4::ZERO },
            ]
        }

        /// From that, the four values of each row from `column`, and zeros in all but so many rows.
        fn decode_quantized(
            &self,
            [words, low, first, second]: Words,
            column: usize,
            rows: usize,
        ) -> Block {
            let (format, k) = (self.format, column % BLOCK);
            let [first, second] = [first, second].map(|words| format.of_scales().widen4(words));
            from_fn(|i| {
                let [first, second] =
                    [first, second].map(|floats| if i < rows { floats[i] } else { 0.0 });
                Scales { format, first, second }
                    .apply(shares(bytes(format.bits(), [words[i], low[i]], k)), k)
            })
        }

        /// Of one quantised row, the four values that include this one.
        pub(crate) fn four_quantized(&self, [row, column]: [usize; 2]) -> Vec4<f32> {
            let ([words, low, first, second], format) =
                (self.fetch_quantized([row, column]), self.format);
            let [first, second] =
                [first, second].map(|words| format.of_scales().widen(words[row / 2 % 2], row));
            let bytes = bytes(format.bits(), [words[row % 4], low[row % 4]], column % BLOCK);
            Scales { format, first, second }.apply(shares(bytes), column % BLOCK)
        }

        /// The first vector of a block, and which four of its panel's rows are meant.
        pub(crate) fn quantized_block(&self, [row, column]: [usize; 2]) -> (usize, usize) {
            let (row, column) = (row.min(self.shape[0] - 1), column.min(self.shape[1] - 1));
            let first = self.first / (BLOCK * PANEL) + row / PANEL * (self.strides[1] / BLOCK);
            ((first + column / BLOCK) * (self.format.block_len() / 4), row % PANEL / 4)
        }

        pub(crate) fn quantized_words(&self, start: usize, quad: usize, word: usize) -> Vec4<u32> {
            load4(self.vectors, Format::F32, start + 4 * word + quad)
        }

        /// A place or a shape, with the axis of the aligned fours last.
        fn as_stored(&self, [row, column]: [usize; 2]) -> [usize; 2] {
            if self.order == Order::ColumnMajor { [column, row] } else { [row, column] }
        }

        fn holds(&self, at: [usize; 2]) -> bool {
            (at[0] < self.shape[0]) & (at[1] < self.shape[1])
        }

        /// One value of a float type, or 0 past the edges.
        fn float_at(&self, at: [usize; 2]) -> f32 {
            let [row, column] = [at[0].min(self.shape[0] - 1), at[1].min(self.shape[1] - 1)];
            let index = self.first + row * self.strides[1] + column * self.strides[2];
            let word = self.format.word_of(index);
            let value = self.format.widen(self.vectors[word / 4][word / 2 % 2][word % 2], index);
            if self.holds(at) { value } else { 0.0 }
        }
    }

    impl Load for Matrix<'_> {
        fn shape(&self) -> [usize; 2] {
            self.shape
        }

        fn get(&self, at: [usize; 2]) -> f32 {
            if !self.format.is_quantized() {
                return self.float_at(at);
            }
            let value = self.four_quantized(at)[at[1] % 4];
            if self.holds(at) { value } else { 0.0 }
        }

        fn fetch(&self, at: [usize; 2]) -> Words {
            if self.format.is_quantized() {
                return self.fetch_quantized(at);
            }
            if self.order == Order::Neither {
                return gather(at, |at| self.float_at(at).to_bits());
            }
            let ([line, place], [lines, len]) = (self.as_stored(at), self.as_stored(self.shape));
            let stride = self.as_stored([self.strides[1], self.strides[2]])[0] / 4;
            let start = (self.first + place.min(len - 4)) / 4;
            from_fn(|i| {
                load4(self.vectors, self.format, start + (line + i).min(lines - 1) * stride)
            })
        }

        fn decode(&self, words: Words, at: [usize; 2]) -> Block {
            let ([line, place], [lines, len]) = (self.as_stored(at), self.as_stored(self.shape));
            let inside = if place < len { lines.saturating_sub(line) } else { 0 };
            if self.format.is_quantized() {
                return self.decode_quantized(words, place, inside);
            }
            let format = if self.order == Order::Neither { Format::F32 } else { self.format };
            let block = from_fn(|i| format.widen4_if(i < inside, words[i]));
            if self.order == Order::ColumnMajor { transpose(block) } else { block }
        }

        fn fits_f16(&self) -> bool {
            self.format == Format::F16
        }

        fn is_row_major(&self) -> bool {
            self.order != Order::ColumnMajor && !self.format.is_quantized()
        }
    }
}

/// The matrices of `shape` that start at element `first` of `vectors`.
pub(crate) fn describe(
    (vectors, first): (View<'_, Vector>, usize),
    format: Format,
    shape: [usize; 2],
    strides @ [batch, row, column]: [usize; 3],
) -> Host<'_, Matrix<'static>> {
    let in_fours = |sizes: [usize; 2]| (first | batch | sizes[0] | sizes[1]).is_multiple_of(4);
    let order = match (row, column) {
        (_, 1) if in_fours([row, shape[1]]) => Order::RowMajor,
        (1, _) if in_fours([column, shape[0]]) => Order::ColumnMajor,
        _ => Order::Neither,
    };
    Host::<Matrix> { vectors, format, order, first, shape, strides }
}

impl<T: Real> Tensor<T> {
    /// Borrows a tensor of `[rows, columns]` or `[batch, rows, columns]`, to pass to a kernel's [`Matrix`]
    /// parameter.
    ///
    /// # Errors
    ///
    /// If the tensor is empty, or does not have 2 or 3 axes. It also fails if the tensor came from
    /// [`Tensor::from_buffer`] and ends in an incomplete 16-byte block at the end of that buffer. In that case,
    /// use its [`copy`](Tensor::copy).
    pub fn matrix(&self) -> Result<Host<'_, Matrix<'static>>, Error> {
        let refuse = |why| Error::invalid_argument("matrix", format!("{self:?} {why}"));
        let (shape, strides) = match (self.shape(), self.strides()) {
            _ if self.is_empty() => return Err(refuse("has no elements")),
            (&[rows, columns], &[row, column]) => ([rows, columns], [0, row, column]),
            (&[_, rows, columns], &[batch, row, column]) => ([rows, columns], [batch, row, column]),
            _ => return Err(refuse("must have 2 or 3 axes")),
        };
        let (span, len) = (self.layout().span(), 16 / size_of::<T>());
        let vectors = self.buffer().slice(span.start / len * len..span.end.next_multiple_of(len));
        let vectors = vectors.map_err(|_| {
            refuse("ends in an incomplete 16-byte block of its buffer: use its `copy()`")
        })?;
        Ok(describe((vectors.cast()?, span.start % len), T::FORMAT, shape, strides))
    }
}

impl Quantized {
    /// Borrows the `[N, K]` weight, to pass to a kernel's [`Matrix`] parameter.
    ///
    /// # Errors
    ///
    /// If it has no elements.
    pub fn matrix(&self) -> Result<Host<'_, Matrix<'static>>, Error> {
        let (shape, [row, column]) = ([self.shape()[0], self.shape()[1]], self.strides());
        if shape.contains(&0) {
            return Err(Error::invalid_argument("matrix", format!("{self:?} has no elements")));
        }
        Ok(describe((self.words().view()?.cast()?, 0), self.format(), shape, [0, row, column]))
    }
}
