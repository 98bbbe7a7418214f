//! The `packed` and `native` modules.

use kernel_runtime::prelude::*;
use kernel_tests::assert_close;

use crate::support::map;

#[device]
fn packing(a: u32, b: u32) -> [u32; 10] {
    let (x, y) = (a.wrapping_mul(0x1f3b_2d97) ^ 0x80, !b.wrapping_mul(0x2545_f491));
    let reals = [a as f32 * 0.125 - 0.25, b as f32 * -0.125, 0.5, f32::NAN];
    let ([p, q, r, s], [t, u, v, w]) = (packed::unpack_u8x4(x), packed::unpack_i8x4(y));
    let ([low, high], [brain_low, brain_high]) =
        (packed::unpack_f16x2(x & 0xbfff_bfff), packed::unpack_bf16x2(y));
    [
        packed::dot_i8x4(x, y) as u32,
        packed::dot_u8x4(x, y),
        packed::pack_u8x4([s, p, q, r]),
        packed::pack_i8x4([w, t, u, v]),
        packed::pack_unorm4(reals),
        packed::pack_snorm4(reals),
        packed::pack_unorm4(packed::unpack_unorm4(x)),
        packed::pack_snorm4(packed::unpack_snorm4(x)),
        packed::pack_f16x2([high, low]),
        packed::pack_bf16x2([brain_high, brain_low]),
    ]
}

#[device]
fn integer_products(a: u32, b: u32) -> [u32; 6] {
    // The extremes of each type are where an instruction might saturate.
    let words = [
        0,
        u32::MAX,
        0x8080_8080,
        0x7f7f_7f7f,
        0x8000_8000,
        a.wrapping_mul(0x1f3b_2d97),
        b.wrapping_mul(0x2545_f491),
    ];
    let ([x, y], sum) = ([a, b].map(|n| words[n.min(5 + n % 2) as usize]), i32::MAX - a as i32);
    [
        packed::dot_add_u8i8x4(x, y, sum) as u32,
        packed::dot_add_u4i8x8(x, y, y.rotate_left(8), sum) as u32,
        packed::dot_add_i16x2(x, y, sum) as u32,
        packed::look_up_u8x4(x, [0x0302_0100, 0xf7f6_f5f4, 0x8b8a_8988, 0x4f4e_4d4c]),
        packed::look_up_u8x4(x, [y, !y, a, b]),
        packed::dot_i8x4(x, y) as u32 ^ packed::dot_u8x4(x, y),
    ]
}

agree! { packing -> [u32; 10], integer_products -> [u32; 6] }

#[kernel(workgroup_size = 16)]
fn copy_with_prefetches(x: &[u32], y: &mut [u32]) {
    let own = [x[global_id().x]; 2];
    native::prefetch(x, usize::MAX - global_id().x);
    native::prefetch(&x[1..], own[0] as usize);
    native::prefetch(y, 1000);
    native::prefetch(&own, 5);
    y[global_id().x] = own[1];
}

#[test]
fn a_prefetch_may_have_any_index() -> Result<(), Error> {
    let x = Vec::from_iter((0..32).map(|i| i << 27));
    assert_eq!(
        map(&device_or_skip!(), &x, |device, grid, x, y| copy_with_prefetches::launch(
            device, grid, x, y
        ))?,
        x
    );
    Ok(())
}

#[test]
fn the_first_number_has_the_lowest_bits() {
    assert_eq!(packed::pack_i8x4([1, 2, 3, -1]), 0xff03_0201);
    assert_eq!(packed::dot_i8x4(0x0000_02ff, 0x0000_0305), 1);
    assert_eq!(packed::dot_add_u8i8x4(0x0000_02ff, 0x0000_03ff, 10), -239);
    assert_eq!(packed::dot_add_u4i8x8(0x0000_f021, 0x0000_0903, 0x0000_ff05, 100), 98);
    assert_eq!(packed::dot_add_i16x2(0xffff_0002, 0x0003_0005, 1), 8);
    assert_eq!(packed::look_up_u8x4(0x1f04_0100, [0x0000_bbaa, 0xcc, 0, 0xdd00_0000]), 0xddcc_bbaa);
    assert_eq!(packed::pack_unorm4([0.0, 0.5, 1.0, 2.0]), 0xffff_8000);
    assert_eq!(packed::unpack_snorm4(0x0080_817f), [1.0, -1.0, -1.0, 0.0]);
    assert_eq!(packed::pack_f16x2([f16::ONE, f16::NEG_ZERO]), 0x8000_3c00);
}

#[device]
fn bare(x: f32) -> [f32; 13] {
    [
        native::min(x, 1.0),
        native::max(x, 1.0),
        native::round(x * 5.0),
        native::inverse_sqrt(x),
        native::exp(x),
        native::exp2(x),
        native::ln(x),
        native::log2(x),
        native::powf(x, 1.5),
        native::sin(x),
        native::cos(x),
        native::tan(x * 0.25),
        native::tanh(x),
    ]
}

#[kernel(workgroup_size = 4)]
fn apply_bare(x: &[f32], y: &mut [[f32; 13]]) {
    let i = global_id().x;
    y[i] = if i == 0 { bare(0.5) } else { bare(x[i]) };
}

#[test]
fn native_functions_hold_within_their_domains() -> Result<(), Error> {
    let inputs = [0.5, 0.125, 1.5, 2.5];
    let results =
        map(&device_or_skip!(), &inputs, |d, grid, x, y| apply_bare::launch(d, grid, x, y))?;
    for (x, actual) in inputs.into_iter().zip(results) {
        // WGSL's sine and cosine are within 2⁻¹¹, and the tangent has the error of both.
        assert_close(&actual, &bare(x).map(f64::from), 1.0 / 1024.0);
    }
    Ok(())
}
