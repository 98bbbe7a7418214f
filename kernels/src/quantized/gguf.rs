//! From the blocks of a GGUF file to our own. Only the scales of its K types are rounded on the way.

use std::array::from_fn;

use kernel_runtime::f16;

use super::Quantization::{self, *};
use super::block::{BLOCK, PANEL};

/// Thirty-two values: their integers, counted from the least, and the block's floats.
struct Block {
    levels: [u8; BLOCK],
    scales: [f16; 2],
}

impl Quantization {
    /// The size of one block in a GGUF file, as `[values, bytes]`, or `None` if this is not a GGUF type.
    pub fn gguf_block(self) -> Option<[usize; 2]> {
        Some(match self {
            Int8 | Int4 => return None,
            Q8_0 => [32, 34],
            Q4_0 => [32, 18],
            Q4_1 => [32, 20],
            Q5_0 => [32, 22],
            Q5_1 => [32, 24],
            Q4K => [256, 144],
            Q5K => [256, 176],
            Q6K => [256, 210],
        })
    }
}

/// The words of a weight whose rows are whole blocks of the file. It fails at the row and the column
/// of a scale that is not finite.
pub fn repack(
    quantization: Quantization,
    [values, size]: [usize; 2],
    bytes: &[u8],
    [rows, depth]: [usize; 2],
) -> Result<Vec<u32>, [usize; 2]> {
    let (format, blocks) = (quantization.format(), depth / BLOCK);
    let (bits, len, parts) = (format.bits(), format.block_len(), values / BLOCK);
    let mut words = vec![0; rows.div_ceil(PANEL) * blocks * len];
    for (row, bytes) in bytes.chunks_exact((depth / values * size).max(1)).enumerate() {
        let (panel, lane) = (&mut words[row / PANEL * blocks * len..][..blocks * len], row % PANEL);
        for (index, words) in panel.chunks_exact_mut(len).enumerate() {
            let Block { levels, scales } =
                decode(quantization, &bytes[index / parts * size..][..size], index % parts);
            if !scales.iter().all(|scale| scale.is_finite()) {
                return Err([row, index * BLOCK]);
            }
            for (word, own) in encode(bits, levels).into_iter().take(bits).enumerate() {
                words[word * PANEL + lane] = own;
            }
            for (words, scale) in words[bits * PANEL..].chunks_mut(PANEL / 2).zip(scales) {
                words[lane / 2] |= u32::from(scale.to_bits()) << (lane % 2 * 16);
            }
        }
    }
    Ok(words)
}

fn encode(bits: usize, levels: [u8; BLOCK]) -> [u32; 8] {
    const EACH_BYTE: u32 = 0x0101_0101;
    let fours = levels.as_chunks().0;
    let signed = from_fn(|index| u32::from_le_bytes(fours[index]) ^ EACH_BYTE << (bits - 1));
    if bits == 8 {
        return signed;
    }
    let (rest, mut words) = (bits - 4, [0; 8]);
    for (index, four) in signed.into_iter().enumerate() {
        words[index / 2] |= (four >> rest & (15 * EACH_BYTE)) << (index % 2 * 4);
        words[4 + index * rest / 8] |=
            (four & (((1 << rest) - 1) * EACH_BYTE)) << (index * rest % 8);
    }
    words
}

/// One `part` of a block of the file, which has eight in the K types.
fn decode(quantization: Quantization, bytes: &[u8], part: usize) -> Block {
    let float = |at: usize| f16::from_le_bytes([bytes[at], bytes[at + 1]]);
    let times = |at: usize, factor: f32| f16::from_f32(float(at).to_f32() * factor);
    let run = |at: usize| -> [u8; BLOCK] { from_fn(|k| bytes[at + k]) };
    // The first 16 values are in the bytes' low halves.
    let nibbles =
        |at: usize| -> [u8; BLOCK] { from_fn(|k| bytes[at + k % 16] >> (k / 16 * 4) & 15) };
    let with_fifth = |at: usize| {
        let (fifth, low) = (u32::from_le_bytes(from_fn(|n| bytes[at + n])), nibbles(at + 4));
        from_fn(|k| low[k] | ((fifth >> k & 1) as u8) << 4)
    };
    // Eight scales and eight minima of 6 bits share 12 bytes.
    let small = |is_minimum: bool| {
        let (own, shift) = (4 + part % 4 + 4 * usize::from(is_minimum), 4 * u8::from(is_minimum));
        f32::from(if part < 4 {
            bytes[own] & 63
        } else {
            bytes[8 + part] >> shift & 15 | bytes[own] >> 6 << 4
        })
    };
    let of_part = |at: usize| run(at + part / 2 * BLOCK).map(|byte| byte >> (part % 2 * 4) & 15);
    let (levels, scales) = match quantization {
        Int8 | Int4 | Q8_0 => (run(2).map(|byte| byte ^ 0x80), [float(0); 2]),
        Q4_0 => (nibbles(2), [float(0); 2]),
        Q4_1 => (nibbles(4), [float(0), float(2)]),
        Q5_0 => (with_fifth(2), [float(0); 2]),
        Q5_1 => (with_fifth(4), [float(0), float(2)]),
        Q4K => (of_part(16), [times(0, small(false)), times(2, -small(true))]),
        Q5K => {
            let (high, low) = (run(16), of_part(48));
            (
                from_fn(|k| low[k] | (high[k] >> part & 1) << 4),
                [times(0, small(false)), times(2, -small(true))],
            )
        }
        Q6K => {
            let (half, quarter) = (part / 4, part % 4);
            let (low, high) = (run(64 * half + quarter % 2 * BLOCK), run(128 + BLOCK * half));
            let level =
                |k: usize| low[k] >> (quarter / 2 * 4) & 15 | (high[k] >> (2 * quarter) & 3) << 4;
            (
                from_fn(level),
                from_fn(|n| times(208, bytes[192 + 2 * part + n].cast_signed().into())),
            )
        }
    };
    Block { levels, scales }
}
