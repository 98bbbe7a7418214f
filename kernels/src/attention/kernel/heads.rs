//! Reading queries, keys, values and their gradients.

use kernel_runtime::device;

pub use on_device::{Heads, Rows};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::format::{Format, Vector, load4};
    use crate::tile::{Block, Load, Words};

    /// A tensor of `[batch, heads, seq, dim]`. Offsets and strides count aligned fours of values.
    pub struct Heads<'a, E> {
        pub data: &'a [E],
        #[specialize]
        pub format: Format,
        /// Its heads for each key head.
        #[specialize]
        pub group: usize,
        pub first: usize,
        pub strides: [usize; 3],
        /// A multiple of 4.
        pub dim: usize,
    }

    impl<E> Heads<'_, E> {
        /// Where the rows of a batch's or a page's key head start.
        pub fn start(&self, [batch, head]: [usize; 2]) -> usize {
            self.first + batch * self.strides[0] + head * self.group * self.strides[1]
        }

        /// From there to a row.
        pub fn offset(&self, row: usize) -> usize {
            row / self.group * self.strides[2] + row % self.group * self.strides[1]
        }
    }

    /// `len` rows of one key head, from `first` on. There is at least one.
    pub struct Rows<'a> {
        pub heads: &'a Heads<'a, Vector>,
        pub start: usize,
        pub first: usize,
        pub len: usize,
    }

    impl Rows<'_> {
        fn load(&self, row: usize, column: usize) -> Vec4<u32> {
            let heads = self.heads;
            let start = self.start + column.min(heads.dim - 4) / 4;
            load4(
                heads.data,
                heads.format,
                start + heads.offset(self.first + row.min(self.len - 1)),
            )
        }
    }

    impl Load for Rows<'_> {
        fn shape(&self) -> [usize; 2] {
            [self.len, self.heads.dim]
        }

        fn get(&self, [row, column]: [usize; 2]) -> f32 {
            let values = self.heads.format.widen4(self.load(row, column));
            if (row < self.len) & (column < self.heads.dim) { values[column % 4] } else { 0.0 }
        }

        fn fetch(&self, [row, column]: [usize; 2]) -> Words {
            from_fn(|i| self.load(row + i, column))
        }

        fn decode(&self, words: Words, [row, column]: [usize; 2]) -> Block {
            let inside = if column < self.heads.dim { self.len.saturating_sub(row) } else { 0 };
            from_fn(|i| self.heads.format.widen4_if(i < inside, words[i]))
        }

        fn fits_f16(&self) -> bool {
            self.heads.format == Format::F16
        }
    }
}
