//! The kernel that quantises a weight.

use kernel_runtime::prelude::*;

use super::block::{BLOCK, PANEL, position};

/// One block of each row of a panel.
#[device]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Packing<const BITS: usize> {
    pub words: [[u32; PANEL]; BITS],
    pub scales: [bf16; PANEL],
}

/// The most negative integer is minus this, and the most positive is one less.
#[device]
fn reach<const BITS: usize>() -> f32 {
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
pub fn quantize<T: Float, const BITS: usize>(weight: Strided<T, 2>, blocks: &mut [Packing<BITS>]) {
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
            bits | (level & ((1 << BITS) - 1)) << position(BITS, k)
        });
    }
}
