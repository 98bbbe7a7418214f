//! WebAssembly. An engine without its vectors refuses the whole module, so all that run have them.

use std::arch::wasm32::*;

level! {
    #[target_feature(enable = "simd128")]
    4 lanes in v128, if true;
    splat(word) = u32x4_splat(word);
    // A shift takes one count for all lanes. The optimiser finds those where the counts are equal.
    words {
        and(a, b) = v128_and(a, b);
        and_not(a, b) = v128_andnot(a, b);
        or(a, b) = v128_or(a, b);
        xor(a, b) = v128_xor(a, b);
        invert(a) = v128_not(a);

        add_u32(a, b) = u32x4_add(a, b);
        sub_u32(a, b) = u32x4_sub(a, b);
        mul_u32(a, b) = u32x4_mul(a, b);
        eq_u32(a, b) = u32x4_eq(a, b);
        lt_u32(a, b) = u32x4_lt(a, b);
        le_u32(a, b) = u32x4_le(a, b);
        min_u32(a, b) = u32x4_min(a, b);
        max_u32(a, b) = u32x4_max(a, b);
        u32_to_f32(a) = f32x4_convert_u32x4(a);

        lt_i32(a, b) = i32x4_lt(a, b);
        le_i32(a, b) = i32x4_le(a, b);
        min_i32(a, b) = i32x4_min(a, b);
        max_i32(a, b) = i32x4_max(a, b);
        abs_i32(a) = i32x4_abs(a);
        i32_to_f32(a) = f32x4_convert_i32x4(a);

        add_f32(a, b) = f32x4_add(a, b);
        sub_f32(a, b) = f32x4_sub(a, b);
        mul_f32(a, b) = f32x4_mul(a, b);
        div_f32(a, b) = f32x4_div(a, b);
        eq_f32(a, b) = f32x4_eq(a, b);
        lt_f32(a, b) = f32x4_lt(a, b);
        le_f32(a, b) = f32x4_le(a, b);
        min_f32(a, b) = f32x4_pmin(b, a);
        max_f32(a, b) = f32x4_pmax(b, a);
        abs_f32(a) = f32x4_abs(a);
        sqrt_f32(a) = f32x4_sqrt(a);
        floor_f32(a) = f32x4_floor(a);
        ceil_f32(a) = f32x4_ceil(a);
        trunc_f32(a) = f32x4_trunc(a);
        round_ties_even_f32(a) = f32x4_nearest(a);
        f32_to_u32(a) = u32x4_trunc_sat_f32x4(a);
        f32_to_i32(a) = i32x4_trunc_sat_f32x4(a);
    }
    lanes {
        bits(a) -> u32 = u32x4_bitmask(a).into();
        any(a) -> bool = v128_any_true(a);
        all(a) -> bool = u32x4_all_true(a);
        select(mask, a, b) = v128_bitselect(a, b, mask);
        dot_u8i8(unsigned, signed, sum) = {
            let even = i32x4_dot_i16x8(v128_and(unsigned, u16x8_splat(0xff)), even_bytes(signed));
            i32x4_add(sum, i32x4_add(even, i32x4_dot_i16x8(u16x8_shr(unsigned, 8), i16x8_shr(signed, 8))))
        };
        dot_u4i8(nibbles, first, second, sum) = {
            let times = |shift, signed| i16x8_mul(v128_and(u16x8_shr(nibbles, shift), u16x8_splat(15)), signed);
            let low = i16x8_add(times(0, even_bytes(first)), times(8, i16x8_shr(first, 8)));
            let high = i16x8_add(times(4, even_bytes(second)), times(12, i16x8_shr(second, 8)));
            i32x4_add(sum, i32x4_extadd_pairwise_i16x8(i16x8_add(low, high)))
        };
        dot_i16(a, b, sum) = i32x4_add(sum, i32x4_dot_i16x8(a, b));
        look_up(indices, table) = u8x16_swizzle(table, v128_and(indices, u8x16_splat(15)));
        deinterleave(a, b) -> [Register<DOTS>; 2] =
            [Register(u32x4_shuffle::<0, 2, 4, 6>(a, b)), Register(u32x4_shuffle::<1, 3, 5, 7>(a, b))];
        interleave(a, b) -> [Register<DOTS>; 2] =
            [Register(u32x4_shuffle::<0, 4, 1, 5>(a, b)), Register(u32x4_shuffle::<2, 6, 3, 7>(a, b))];
    }
}

/// The signed low byte of each 16 bits.
#[inline]
#[target_feature(enable = "simd128")]
fn even_bytes(bytes: v128) -> v128 {
    i16x8_shr(i16x8_shl(bytes, 8), 8)
}
