//! AArch64.

use std::arch::aarch64::*;
use std::arch::asm;

level! {
    #[target_feature(enable = "neon")]
    4 lanes in uint32x4_t, if std::arch::is_aarch64_feature_detected!("neon");
    dots if std::arch::is_aarch64_feature_detected!("dotprod");
    splat(word) = vdupq_n_u32(word);
    words {
        and(a, b) = vandq_u32(a, b);
        and_not(a, b) = vbicq_u32(a, b);
        or(a, b) = vorrq_u32(a, b);
        xor(a, b) = veorq_u32(a, b);
        invert(a) = vmvnq_u32(a);

        add_u32(a, b) = vaddq_u32(a, b);
        sub_u32(a, b) = vsubq_u32(a, b);
        mul_u32(a, b) = vmulq_u32(a, b);
        shl_u32(a, b) = vshlq_u32(a, vandq_s32(b, vdupq_n_s32(31)));
        shr_u32(a, b) = vshlq_u32(a, vnegq_s32(vandq_s32(b, vdupq_n_s32(31))));
        eq_u32(a, b) = vceqq_u32(a, b);
        lt_u32(a, b) = vcltq_u32(a, b);
        le_u32(a, b) = vcleq_u32(a, b);
        min_u32(a, b) = vminq_u32(a, b);
        max_u32(a, b) = vmaxq_u32(a, b);
        u32_to_f32(a) = vcvtq_f32_u32(a);

        shr_i32(a, b) = vshlq_s32(a, vnegq_s32(vandq_s32(b, vdupq_n_s32(31))));
        lt_i32(a, b) = vcltq_s32(a, b);
        le_i32(a, b) = vcleq_s32(a, b);
        min_i32(a, b) = vminq_s32(a, b);
        max_i32(a, b) = vmaxq_s32(a, b);
        abs_i32(a) = vabsq_s32(a);
        i32_to_f32(a) = vcvtq_f32_s32(a);

        add_f32(a, b) = vaddq_f32(a, b);
        sub_f32(a, b) = vsubq_f32(a, b);
        mul_f32(a, b) = vmulq_f32(a, b);
        div_f32(a, b) = vdivq_f32(a, b);
        eq_f32(a, b) = vceqq_f32(a, b);
        lt_f32(a, b) = vcltq_f32(a, b);
        le_f32(a, b) = vcleq_f32(a, b);
        // As for a single word. The instructions of these names differ on zeros and NaN.
        min_f32(a, b) = vbslq_f32(vcltq_f32(a, b), a, b);
        max_f32(a, b) = vbslq_f32(vcgtq_f32(a, b), a, b);
        abs_f32(a) = vabsq_f32(a);
        sqrt_f32(a) = vsqrtq_f32(a);
        floor_f32(a) = vrndmq_f32(a);
        ceil_f32(a) = vrndpq_f32(a);
        trunc_f32(a) = vrndq_f32(a);
        round_ties_even_f32(a) = vrndnq_f32(a);
        f32_to_u32(a) = vcvtq_u32_f32(a);
        f32_to_i32(a) = vcvtq_s32_f32(a);
    }
    lanes {
        bits(a) -> u32 = vaddvq_u32(vandq_u32(a, cast([1u32, 2, 4, 8])));
        any(a) -> bool = vmaxvq_u32(a) != 0;
        all(a) -> bool = vminvq_u32(a) != 0;
        select(mask, a, b) = vbslq_u32(mask, a, b);
        pin(a) -> () = {
            let vector: uint32x4_t = a;
            // SAFETY: there is no instruction.
            unsafe { asm!("/* {:v} */", in(vreg) vector, options(nomem, nostack, preserves_flags)) }
        };
        mul_add(a, b, c) = vfmaq_f32(c, a, b);
        // Both operands of the instructions are signed, so the unsigned one is taken 128 lower.
        dot_u8i8(unsigned, signed, sum) = {
            let (offset, zero) = (vdupq_n_s8(i8::MIN), vdupq_n_s32(0));
            // SAFETY: such a register proves the extension.
            unsafe { vsubq_s32(dot::<DOTS>(veorq_s8(unsigned, offset), signed, sum), dot::<DOTS>(offset, signed, zero)) }
        };
        dot_u4i8(nibbles, first, second, sum) = {
            let (low, high) = (vandq_u8(nibbles, vdupq_n_u8(15)), vshrq_n_u8::<4>(nibbles));
            // SAFETY: such a register proves the extension.
            unsafe { dot::<DOTS>(cast(high), second, dot::<DOTS>(cast(low), first, sum)) }
        };
        dot_i16(a, b, sum) = {
            let low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
            vaddq_s32(sum, vpaddq_s32(low, vmull_high_s16(a, b)))
        };
        look_up(indices, table) = vqtbl1q_u8(table, vandq_u8(indices, vdupq_n_u8(15)));
        deinterleave(a, b) -> [Register<DOTS>; 2] = [Register(vuzp1q_u32(a, b)), Register(vuzp2q_u32(a, b))];
        interleave(a, b) -> [Register<DOTS>; 2] = [Register(vzip1q_u32(a, b)), Register(vzip2q_u32(a, b))];
    }
}

/// Adds the dot products of fours of bytes.
///
/// # Safety
///
/// With `DOTS`, the machine has the dot product extension.
#[inline]
#[target_feature(enable = "neon")]
unsafe fn dot<const DOTS: bool>(a: int8x16_t, b: int8x16_t, mut sum: int32x4_t) -> int32x4_t {
    if !DOTS {
        let low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)));
        return vaddq_s32(sum, vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(a, b))));
    }
    // SAFETY: by this function's contract.
    unsafe {
        asm!(
            ".arch_extension dotprod", "sdot {:v}.4s, {:v}.16b, {:v}.16b",
            inout(vreg) sum, in(vreg) a, in(vreg) b, options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}
