//! The commonest operations on 64-bit integers, for lanes. Each takes words as those of `lanewise` do.

use super::lanes::{Lanes, word};

#[inline]
pub fn add<S: Lanes>([a, a_high, b, b_high]: [S; 4]) -> [S; 2] {
    vectorized!(S, a.simd(), {
        let low = a.add_u32(b);
        // A mask is -1.
        [low, a_high.add_u32(b_high).sub_u32(low.lt_u32(a))]
    })
}

#[inline]
pub fn sub<S: Lanes>([a, a_high, b, b_high]: [S; 4]) -> [S; 2] {
    vectorized!(S, a.simd(), { [a.sub_u32(b), a_high.sub_u32(b_high).add_u32(a.lt_u32(b))] })
}

#[inline]
pub fn mul<S: Lanes>([a, a_high, b, b_high]: [S; 4]) -> [S; 2] {
    vectorized!(S, a.simd(), {
        let [carry] = S::map([a, b], |[a, b]| [((u64::from(a) * u64::from(b)) >> 32) as u32]);
        [a.mul_u32(b), carry.add_u32(a.mul_u32(b_high)).add_u32(a_high.mul_u32(b))]
    })
}

#[inline]
pub fn shl<S: Lanes>([low, high, count]: [S; 3]) -> [S; 2] {
    vectorized!(S, low.simd(), {
        // A word's shift takes its count modulo 32, so the carry moves in two steps.
        let carry = low.shr_u32(word(low, 1)).shr_u32(count.invert());
        past_a_word([low.shl_u32(count), high.shl_u32(count).or(carry)], count)
    })
}

/// Of an unsigned number.
#[inline]
pub fn shr<S: Lanes>([low, high, count]: [S; 3]) -> [S; 2] {
    vectorized!(S, low.simd(), {
        let carry = high.shl_u32(word(low, 1)).shl_u32(count.invert());
        let [high, low] = past_a_word([high.shr_u32(count), low.shr_u32(count).or(carry)], count);
        [low, high]
    })
}

/// Moves the first word into the second, in the lanes whose count is 32 or more.
#[inline(always)]
fn past_a_word<S: Lanes>([first, second]: [S; 2], count: S) -> [S; 2] {
    let stays = count.and(word(count, 32)).eq_u32(word(count, 0));
    [first.and(stays), second.and(stays).or(first.and_not(stays))]
}
