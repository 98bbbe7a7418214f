//! x86-64 from Haswell, and from Zen.

use std::arch::asm;
use std::arch::x86_64::*;

const TWO_TO_THE_31: f32 = (1u32 << 31) as f32;

level! {
    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
    8 lanes in __m256i, if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt");
    dots if is_x86_feature_detected!("avxvnni");
    splat(word) = _mm256_set1_epi32(word.cast_signed());
    gather(start, scale, indices, mask) = match scale {
        2 => _mm256_mask_i32gather_epi32::<2>(_mm256_setzero_si256(), start, indices, mask),
        _ => _mm256_mask_i32gather_epi32::<4>(_mm256_setzero_si256(), start, indices, mask),
    };
    words {
        and(a, b) = _mm256_and_si256(a, b);
        and_not(a, b) = _mm256_andnot_si256(b, a);
        or(a, b) = _mm256_or_si256(a, b);
        xor(a, b) = _mm256_xor_si256(a, b);
        invert(a) = _mm256_xor_si256(a, _mm256_set1_epi32(-1));

        add_u32(a, b) = _mm256_add_epi32(a, b);
        sub_u32(a, b) = _mm256_sub_epi32(a, b);
        mul_u32(a, b) = _mm256_mullo_epi32(a, b);
        shl_u32(a, b) = _mm256_sllv_epi32(a, _mm256_and_si256(b, _mm256_set1_epi32(31)));
        shr_u32(a, b) = _mm256_srlv_epi32(a, _mm256_and_si256(b, _mm256_set1_epi32(31)));
        eq_u32(a, b) = _mm256_cmpeq_epi32(a, b);
        lt_u32(a, b) = {
            let sign = _mm256_set1_epi32(i32::MIN);
            _mm256_cmpgt_epi32(_mm256_xor_si256(b, sign), _mm256_xor_si256(a, sign))
        };
        le_u32(a, b) = _mm256_cmpeq_epi32(_mm256_min_epu32(a, b), a);
        min_u32(a, b) = _mm256_min_epu32(a, b);
        max_u32(a, b) = _mm256_max_epu32(a, b);
        u32_to_f32(a) = {
            let high = _mm256_cvtepi32_ps(_mm256_srli_epi32::<16>(a));
            let low = _mm256_cvtepi32_ps(_mm256_and_si256(a, _mm256_set1_epi32(0xffff)));
            _mm256_fmadd_ps(high, _mm256_set1_ps(65536.0), low)
        };

        shr_i32(a, b) = _mm256_srav_epi32(a, _mm256_and_si256(b, _mm256_set1_epi32(31)));
        lt_i32(a, b) = _mm256_cmpgt_epi32(b, a);
        le_i32(a, b) = _mm256_cmpeq_epi32(_mm256_min_epi32(a, b), a);
        min_i32(a, b) = _mm256_min_epi32(a, b);
        max_i32(a, b) = _mm256_max_epi32(a, b);
        abs_i32(a) = _mm256_abs_epi32(a);
        i32_to_f32(a) = _mm256_cvtepi32_ps(a);

        add_f32(a, b) = _mm256_add_ps(a, b);
        sub_f32(a, b) = _mm256_sub_ps(a, b);
        mul_f32(a, b) = _mm256_mul_ps(a, b);
        div_f32(a, b) = _mm256_div_ps(a, b);
        eq_f32(a, b) = _mm256_cmp_ps::<_CMP_EQ_OQ>(a, b);
        lt_f32(a, b) = _mm256_cmp_ps::<_CMP_LT_OQ>(a, b);
        le_f32(a, b) = _mm256_cmp_ps::<_CMP_LE_OQ>(a, b);
        min_f32(a, b) = _mm256_min_ps(a, b);
        max_f32(a, b) = _mm256_max_ps(a, b);
        abs_f32(a) = _mm256_and_si256(a, _mm256_set1_epi32(i32::MAX));
        sqrt_f32(a) = _mm256_sqrt_ps(a);
        floor_f32(a) = _mm256_floor_ps(a);
        ceil_f32(a) = _mm256_ceil_ps(a);
        trunc_f32(a) = _mm256_round_ps::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>(a);
        round_ties_even_f32(a) = _mm256_round_ps::<_MM_FROUND_NO_EXC>(a);
        f32_to_u32(a) = {
            // From 2³¹ on, the signed conversion gives the sign bit alone.
            let low = _mm256_cvttps_epi32(a);
            let rest = _mm256_cvttps_epi32(_mm256_sub_ps(a, _mm256_set1_ps(TWO_TO_THE_31)));
            _mm256_or_si256(low, _mm256_and_si256(rest, _mm256_srai_epi32::<31>(low)))
        };
        f32_to_i32(a) = _mm256_cvttps_epi32(a);
    }
    lanes {
        bits(a) -> u32 = _mm256_movemask_ps(a).cast_unsigned();
        opaque(a) = hidden(a);
        select(mask, a, b) = _mm256_blendv_ps(b, a, mask);
        pin(a) -> () = {
            let vector: __m256i = a;
            // SAFETY: there is no instruction.
            unsafe { asm!("/* {} */", in(ymm_reg) vector, options(nomem, nostack, preserves_flags)) }
        };
        mul_add(a, b, c) = _mm256_fmadd_ps(a, b, c);
        widen_f16(a) = {
            let low = _mm256_and_si256(a, _mm256_set1_epi32(0xffff));
            let second = _mm256_extracti128_si256::<1>(low);
            _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), second))
        };
        low_bytes(a) = {
            let in_halves = _mm256_shuffle_epi8(a, _mm256_set1_epi32(0x0c08_0400));
            _mm256_permutevar8x32_epi32(in_halves, _mm256_set1_epi64x(4 << 32))
        };
        shuffle(a, lanes) = _mm256_permutevar8x32_epi32(a, lanes);
        dot_u8i8(unsigned, signed, sum) = if DOTS {
            // SAFETY: such a register proves the extension.
            unsafe { vnni(unsigned, signed, sum) }
        } else {
            // As 16-bit numbers, because `maddubs` would saturate.
            let even = _mm256_and_si256(unsigned, _mm256_set1_epi16(0xff));
            let signed_even = _mm256_maddubs_epi16(_mm256_set1_epi16(1), signed);
            let odd = _mm256_madd_epi16(_mm256_srli_epi16::<8>(unsigned), _mm256_srai_epi16::<8>(signed));
            hidden(_mm256_add_epi32(sum, _mm256_add_epi32(_mm256_madd_epi16(even, signed_even), odd)))
        };
        dot_u4i8(nibbles, first, second, sum) = {
            let low = _mm256_and_si256(nibbles, _mm256_set1_epi8(15));
            let high = _mm256_and_si256(_mm256_srli_epi16::<4>(nibbles), _mm256_set1_epi8(15));
            if DOTS {
                // SAFETY: such a register proves the extension.
                unsafe { vnni(high, second, vnni(low, first, sum)) }
            } else {
                let pairs = _mm256_add_epi16(_mm256_maddubs_epi16(low, first), _mm256_maddubs_epi16(high, second));
                hidden(_mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1))))
            }
        };
        dot_i16(a, b, sum) = _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
        look_up(indices, table) = _mm256_shuffle_epi8(table, _mm256_and_si256(indices, _mm256_set1_epi8(15)));
        // Each half of a vector is shuffled by itself, and then the parts are put in order.
        deinterleave(a, b) -> [Register<DOTS>; 2] = {
            let (even, odd) = (_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b));
            let order = _mm256_permute4x64_epi64::<0xd8>;
            [Register(order(cast(even))), Register(order(cast(odd)))]
        };
        interleave(a, b) -> [Register<DOTS>; 2] = {
            let (low, high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let first = _mm256_permute2x128_si256::<0x20>(low, high);
            [Register(first), Register(_mm256_permute2x128_si256::<0x31>(low, high))]
        };
    }
}

/// The same vector. LLVM would reorder a chain of sums that it could see, and run out of registers.
#[inline]
#[target_feature(enable = "avx2")]
fn hidden(mut vector: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe {
        asm!("/* {} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
    };
    vector
}

/// # Safety
///
/// The machine has AVX-VNNI.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn vnni(unsigned: __m256i, signed: __m256i, mut sum: __m256i) -> __m256i {
    // SAFETY: by this function's contract.
    unsafe {
        asm!(
            "{{vex}} vpdpbusd {}, {}, {}", inout(ymm_reg) sum, in(ymm_reg) unsigned, in(ymm_reg) signed,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}
