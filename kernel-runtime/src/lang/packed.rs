//! Packing, unpacking and dot products of small numbers in a `u32`. The first number is in the lowest bits.

use std::array::from_fn;

use kernel_macros::builtin;

use crate::{bf16, device, f16};

/// The dot product of two vectors of four packed `i8`s, like CUDA's `__dp4a`. Many GPUs have an instruction for it.
#[builtin(intrinsic!(dot_i8))]
#[must_use]
pub fn dot_i8x4(a: u32, b: u32) -> i32 {
    unpack_i8x4(a).into_iter().zip(unpack_i8x4(b)).map(|(a, b)| i32::from(a) * i32::from(b)).sum()
}

/// The dot product of two vectors of four packed `u8`s. Many GPUs have an instruction for it.
#[builtin(intrinsic!(dot_u8))]
#[must_use]
pub fn dot_u8x4(a: u32, b: u32) -> u32 {
    unpack_u8x4(a).into_iter().zip(unpack_u8x4(b)).map(|(a, b)| u32::from(a) * u32::from(b)).sum()
}

/// Returns `sum` plus the dot product of four `u8`s and four `i8`s. The addition wraps.
///
/// It is one instruction on a CPU with VNNI.
#[builtin(intrinsic!(dot_u8i8))]
#[must_use]
pub fn dot_add_u8i8x4(unsigned: u32, signed: u32, sum: i32) -> i32 {
    let pairs = unpack_u8x4(unsigned).into_iter().zip(unpack_i8x4(signed));
    sum.wrapping_add(pairs.map(|(a, b)| i32::from(a) * i32::from(b)).sum())
}

/// Returns `sum` plus the dot product of eight unsigned 4-bit numbers and eight `i8`s. The additions wrap.
///
/// The low nibble of each byte is multiplied by an `i8` of `low`, and the high nibble by an `i8` of `high`.
///
/// On a CPU without VNNI, it takes half the time of two calls to [`dot_add_u8i8x4`](fn@dot_add_u8i8x4).
#[builtin(intrinsic!(dot_u4i8))]
#[must_use]
pub fn dot_add_u4i8x8(nibbles: u32, low: u32, high: u32, sum: i32) -> i32 {
    let sum = dot_add_u8i8x4(nibbles & 0x0f0f_0f0f, low, sum);
    dot_add_u8i8x4(nibbles >> 4 & 0x0f0f_0f0f, high, sum)
}

/// Returns `sum` plus the dot product of two pairs of `i16`s. The additions wrap.
#[builtin(intrinsic!(dot_i16))]
#[must_use]
pub fn dot_add_i16x2(a: u32, b: u32, sum: i32) -> i32 {
    let product = |at: u32| i32::from((a >> at) as i16) * i32::from((b >> at) as i16);
    sum.wrapping_add(product(0)).wrapping_add(product(16))
}

/// Replaces each of four bytes by the entry of `table` that its low four bits index.
///
/// The table is 16 bytes, packed in order. The lookup is one instruction on a CPU, if all
/// invocations have the same table.
#[builtin(intrinsic!(look_up))]
#[must_use]
pub fn look_up_u8x4(indices: u32, table: [u32; 4]) -> u32 {
    let entries = table.map(unpack_u8x4);
    pack_u8x4(unpack_u8x4(indices).map(|index| entries.as_flattened()[usize::from(index % 16)]))
}

/// Packs four bytes.
#[device]
#[must_use]
pub fn pack_u8x4([a, b, c, d]: [u8; 4]) -> u32 {
    a as u32 | (b as u32) << 8 | (c as u32) << 16 | (d as u32) << 24
}

/// Unpacks four bytes.
#[device]
#[must_use]
pub fn unpack_u8x4(word: u32) -> [u8; 4] {
    from_fn(|i| (word >> (8 * i)) as u8)
}

/// Packs four signed bytes.
#[device]
#[must_use]
pub fn pack_i8x4(values: [i8; 4]) -> u32 {
    pack_u8x4(values.map(i8::cast_unsigned))
}

/// Unpacks four signed bytes.
#[device]
#[must_use]
pub fn unpack_i8x4(word: u32) -> [i8; 4] {
    from_fn(|i| (word >> (8 * i)) as i8)
}

/// Packs four numbers from 0 to 1 as bytes from 0 to 255, as in an RGBA pixel. Values outside that range are clamped.
#[device]
#[must_use]
pub fn pack_unorm4(values: [f32; 4]) -> u32 {
    pack_u8x4(values.map(|value| (value * 255.0 + 0.5) as u8))
}

/// Unpacks four bytes as numbers from 0 to 1.
#[device]
#[must_use]
pub fn unpack_unorm4(word: u32) -> [f32; 4] {
    unpack_u8x4(word).map(|byte| byte as f32 / 255.0)
}

/// Packs four numbers from -1 to 1 as bytes from -127 to 127. Values outside that range are clamped.
#[device]
#[must_use]
pub fn pack_snorm4(values: [f32; 4]) -> u32 {
    pack_i8x4(values.map(|value| (value.clamp(-1.0, 1.0) * 127.0).round() as i8))
}

/// Unpacks four signed bytes as numbers from -1 to 1.
#[device]
#[must_use]
pub fn unpack_snorm4(word: u32) -> [f32; 4] {
    unpack_i8x4(word).map(|byte| byte.max(-127) as f32 / 127.0)
}

/// Packs two `f16`s.
#[device]
#[must_use]
pub fn pack_f16x2([low, high]: [f16; 2]) -> u32 {
    low.to_bits() as u32 | (high.to_bits() as u32) << 16
}

/// Unpacks two `f16`s.
#[device]
#[must_use]
pub fn unpack_f16x2(word: u32) -> [f16; 2] {
    from_fn(|i| f16::from_bits((word >> (16 * i)) as u16))
}

/// Packs two `bf16`s.
#[device]
#[must_use]
pub fn pack_bf16x2([low, high]: [bf16; 2]) -> u32 {
    low.to_bits() as u32 | (high.to_bits() as u32) << 16
}

/// Unpacks two `bf16`s.
#[device]
#[must_use]
pub fn unpack_bf16x2(word: u32) -> [bf16; 2] {
    from_fn(|i| bf16::from_bits((word >> (16 * i)) as u16))
}
