//! Buffers whose element type is a value of the launch.
//!
//! A matmul's two operands, its result and its epilogue's inputs can each have any type. An instance
//! for each combination would take minutes to build. So its kernels take words and a [`Format`],
//! which the driver folds wherever it is a specialisation constant.

use kernel_runtime::prelude::*;

pub use on_device::{Format, Sink, Values, Vector, load4};

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    /// How numbers are stored.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[allow(missing_docs)]
    pub enum Format {
        F32,
        F16,
        Bf16,
        // Blocks of integers with a `bf16` scale.
        Int8,
        Int4,
        // With an `f16` scale.
        Scaled8,
        Scaled4,
        Scaled5,
        // With an `f16` scale and an `f16` minimum.
        Affine4,
        Affine5,
        // With an `f16` scale for each half.
        Halved6,
    }

    impl Format {
        pub(crate) fn is_quantized(self) -> bool {
            self as u32 >= Self::Int8 as u32
        }

        /// Of a quantised value.
        pub(crate) fn bits(self) -> usize {
            match self {
                Self::Int8 | Self::Scaled8 => 8,
                Self::Scaled5 | Self::Affine5 => 5,
                Self::Halved6 => 6,
                _ => 4,
            }
        }

        /// Whether a block has a minimum or a second scale.
        pub(crate) fn has_second(self) -> bool {
            self as u32 >= Self::Affine4 as u32
        }

        pub(crate) fn is_affine(self) -> bool {
            matches!(self, Self::Affine4 | Self::Affine5)
        }

        /// That of a block's scales.
        pub(crate) fn of_scales(self) -> Self {
            if self as u32 >= Self::Scaled8 as u32 { Self::F16 } else { Self::Bf16 }
        }

        /// The words of one block of each row of a panel.
        pub(crate) fn block_len(self) -> usize {
            16 * self.bits() + if self.has_second() { 16 } else { 8 }
        }

        /// Of a float type, the index of the word that holds an element.
        pub(crate) fn word_of(self, index: usize) -> usize {
            if self == Self::F32 { index } else { index / 2 }
        }

        /// The element of that index, from its word.
        pub(crate) fn widen(self, word: u32, index: usize) -> f32 {
            let half = (word >> (index % 2 * 16)) as u16;
            match self {
                Self::F32 => f32::from_bits(word),
                Self::F16 => f16::from_bits(half).to_f32(),
                _ => bf16::from_bits(half).to_f32(),
            }
        }

        /// The float of that index.
        pub(crate) fn read(self, words: &[u32], index: usize) -> f32 {
            // Apart, so that the CPU device sees neighbouring lanes read neighbouring words.
            if self == Self::F32 {
                f32::from_bits(words[index])
            } else {
                self.widen(words[index / 2], index)
            }
        }

        /// Four floats, from what [`load4`] gave.
        pub(crate) fn widen4(self, words: Vec4<u32>) -> Vec4<f32> {
            let half = |i: usize| (words[i / 2] >> (i % 2 * 16)) as u16;
            let halves = [half(0), half(1), half(2), half(3)];
            match self {
                Self::F32 => words.map(f32::from_bits),
                Self::F16 => halves.map(|bits| f16::from_bits(bits).to_f32()).into(),
                _ => halves.map(|bits| bf16::from_bits(bits).to_f32()).into(),
            }
        }

        /// Those floats, or zeros if they are not inside their matrix.
        pub(crate) fn widen4_if(self, is_inside: bool, words: Vec4<u32>) -> Vec4<f32> {
            self.widen4(words.map(|word| if is_inside { word } else { 0 }))
        }
    }

    /// Sixteen bytes, which can be read whole, by halves or by words.
    pub type Vector = [Vec2<u32>; 2];

    /// The words of the four floats from `4 * index`.
    pub fn load4(vectors: &[Vector], format: Format, index: usize) -> Vec4<u32> {
        if format == Format::F32 {
            let both = vectors[index];
            vec4(both[0].x, both[0].y, both[1].x, both[1].y)
        } else {
            let words = vectors[index / 2][index % 2];
            vec4(words.x, words.y, 0, 0)
        }
    }

    /// A batch of matrices of any float type, to read one element at a time.
    #[derive(Clone, Copy)]
    pub struct Values<'a> {
        pub(crate) words: &'a [u32],
        #[specialize]
        pub(crate) format: Format,
        pub(crate) first: usize,
        pub(crate) strides: [usize; 3],
    }

    impl Values<'_> {
        pub(crate) fn get(&self, at: [usize; 3]) -> f32 {
            self.at(self.offset(at))
        }

        pub(crate) fn offset(&self, [batch, row, column]: [usize; 3]) -> usize {
            batch * self.strides[0] + row * self.strides[1] + column * self.strides[2]
        }

        pub(crate) fn at(&self, offset: usize) -> f32 {
            self.format.read(self.words, self.first + offset)
        }

        /// With one test of the format for all.
        pub(crate) fn at_each<const N: usize>(&self, offsets: [usize; N]) -> [f32; N] {
            match self.format {
                Format::F32 => {
                    offsets.map(|offset| Format::F32.read(self.words, self.first + offset))
                }
                format => offsets.map(|offset| {
                    format.widen(self.words[(self.first + offset) / 2], self.first + offset)
                }),
            }
        }
    }

    /// Where results of any float type go. The buffer of the other size is empty.
    pub struct Sink<'a> {
        pub(crate) singles: &'a mut [f32],
        pub(crate) halves: &'a mut [u16],
        #[specialize]
        pub(crate) format: Format,
    }

    impl Sink<'_> {
        pub(crate) fn set(&mut self, index: usize, value: f32) {
            if self.format == Format::F32 {
                self.singles[index] = value;
            } else {
                self.halves[index] = half_bits(value, self.format == Format::F16);
            }
        }
    }

    fn half_bits(value: f32, is_f16: bool) -> u16 {
        if is_f16 { f16::from_f32(value).to_bits() } else { bf16::from_f32(value).to_bits() }
    }
}

impl Format {
    /// The bytes of a float.
    pub(crate) fn size(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }
}
