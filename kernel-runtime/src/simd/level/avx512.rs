//! x86-64 from Skylake's server processors, and from Zen 4.

use std::arch::asm;
use std::arch::x86_64::*;

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

level! {
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
    16 lanes in __m512i, if super::avx2::Proof::new().is_some()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl");
    dots if is_x86_feature_detected!("avx512vnni");
    splat(word) = _mm512_set1_epi32(word.cast_signed());
    gather(start, scale, indices, mask) = match (scale, _mm512_movepi32_mask(mask)) {
        (2, mask) => _mm512_mask_i32gather_epi32::<2>(_mm512_setzero_si512(), mask, indices, start),
        (_, mask) => _mm512_mask_i32gather_epi32::<4>(_mm512_setzero_si512(), mask, indices, start),
    };
    store_masked = store_masked;
    words {
        and(a, b) = _mm512_and_si512(a, b);
        and_not(a, b) = _mm512_andnot_si512(b, a);
        or(a, b) = _mm512_or_si512(a, b);
        xor(a, b) = _mm512_xor_si512(a, b);
        invert(a) = _mm512_xor_si512(a, _mm512_set1_epi32(-1));

        add_u32(a, b) = _mm512_add_epi32(a, b);
        sub_u32(a, b) = _mm512_sub_epi32(a, b);
        mul_u32(a, b) = _mm512_mullo_epi32(a, b);
        shl_u32(a, b) = _mm512_sllv_epi32(a, _mm512_and_si512(b, _mm512_set1_epi32(31)));
        shr_u32(a, b) = _mm512_srlv_epi32(a, _mm512_and_si512(b, _mm512_set1_epi32(31)));
        eq_u32(a, b) = _mm512_movm_epi32(_mm512_cmpeq_epi32_mask(a, b));
        lt_u32(a, b) = _mm512_movm_epi32(_mm512_cmplt_epu32_mask(a, b));
        le_u32(a, b) = _mm512_movm_epi32(_mm512_cmple_epu32_mask(a, b));
        min_u32(a, b) = _mm512_min_epu32(a, b);
        max_u32(a, b) = _mm512_max_epu32(a, b);
        u32_to_f32(a) = _mm512_cvtepu32_ps(a);

        shr_i32(a, b) = _mm512_srav_epi32(a, _mm512_and_si512(b, _mm512_set1_epi32(31)));
        lt_i32(a, b) = _mm512_movm_epi32(_mm512_cmplt_epi32_mask(a, b));
        le_i32(a, b) = _mm512_movm_epi32(_mm512_cmple_epi32_mask(a, b));
        min_i32(a, b) = _mm512_min_epi32(a, b);
        max_i32(a, b) = _mm512_max_epi32(a, b);
        abs_i32(a) = _mm512_abs_epi32(a);
        i32_to_f32(a) = _mm512_cvtepi32_ps(a);

        add_f32(a, b) = _mm512_add_ps(a, b);
        sub_f32(a, b) = _mm512_sub_ps(a, b);
        mul_f32(a, b) = _mm512_mul_ps(a, b);
        div_f32(a, b) = _mm512_div_ps(a, b);
        eq_f32(a, b) = _mm512_movm_epi32(_mm512_cmp_ps_mask::<_CMP_EQ_OQ>(a, b));
        lt_f32(a, b) = _mm512_movm_epi32(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b));
        le_f32(a, b) = _mm512_movm_epi32(_mm512_cmp_ps_mask::<_CMP_LE_OQ>(a, b));
        min_f32(a, b) = _mm512_min_ps(a, b);
        max_f32(a, b) = _mm512_max_ps(a, b);
        abs_f32(a) = _mm512_abs_ps(a);
        sqrt_f32(a) = _mm512_sqrt_ps(a);
        floor_f32(a) = _mm512_roundscale_ps::<{ NEAREST | _MM_FROUND_TO_NEG_INF }>(a);
        ceil_f32(a) = _mm512_roundscale_ps::<{ NEAREST | _MM_FROUND_TO_POS_INF }>(a);
        trunc_f32(a) = _mm512_roundscale_ps::<{ NEAREST | _MM_FROUND_TO_ZERO }>(a);
        round_ties_even_f32(a) = _mm512_roundscale_ps::<NEAREST>(a);
        f32_to_u32(a) = _mm512_cvttps_epu32(a);
        f32_to_i32(a) = _mm512_cvttps_epi32(a);
    }
    lanes {
        bits(a) -> u32 = _mm512_movepi32_mask(a).into();
        select(mask, a, b) = {
            // LLVM 22 can give a masked `vpternlog` the wrong truth table (llvm-project 157929). It
            // makes one only if it sees that one side of a choice is an operand of the other.
            _mm512_mask_blend_epi32(_mm512_movepi32_mask(mask), hidden(b), a)
        };
        pin(a) -> () = {
            let vector: __m512i = a;
            // SAFETY: there is no instruction.
            unsafe { asm!("/* {} */", in(zmm_reg) vector, options(nomem, nostack, preserves_flags)) }
        };
        mul_add(a, b, c) = _mm512_fmadd_ps(a, b, c);
        widen_f16(a) = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(a));
        low_bytes(a) = _mm512_zextsi128_si512(_mm512_cvtepi32_epi8(a));
        shuffle(a, lanes) = _mm512_permutexvar_epi32(lanes, a);
        dot_u8i8(unsigned, signed, sum) = if DOTS {
            // SAFETY: such a register proves the extension.
            unsafe { vnni(unsigned, signed, sum) }
        } else {
            let even = _mm512_and_si512(unsigned, _mm512_set1_epi16(0xff));
            let signed_even = _mm512_maddubs_epi16(_mm512_set1_epi16(1), signed);
            let odd = _mm512_madd_epi16(_mm512_srli_epi16::<8>(unsigned), _mm512_srai_epi16::<8>(signed));
            hidden(_mm512_add_epi32(sum, _mm512_add_epi32(_mm512_madd_epi16(even, signed_even), odd)))
        };
        dot_u4i8(nibbles, first, second, sum) = {
            let low = _mm512_and_si512(nibbles, _mm512_set1_epi8(15));
            let high = _mm512_and_si512(_mm512_srli_epi16::<4>(nibbles), _mm512_set1_epi8(15));
            if DOTS {
                // SAFETY: such a register proves the extension.
                unsafe { vnni(high, second, vnni(low, first, sum)) }
            } else {
                let pairs = _mm512_add_epi16(_mm512_maddubs_epi16(low, first), _mm512_maddubs_epi16(high, second));
                hidden(_mm512_add_epi32(sum, _mm512_madd_epi16(pairs, _mm512_set1_epi16(1))))
            }
        };
        dot_i16(a, b, sum) = _mm512_add_epi32(sum, _mm512_madd_epi16(a, b));
        look_up(indices, table) = _mm512_shuffle_epi8(table, _mm512_and_si512(indices, _mm512_set1_epi8(15)));
        deinterleave(a, b) -> [Register<DOTS>; 2] = [
            Register(_mm512_permutex2var_epi32(a, picks(|lane| 2 * lane), b)),
            Register(_mm512_permutex2var_epi32(a, picks(|lane| 2 * lane + 1), b)),
        ];
        interleave(a, b) -> [Register<DOTS>; 2] = [
            Register(_mm512_permutex2var_epi32(a, picks(|lane| lane % 2 * 16 + lane / 2), b)),
            Register(_mm512_permutex2var_epi32(a, picks(|lane| lane % 2 * 16 + lane / 2 + 8), b)),
        ];
    }
}

