//! How a quantised weight lies in memory, and the kernels that pack and unpack it.
//!
//! A *block* is 32 values along K of one row of the weight: a `bf16` scale, and as many words as a
//! value has bits. Sixteen rows form a *panel*, in which their words lie side by side. So
//! neighbouring invocations take neighbouring rows, and need not add up their sums. A word of 4-bit
//! values has the first four in its bytes' low halves, so that a mask makes four 8-bit ones of them.
//!
//! A value is the scale times its integer's share of `reach`. So the scale is near the block's greatest
//! magnitude. The step between two integers could be subnormal, and drivers flush those to zero.

use kernel_runtime::prelude::*;

use crate::format::Format;

#[device]
pub const BLOCK: usize = 32;

#[device]
pub const PANEL: usize = 16;

/// One block of each row of a panel.
#[device]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Blocks<const BITS: usize> {
    pub words: [[u32; PANEL]; BITS],
    pub scales: [bf16; PANEL],
}

/// The lowest bit of a block's value `k`, in its word.
#[device]
fn position<const BITS: usize>(k: usize) -> usize {
    k % 4 * 8 + if BITS == 4 { k & 4 } else { 0 }
}

/// The signed integer for a block's value `k`.
#[device]
pub fn level<const BITS: usize>(words: [u32; BITS], k: usize) -> f32 {
    ((words[k * BITS / 32] << (32 - BITS - position::<BITS>(k))) as i32 >> (32 - BITS)) as f32
}

/// The four values of a word that include value `k`, as signed bytes whose reach is 128.
#[device]
pub fn bytes(format: Format, word: u32, k: usize) -> u32 {
    if format == Format::Int8 { word } else { (word << (!k & 4)) & 0xf0f0_f0f0 }
}

/// Those values over their reach. They are made from the bits, as a driver could move a division past
/// the multiplication by the scale, which might then overflow.
#[device]
pub fn shares(format: Format, word: u32, k: usize) -> Vec4<f32> {
    let from_least = packed::unpack_u8x4(bytes(format, word, k) ^ 0x8080_8080);
    from_least.map(|byte| f32::from_bits(2.0f32.to_bits() | u32::from(byte) << 15) - 3.0).into()
}

/// The most negative integer is minus this, and the most positive is one less.
#[device]
pub fn reach<const BITS: usize>() -> f32 {
    (1 << (BITS - 1)) as f32
}

/// The integer that stands for `value`, if 1 stands for `step`.
#[device]
fn nearest<const BITS: usize>(value: f32, step: f32) -> f32 {
    let level = native::round(value / if step == 0.0 { 1.0 } else { step });
    native::min(native::max(level, -reach::<BITS>()), reach::<BITS>() - 1.0)
}

/// The block's `extreme` goes to the negative end, which has one more level. Of a few scales that
/// put it near there, the best leaves the least error. The `values` have been multiplied by `unit`.
#[device]
fn best_scale<const BITS: usize>(values: &[f32; BLOCK], extreme: f32, unit: f32) -> f32 {
    let (mut scale, mut least) = (if extreme.is_finite() { 0.0 } else { f32::NAN }, f32::INFINITY);
    for attempt in 0..4 {
        let level = 1.0 - reach::<BITS>() - 0.5 * attempt as f32;
        let tried = bf16::from_f32(extreme * (reach::<BITS>() / level)).to_f32();
        let step = tried * unit / reach::<BITS>();
        // Not `sum`, which would unroll: SwiftShader's compiler is exponential in a loop's branches.
        let mut error = 0.0;
        for &value in values {
            error += (value - step * nearest::<BITS>(value, step)).powi(2);
        }
        (scale, least) =
            if tried.is_finite() && error < least { (tried, error) } else { (scale, least) };
    }
    scale
}

/// An invocation packs one block. The grid has the blocks along y, and the panels along x.
#[kernel(workgroup_size = PANEL, instances(T = [f32, f16, bf16], BITS = [4, 8]))]
pub fn quantize<T: Float, const BITS: usize>(weight: Strided<T, 2>, blocks: &mut [Blocks<BITS>]) {
    // Neighbours read along a row, and then take a row each. The padding avoids bank conflicts.
    let staged: &mut [[f32; BLOCK + 1]; PANEL] = shared();
    let (lane, first) = (local_id().x, group_id().y * BLOCK);
    let [rows, depth] = weight.shape();
    let len = BLOCK.min(depth - first);
    for (row, staged) in staged.iter_mut().enumerate() {
        let row = (group_id().x * PANEL + row).min(rows - 1);
        for step in (lane..len).step_by(PANEL) {
            staged[step] = weight[[row, first + step]].to_f32();
        }
    }
    barrier();
    let (mut values, mut extreme) = ([0.0f32; BLOCK], 0.0f32);
    for step in 0..len {
        let value = staged[lane][step];
        values[step] = value;
        extreme = if value.abs() > extreme.abs() || value.is_nan() { value } else { extreme };
    }

    // Nearer to 1, no step is subnormal, and the errors' squares neither overflow nor vanish.
    let unit = extreme.abs().clamp(1e-30, 1e30).recip();
    for value in &mut values {
        *value *= unit;
    }
    let scale = best_scale::<BITS>(&values, extreme, unit);
    let step = scale * unit / reach::<BITS>();

    let own = &mut blocks[group_id().x * depth.div_ceil(BLOCK) + group_id().y];
    own.scales[lane] = bf16::from_f32(scale);
    for word in 0..BITS {
        own.words[word][lane] = (0..32 / BITS).fold(0, |bits, k| {
            let level = nearest::<BITS>(values[word * 32 / BITS + k], step) as i32 as u32;
            bits | (level & ((1 << BITS) - 1)) << position::<BITS>(k)
        });
    }
}

/// Unpacks from the block `first` on, on the grid of [`quantize`]. A row has `row_blocks`.
///
/// `y` is `[groups, rows, K]`: the rows are taken in groups, which are whole panels or else only one.
#[kernel(workgroup_size = PANEL, instances(BITS = [4, 8]))]
pub fn dequantize<const BITS: usize>(
    first: usize,
    row_blocks: usize,
    blocks: &[Blocks<BITS>],
    mut y: StridedMut<f32, 3>,
) {
    let (own, lane) = (&blocks[first + group_id().x * row_blocks + group_id().y], local_id().x);
    let (format, scale) =
        (if BITS == 8 { Format::Int8 } else { Format::Int4 }, own.scales[lane].to_f32());
    let (start, rows) = (group_id().x * PANEL, y.shape()[1]);
    #[unroll]
    for k in 0..BLOCK {
        if let Some(value) =
            y.get_mut([start / rows, start % rows + lane, group_id().y * BLOCK + k])
        {
            *value = scale * shares(format, own.words[k * BITS / 32][lane], k)[k % 4];
        }
    }
}
