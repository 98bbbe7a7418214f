//! How a quantised weight lies in memory.
//!
//! A *block* is 32 values along K of one row of the weight: as many words as a value has bits, and
//! then one or two 16-bit floats. Sixteen rows form a *panel*, in which their words lie side by side.
//! So neighbouring invocations take neighbouring rows, and need not add up their sums.
//!
//! A value is a signed integer. Under 8 bits, four words hold its top four bits, with the first four
//! values of each in its bytes' low halves, and any further words hold the rest. So shifts and masks
//! make four signed bytes, whose share of 128 is multiplied by the scale. That is near the block's
//! greatest magnitude: the step between two integers could be subnormal, and drivers flush those to zero.

use kernel_runtime::prelude::*;

pub use on_device::{Blocks, Scales, bytes, low_word, position, shares, word_of};

#[device]
pub const BLOCK: usize = 32;

#[device]
pub const PANEL: usize = 16;

#[device]
mod on_device {
    use std::array::from_fn;

    use kernel_runtime::prelude::*;

    use super::PANEL;
    use crate::format::Format;

    /// The word that has the top bits of value `k`.
    pub fn word_of(bits: usize, k: usize) -> usize {
        if bits == 8 { k / 4 } else { k / 8 }
    }

    /// The lowest of those, in that word.
    pub fn position(bits: usize, k: usize) -> usize {
        k % 4 * 8 + if bits == 8 { 0 } else { k & 4 }
    }

    /// With 5 or 6 bits, the word that has the others.
    pub fn low_word(bits: usize, k: usize) -> usize {
        4 + k / 4 * (bits - 4) / 8
    }

    /// From those two words, the four values that include `k`, as signed bytes whose reach is 128.
    pub fn bytes(bits: usize, [word, low]: [u32; 2], k: usize) -> u32 {
        let (top, rest) = ((word << (!k & 4)) & 0xf0f0_f0f0, bits % 4);
        let low = (low >> (k / 4 * rest % 8)) & (((1 << rest) - 1) * 0x0101_0101);
        if bits == 8 { word } else { top | low << (4 - rest) }
    }

    /// Those bytes over their reach. They are made from the bits, as a driver could move a division
    /// past the multiplication by the scale, which might then overflow.
    pub fn shares(bytes: u32) -> Vec4<f32> {
        let from_least = packed::unpack_u8x4(bytes ^ 0x8080_8080);
        from_least.map(|byte| f32::from_bits(2.0f32.to_bits() | u32::from(byte) << 15) - 3.0).into()
    }

    /// The floats of a block.
    #[derive(Clone, Copy)]
    pub struct Scales {
        pub format: Format,
        pub first: f32,
        pub second: f32,
    }

    impl Scales {
        /// What a share of 1 stands for, at value `k`. An `f16` scale is the step between two integers.
        pub fn at(self, k: usize) -> f32 {
            let own =
                if (self.format == Format::Halved6) & (k >= 16) { self.second } else { self.first };
            let reach = (1u32 << (self.format.bits() - 1)) as f32;
            if self.format.of_scales() == Format::F16 { own * reach } else { own }
        }

        /// The four values that include `k`.
        pub fn apply(self, shares: Vec4<f32>, k: usize) -> Vec4<f32> {
            let scale = self.at(k);
            if self.format.is_affine() {
                (shares + 1.0) * scale + self.second
            } else {
                shares * scale
            }
        }
    }

    /// A weight from the block `first` on, for invocations that each take a row of a panel.
    #[derive(Clone, Copy)]
    pub struct Blocks<'a> {
        pub(crate) words: &'a [u32],
        /// The same memory.
        pub(crate) halves: &'a [u16],
        #[specialize]
        pub(crate) format: Format,
        pub(crate) first: usize,
        /// The distance between two panels.
        pub(crate) row_blocks: usize,
        pub(crate) panels: usize,
    }

    impl Blocks<'_> {
        /// The first word of a block. Past the last panel, that one is taken again.
        pub fn start(&self, panel: usize, block: usize) -> usize {
            (self.first + panel.min(self.panels - 1) * self.row_blocks + block)
                * self.format.block_len()
        }

        pub fn word(&self, start: usize, word: usize) -> u32 {
            self.words[start + word * PANEL + local_index()]
        }

        /// As [`bytes`], for a format with so many bits.
        pub fn bytes(&self, bits: usize, start: usize, k: usize) -> u32 {
            let low = if bits.is_multiple_of(4) { 0 } else { self.word(start, low_word(bits, k)) };
            bytes(bits, [self.word(start, word_of(bits, k)), low], k)
        }

        pub fn scales(&self, start: usize) -> Scales {
            let (format, first) =
                (self.format, 2 * (start + PANEL * self.format.bits()) + local_index());
            let [first, second]: [f32; 2] = from_fn(|n| match n == 0 || format.has_second() {
                true => format.of_scales().widen(self.halves[first + n * PANEL].into(), 0),
                false => 0.0,
            });
            Scales { format, first, second }
        }
    }
}