#[inline(always)]
fn picks(pick: impl Fn(u32) -> u32) -> __m512i {
    let mut picks = [0; 16];
    for lane in 0..16 {
        picks[lane as usize] = pick(lane);
    }
    cast(picks)
}

/// The same vector, of which LLVM then knows nothing.
#[inline]
#[target_feature(enable = "avx512f")]
fn hidden(mut vector: __m512i) -> __m512i {
    // SAFETY: there is no instruction.
    unsafe {
        asm!("/* {} */", inout(zmm_reg) vector, options(pure, nomem, nostack, preserves_flags))
    };
    vector
}

/// # Safety
///
/// The machine has AVX-512 VNNI.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn vnni(unsigned: __m512i, signed: __m512i, mut sum: __m512i) -> __m512i {
    // SAFETY: by this function's contract.
    unsafe {
        asm!(
            "vpdpbusd {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) unsigned, in(zmm_reg) signed,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

/// In assembly, as are all vector accesses that may race.
///
/// # Safety
///
/// The vector at `place` is valid.
#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
unsafe fn store_masked(place: *mut u8, words: __m512i, mask: __m512i) {
    // SAFETY: by this function's contract.
    unsafe {
        asm!(
            "vmovups [{}] {{{}}}, {}", in(reg) place, in(kreg) _mm512_movepi32_mask(mask), in(zmm_reg) words,
            options(nostack, preserves_flags),
        );
    }
}
