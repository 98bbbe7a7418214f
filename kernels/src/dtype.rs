//! Element types as values of a launch, so that one kernel serves them all.
//!
//! Such a kernel computes with *words*: the bits of an `f32`, an `i32` or a `u32`, to which each
//! narrower type is widened.

use kernel_runtime::device;

pub use on_device::DType;

#[device]
mod on_device {
    use kernel_runtime::prelude::*;

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[allow(missing_docs)]
    pub enum DType {
        F32,
        I32,
        U32,
        F16,
        Bf16,
        I16,
        U16,
        I8,
        U8,
        Bool,
    }

    impl DType {
        /// In bytes.
        pub(crate) const fn size(self) -> usize {
            match self {
                Self::F32 | Self::I32 | Self::U32 => 4,
                Self::F16 | Self::Bf16 | Self::I16 | Self::U16 => 2,
                Self::I8 | Self::U8 | Self::Bool => 1,
            }
        }

        pub(crate) const fn is_float(self) -> bool {
            matches!(self, Self::F32 | Self::F16 | Self::Bf16)
        }

        pub(crate) const fn is_signed_integer(self) -> bool {
            matches!(self, Self::I32 | Self::I16 | Self::I8)
        }

        /// The words of elements that lie in the low bits.
        pub(crate) fn widen<const W: usize>(self, bits: [u32; W]) -> [u32; W] {
            let spare = 32 - 8 * self.size();
            match self {
                Self::F16 => bits.map(|bits| f16::from_bits(bits as u16).to_f32().to_bits()),
                Self::Bf16 => bits.map(|bits| bits << 16),
                Self::I16 | Self::I8 => bits.map(|bits| ((bits << spare) as i32 >> spare) as u32),
                Self::Bool => bits.map(|bits| (bits & 0xff).min(1)),
                _ => bits.map(|bits| bits << spare >> spare),
            }
        }

        /// The elements of a type of two bytes that are nearest to some words.
        pub(crate) fn to_halves<const W: usize>(self, words: [u32; W]) -> [u16; W] {
            match self {
                Self::F16 => words.map(|word| f16::from_f32(f32::from_bits(word)).to_bits()),
                Self::Bf16 => words.map(|word| bf16::from_f32(f32::from_bits(word)).to_bits()),
                _ => words.map(|word| word as u16),
            }
        }

        /// The word of a count.
        pub(crate) fn of_position(self, position: usize) -> u32 {
            if self.is_float() { (position as f32).to_bits() } else { position as u32 }
        }

        /// A `u32` that sorts as the word does. Both zeros are equal, and NaN is the greatest.
        pub(crate) fn rank(self, word: u32) -> u32 {
            let (sign, magnitude) = (1 << 31, word & !(1 << 31));
            let of_number = if word >= sign { sign - magnitude } else { sign + magnitude };
            let of_float = if magnitude > 0x7f80_0000 { u32::MAX } else { of_number };
            if self.is_float() { of_float } else { word ^ self.sign_bit() }
        }

        /// With this bit flipped, integers compare as `u32`s.
        pub(crate) fn sign_bit(self) -> u32 {
            u32::from(self.is_signed_integer()) << 31
        }
    }
}

impl DType {
    /// The type of its words.
    pub(crate) const fn wide(self) -> Self {
        match self {
            _ if self.is_float() => Self::F32,
            _ if self.is_signed_integer() => Self::I32,
            _ => Self::U32,
        }
    }

    /// The unsigned integer of its size, as which an element is moved with all its bits.
    pub(crate) const fn raw(self) -> Self {
        match self.size() {
            4 => Self::U32,
            2 => Self::U16,
            _ => Self::U8,
        }
    }
}
