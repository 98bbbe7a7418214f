//! How a kernel reads and writes tensors of any type, `W` elements at a time. `W` is 1 or 4.

use kernel_runtime::device;

pub use on_device::{Reading, Source, Target};

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use crate::dtype::DType;
    use crate::tensor::Indexer;

    #[derive(Clone, Copy, PartialEq)]
    pub enum Reading {
        /// `W` neighbouring elements.
        Adjacent,
        /// One element for all `W`.
        Repeated,
        /// `first` is the word itself.
        Constant,
        /// Each element's index in row-major order.
        Position,
        /// What the target holds.
        InPlace,
    }

    /// An input of any layout.
    #[derive(Clone, Copy)]
    pub struct Source<'a, const W: usize> {
        pub(crate) words: &'a [[u32; W]],
        #[specialize]
        pub(crate) dtype: DType,
        #[specialize]
        pub(crate) reading: Reading,
        /// Places count elements, or runs of `W` if those are adjacent.
        pub(crate) first: u32,
        pub(crate) indexer: Indexer,
    }

    impl<const W: usize> Source<'_, W> {
        /// The words of the `index`th run in row-major order.
        pub(crate) fn get(&self, index: usize, target: &Target<W>) -> [u32; W] {
            match self.reading {
                Reading::Adjacent | Reading::Repeated => self.beyond(index, 0),
                Reading::Constant => [self.first; W],
                Reading::Position => from_fn(|lane| self.dtype.of_position(index * W + lane)),
                Reading::InPlace => target.get(index),
            }
        }

        /// The words that lie so many places after that run of a tensor.
        pub(crate) fn beyond(&self, index: usize, places: usize) -> [u32; W] {
            let place = (self.first as usize).wrapping_add(self.indexer.place(index)) + places;
            let (size, is_run) = (self.dtype.size(), W == 1 || self.reading == Reading::Adjacent);
            if size == 4 && is_run {
                return self.words[place];
            }
            let byte = place * size * if is_run { W } else { 1 };
            let words = self.words[byte / (4 * W)];
            let word = |at: usize| pick(words, (byte / 4 + at) % W);
            let (low, high) = (word(0) >> (byte % 4 * 8), word(1));
            self.dtype.widen(from_fn(|lane| match size {
                _ if !is_run => low,
                2 => (if lane < 2 { low } else { high }) >> (lane % 2 * 16),
                _ => low >> (lane * 8),
            }))
        }
    }

    /// With no index that is unknown until run time, the words stay in registers.
    fn pick<const W: usize>(words: [u32; W], index: usize) -> u32 {
        let mut picked = words[0];
        #[unroll]
        for (i, word) in words.into_iter().enumerate().skip(1) {
            picked = if index == i { word } else { picked };
        }
        picked
    }

    /// A contiguous output. The buffers of the other sizes are empty.
    pub struct Target<'a, const W: usize> {
        pub(crate) words: &'a mut [[u32; W]],
        pub(crate) halves: &'a mut [[u16; W]],
        pub(crate) bytes: &'a mut [[u8; W]],
        #[specialize]
        pub(crate) dtype: DType,
    }

    impl<const W: usize> Target<'_, W> {
        /// In runs.
        pub(crate) fn len(&self) -> usize {
            match self.dtype.size() {
                4 => self.words.len(),
                2 => self.halves.len(),
                _ => self.bytes.len(),
            }
        }

        pub(crate) fn set(&mut self, index: usize, words: [u32; W]) {
            match self.dtype.size() {
                4 => self.words[index] = words,
                2 => self.halves[index] = self.dtype.to_halves(words),
                _ => self.bytes[index] = words.map(|word| word as u8),
            }
        }

        fn get(&self, index: usize) -> [u32; W] {
            match self.dtype.size() {
                4 => self.words[index],
                2 => self.dtype.widen(self.halves[index].map(u32::from)),
                _ => self.dtype.widen(self.bytes[index].map(u32::from)),
            }
        }
    }

    impl Target<'_, 1> {
        /// Those that are not `wanted` are 0.
        pub(crate) fn get_each<const N: usize>(
            &self,
            indices: [usize; N],
            wanted: [bool; N],
        ) -> [u32; N] {
            match self.dtype.size() {
                4 => load(self.words, indices, wanted),
                2 => self.dtype.widen(load(self.halves, indices, wanted)),
                _ => self.dtype.widen(load(self.bytes, indices, wanted)),
            }
        }

        /// Sets those that are `wanted`.
        pub(crate) fn set_each<const N: usize>(
            &mut self,
            indices: [usize; N],
            wanted: [bool; N],
            words: [u32; N],
        ) {
            match self.dtype.size() {
                4 => store(self.words, indices, wanted, words),
                2 => store(self.halves, indices, wanted, self.dtype.to_halves(words)),
                _ => store(self.bytes, indices, wanted, words.map(|word| word as u8)),
            }
        }
    }

    fn load<T: Element + Into<u32>, const N: usize>(
        buffer: &[[T; 1]],
        indices: [usize; N],
        wanted: [bool; N],
    ) -> [u32; N] {
        from_fn(|n| if wanted[n] { buffer[indices[n]][0].into() } else { 0 })
    }

    fn store<T: Copy, const N: usize>(
        buffer: &mut [[T; 1]],
        indices: [usize; N],
        wanted: [bool; N],
        values: [T; N],
    ) {
        #[unroll]
        for (n, value) in values.into_iter().enumerate() {
            if wanted[n] {
                buffer[indices[n]] = [value];
            }
        }
    }
}
