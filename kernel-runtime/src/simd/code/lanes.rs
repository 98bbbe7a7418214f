//! One word for each invocation of a subgroup.

use super::Word;
use super::packed::look_up;

/// The most lanes that any level has.
pub(super) const MOST_LANES: usize = 16;

/// The part of a level that no other crate can name, and so none can implement.
pub trait Vector: Word {
    /// A level whose vector has 32 or 64 bytes has AVX or AVX-512F.
    const COUNT: usize;

    fn words(&self) -> &[u32];
    fn words_mut(&mut self) -> &mut [u32];

    /// If the level has the instruction: in each lane of `mask`, the word that lies `scale` times this
    /// lane's bytes past `start`, and zeros in the rest.
    ///
    /// # Safety
    ///
    /// `scale` is 2 or 4. Those words are valid, and no other thread writes them.
    #[inline(always)]
    unsafe fn gather(self, _mask: Self, _start: *const u8, _scale: usize) -> Option<Self> {
        None
    }

    /// If the level has the instruction, writes the lanes of `mask` and gives `true`.
    ///
    /// # Safety
    ///
    /// A whole vector at `start` is valid, and any other thread reaches it only atomically.
    #[inline(always)]
    unsafe fn store_masked(self, _mask: Self, _start: *mut u8) -> bool {
        false
    }
}

/// The vector of one level. To have one, or its [`Lanes::Simd`], proves that the machine has that
/// level's instructions. Where there is one for a method, the level overrides it.
pub trait Lanes: Vector {
    type Simd: Copy;

    fn simd(self) -> Self::Simd;
    fn splat(simd: Self::Simd, word: u32) -> Self;

    /// Calls `work` with the level's instructions turned on.
    fn vectorize<R>(simd: Self::Simd, work: impl FnOnce() -> R) -> R;

    /// The same, in a function of its own. LLVM's time grows faster than a function's length.
    #[inline(never)]
    fn apart<R>(simd: Self::Simd, work: impl FnOnce() -> R) -> R {
        Self::vectorize(simd, work)
    }

    /// `first` in lane 0, and `step` more in each next one.
    #[inline]
    fn ramp(simd: Self::Simd, first: u32, step: u32) -> Self {
        const POSITIONS: [u32; MOST_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        vectorized!(Self, simd, {
            let mut positions = Self::splat(simd, 0);
            positions.words_mut().copy_from_slice(&POSITIONS[..Self::COUNT]);
            positions.mul_u32(Self::splat(simd, step)).add_u32(Self::splat(simd, first))
        })
    }

    /// Which lanes are invocations, in a subgroup that starts at `first` of a workgroup of `size`.
    #[inline]
    fn present(simd: Self::Simd, first: u32, size: u32) -> Self {
        if size.is_multiple_of(lane_count::<Self>()) {
            Self::splat(simd, u32::MAX)
        } else {
            Self::ramp(simd, first, 1).lt_u32(Self::splat(simd, size))
        }
    }

    #[inline]
    fn first(self) -> u32 {
        self.words()[0]
    }

    /// One bit for each lane that is true.
    #[inline]
    fn bits(self) -> u32 {
        self.words().iter().rev().fold(0, |bits, word| bits << 1 | word >> 31)
    }

    /// The same mask. Where LLVM sees that one is made of truth values, it may pack and unpack it.
    #[inline]
    fn opaque(self) -> Self {
        self
    }

    /// Has the value computed here, and no later.
    #[inline]
    fn pin(self) {}

    #[inline]
    fn any(self) -> bool {
        self.bits() != 0
    }

    #[inline]
    fn all(self) -> bool {
        self.bits() == (1 << Self::COUNT) - 1
    }

    /// `then` in the lanes that are true, and `otherwise` in the rest.
    #[inline]
    fn select(self, then: Self, otherwise: Self) -> Self {
        then.and(self).or(otherwise.and_not(self))
    }

    /// The quotients of `u32`s. No level has that instruction, but an `f64` holds them exactly.
    #[inline]
    fn divide(self, divisor: Self) -> Self {
        /// From here on, the low bits of an `f64` are its value as an integer.
        const WHOLE: f64 = (1u64 << 52) as f64;
        Self::map([self, divisor], |[a, b]| {
            [((f64::from(a) / f64::from(b)).floor() + WHOLE).to_bits() as u32]
        })[0]
    }

    /// The same for one divisor, whose reciprocal then leaves the loops.
    #[inline]
    fn divide_by(self, divisor: u32) -> Self {
        vectorized!(Self, self.simd(), divide_by(self, divisor))
    }

    /// `sum`, plus the dot product of these four `u8`s and four `i8`s.
    #[inline]
    fn dot_u8i8(self, signed: Self, sum: Self) -> Self {
        Self::map([self, signed, sum], |[unsigned, signed, sum]| {
            let product =
                |at: u32| i32::from((unsigned >> at) as u8) * i32::from((signed >> at) as i8);
            [sum.wrapping_add_signed(product(0) + product(8) + product(16) + product(24))]
        })[0]
    }

    /// The same for the bytes' low halves and `first`, and for their high halves and `second`.
    #[inline]
    fn dot_u4i8(self, first: Self, second: Self, sum: Self) -> Self {
        let [low, high] = [self, self.shr_u32(word(self, 4))];
        let sum = low.and(word(self, 0x0f0f_0f0f)).dot_u8i8(first, sum);
        high.and(word(self, 0x0f0f_0f0f)).dot_u8i8(second, sum)
    }

    /// `sum`, plus the dot product of two pairs of `i16`s.
    #[inline]
    fn dot_i16(self, other: Self, sum: Self) -> Self {
        Self::map([self, other, sum], |[a, b, sum]| {
            let product = |at: u32| i32::from((a >> at) as i16) * i32::from((b >> at) as i16);
            [sum.wrapping_add_signed(product(0)).wrapping_add_signed(product(16))]
        })[0]
    }

    /// For each of these bytes, the one that its low half names. Each four lanes of `table` hold all 16.
    #[inline]
    fn look_up(self, table: Self) -> Self {
        let table = [table.lane(0), table.lane(1), table.lane(2), table.lane(3)];
        Self::map([self], |[indices]| [look_up(table, indices)])[0]
    }

    #[inline]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.mul_f32(factor).add_f32(addend)
    }

