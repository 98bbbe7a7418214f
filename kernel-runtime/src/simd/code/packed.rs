//! The operations on the bytes of a word that are made of a level's own.

use super::lanes::{Lanes, word};

/// Flipping each byte's sign bit adds 128 to an `i8`, and takes 128 from a `u8`.
const SIGNS: u32 = 0x8080_8080;

pub trait Packed: Lanes {
    #[inline]
    fn dot_i8(self, other: Self) -> Self {
        vectorized!(Self, self.simd(), {
            let (signs, zero) = (word(self, SIGNS), word(self, 0));
            self.xor(signs).dot_u8i8(other, zero).sub_u32(signs.dot_u8i8(other, zero))
        })
    }

    #[inline]
    fn dot_u8(self, other: Self) -> Self {
        vectorized!(Self, self.simd(), {
            let (signs, zero) = (word(self, SIGNS), word(self, 0));
            self.dot_u8i8(other.xor(signs), zero).sub_u32(self.dot_u8i8(signs, zero))
        })
    }

    /// [`Lanes::look_up`], in a table that all lanes share.
    #[inline]
    fn look_up_in(self, table: [u32; 4]) -> Self {
        if Self::COUNT < 4 {
            return Self::map([self], |[indices]| [look_up(table, indices)])[0];
        }
        let mut repeated = self;
        for (lane, word) in repeated.words_mut().iter_mut().enumerate() {
            *word = table[lane % 4];
        }
        self.look_up(repeated)
    }
}

impl<S: Lanes> Packed for S {}

#[inline(always)]
pub(super) fn look_up(table: [u32; 4], indices: u32) -> u32 {
    let byte = |at: u32| {
        let index = indices >> at & 15;
        (table[index as usize / 4] >> (index % 4 * 8) & 0xff) << at
    };
    byte(0) | byte(8) | byte(16) | byte(24)
}
