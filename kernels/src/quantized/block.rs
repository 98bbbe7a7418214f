//! How a quantised weight lies in memory, and the kernels that pack and unpack it.
//!
//! A *block* is 32 steps along K of one row of the weight: a `bf16` scale, and as many words as a
//! value has bits. Sixteen rows form a *panel*, in which their words lie side by side. So
//! neighbouring invocations take neighbouring rows, and need not add up their sums.
//!
//! A value is the scale times its integer's share of `reach`. So the scale is near the block's greatest
//! magnitude. The step between two integers could be subnormal, and drivers flush those to zero.

use kernel_runtime::prelude::*;

#[device]
pub const BLOCK: usize = 32;

#[device]
pub const PANEL: usize = 16;

/// The signed integer for one step of a block.
#[device]
pub fn level<const BITS: usize>(words: [u32; BITS], step: usize) -> f32 {
    let (word, above) = (words[step * BITS / 32], 32 - BITS - step * BITS % 32);
    ((word << above) as i32 >> (32 - BITS)) as f32
}

/// [`level`] over [`reach`]. It is made from the bits, as a driver could move a division past the
/// multiplication by the scale, which might then overflow.
#[device]
fn share<const BITS: usize>(words: [u32; BITS], step: usize) -> f32 {
    let (word, below) = (words[step * BITS / 32], step * BITS % 32);
    let from_least = (word >> below ^ 1 << (BITS - 1)) & ((1 << BITS) - 1);
    f32::from_bits(2.0f32.to_bits() | from_least << (23 - BITS)) - 3.0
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
pub fn quantize<T: Float, const BITS: usize>(
    weight: Strided<T, 2>,
    words: &mut [[[u32; PANEL]; BITS]],
    scales: &mut [[bf16; PANEL]],
) {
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

    let block = group_id().x * group_count().y + group_id().y;
    scales[block][lane] = bf16::from_f32(scale);
    for word in 0..BITS {
        let levels = (0..32 / BITS)
            .rev()
            .map(|i| nearest::<BITS>(values[word * 32 / BITS + i], step) as i32);
        let mask = (1 << BITS) - 1;
        words[block][word][lane] = levels.fold(0, |word, level| word << BITS | level as u32 & mask);
    }
}

/// Fills `weight` with the rows from `first` on, on the grid of [`quantize`].
#[kernel(workgroup_size = PANEL, instances(BITS = [4, 8]))]
pub fn dequantize<const BITS: usize>(
    first: usize,
    words: &[[[u32; PANEL]; BITS]],
    scales: &[[bf16; PANEL]],
    mut weight: StridedMut<f32, 2>,
) {
    let (block, lane) =
        ((first / PANEL + group_id().x) * group_count().y + group_id().y, local_id().x);
    let row = global_id().x.wrapping_sub(first % PANEL);
    let (own, scale) = (std::array::from_fn(|word| words[block][word][lane]), scales[block][lane]);
    #[unroll]
    for step in 0..BLOCK {
        if let Some(value) = weight.get_mut([row, group_id().y * BLOCK + step]) {
            *value = scale.to_f32() * share::<BITS>(own, step);
        }
    }
}