    /// The `f16` in the low bits, as an `f32`.
    #[inline]
    fn widen_f16(self) -> Self {
        vectorized!(Self, self.simd(), widen_f16(self))
    }

    /// The word of one lane. A lane past the last counts on from the first.
    #[inline]
    fn lane(self, lane: u32) -> u32 {
        self.words()[lane as usize % Self::COUNT]
    }

    /// [`Lanes::lane`] for each of `lanes`.
    #[inline]
    fn shuffle(self, lanes: Self) -> Self {
        Self::map([lanes], |[lane]| [self.lane(lane)])[0]
    }

    /// The low byte of each lane, side by side from the first. The rest is unspecified.
    #[inline]
    fn low_bytes(self) -> Self {
        let mut packed = self;
        for (byte, word) in
            bytemuck::cast_slice_mut::<u32, u8>(packed.words_mut()).iter_mut().zip(self.words())
        {
            *byte = *word as u8;
        }
        packed
    }

    /// The even words of the two, and then the odd ones.
    #[inline]
    fn deinterleave(self, next: Self) -> [Self; 2] {
        let word = |i: u32| if (i as usize) < Self::COUNT { self.lane(i) } else { next.lane(i) };
        Self::map([Self::ramp(self.simd(), 0, 2)], |[even]| [word(even), word(even + 1)])
    }

    /// Undoes [`Lanes::deinterleave`].
    #[inline]
    fn interleave(self, odd: Self) -> [Self; 2] {
        let word = |i: u32| if i.is_multiple_of(2) { self.lane(i / 2) } else { odd.lane(i / 2) };
        Self::map([Self::ramp(self.simd(), 0, 1)], |[i]| [word(i), word(i + lane_count::<Self>())])
    }
}

#[inline(always)]
pub const fn lane_count<S: Lanes>() -> u32 {
    const { assert!(S::COUNT <= MOST_LANES) };
    S::COUNT as u32
}

#[inline(always)]
pub(in crate::simd) fn map_lanes<S: Lanes, const N: usize, const M: usize>(
    operands: [S; N],
    apply: impl Fn([u32; N]) -> [u32; M],
) -> [S; M] {
    let mut results = [operands[0]; M];
    for lane in 0..S::COUNT {
        let words = apply(words_in(&operands, lane));
        for index in 0..M {
            results[index].words_mut()[lane] = words[index];
        }
    }
    results
}

/// The word that each value has in one lane.
#[inline(always)]
pub(super) fn words_in<S: Lanes, const N: usize>(values: &[S; N], lane: usize) -> [u32; N] {
    let mut words = [0; N];
    for index in 0..N {
        words[index] = values[index].words()[lane];
    }
    words
}

pub(super) const SIGN: u32 = 1 << 31;

/// A constant, in as many lanes as `like` has.
#[inline(always)]
pub(super) fn word<S: Lanes>(like: S, word: u32) -> S {
    S::splat(like.simd(), word)
}

#[inline(always)]
pub(super) fn float<S: Lanes>(like: S, value: f32) -> S {
    word(like, value.to_bits())
}

#[inline(always)]
fn widen_f16<S: Lanes>(x: S) -> S {
    // Moves the exponent's bias from 15 to 127.
    let rebias = word(x, (127 - 15) << 23);
    let (magnitude, sign) = (x.and(word(x, 0x7fff)), x.shl_u32(word(x, 16)).and(word(x, SIGN)));
    let normal = magnitude.shl_u32(word(x, 13)).add_u32(rebias);
    let tiny = magnitude.i32_to_f32().mul_f32(float(x, 1.0 / (1 << 24) as f32));
    let finite = magnitude.lt_i32(word(x, 0x400)).select(tiny, normal);
    magnitude.lt_i32(word(x, 0x7c00)).select(finite, normal.add_u32(rebias)).or(sign)
}

/// `(x + ½) / divisor` is further from a whole number than its rounding errors reach.
#[inline(always)]
fn divide_by<S: Lanes>(x: S, divisor: u32) -> S {
    const WHOLE: f64 = (3u64 << 51) as f64;
    let reciprocal = f64::from(divisor).recip();
    if x.shr_u32(word(x, 21)).eq_u32(word(x, 0)).all() {
        return x
            .i32_to_f32()
            .add_f32(float(x, 0.5))
            .mul_f32(float(x, reciprocal as f32))
            .f32_to_i32();
    }
    let shift = 0.5 * reciprocal - 0.5;
    S::map([x], |[x]| [(f64::from(x) * reciprocal + shift + WHOLE).to_bits() as u32])[0]
}
