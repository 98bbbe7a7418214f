//! Several small numbers in one `u32`, the first in the lowest bits.

use std::array::from_fn;

use kernel_macros::builtin;

use crate::{bf16, device, f16};

/// The dot product of two sets of four `i8`s. Many GPUs have an instruction for it.
#[builtin(intrinsic!(dot_i8))]
#[must_use]
pub fn dot_i8x4(a: u32, b: u32) -> i32 {
    unpack_i8x4(a).into_iter().zip(unpack_i8x4(b)).map(|(a, b)| i32::from(a) * i32::from(b)).sum()
}

/// The dot product of two sets of four `u8`s. Many GPUs have an instruction for it.
#[builtin(intrinsic!(dot_u8))]
#[must_use]
pub fn dot_u8x4(a: u32, b: u32) -> u32 {
    unpack_u8x4(a).into_iter().zip(unpack_u8x4(b)).map(|(a, b)| u32::from(a) * u32::from(b)).sum()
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

/// Packs four numbers from 0 to 1 as bytes from 0 to 255, as in an RGBA pixel. Others are clamped.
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

/// Packs four numbers from -1 to 1 as bytes from -127 to 127. Others are clamped.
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
