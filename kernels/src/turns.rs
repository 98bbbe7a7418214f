//! Angles in integer steps, of which a turn has 2³².
//!
//! An `f32` angle is off by 0.01 radians at 131,071 of them. In steps, whole turns wrap away and lose nothing.

use kernel_runtime::prelude::*;

#[device]
pub const STEPS_PER_TURN: f32 = 4_294_967_296.0;

/// So many turns as whole steps, and the bits of a fraction of one.
pub fn rate(turns: f64) -> [u32; 2] {
    let steps = turns.rem_euclid(1.0) * f64::from(STEPS_PER_TURN);
    [steps as u64 as u32, (steps.fract() as f32).to_bits()]
}

/// `count` times a [`rate`].
#[device]
pub fn angle(count: u32, [whole, fraction]: [u32; 2]) -> u32 {
    let carried = (count as f32 * f32::from_bits(fraction)) as u32;
    count.wrapping_mul(whole).wrapping_add(carried)
}

/// In steps, the nearest quarter turn comes off exactly. That is most of the work of `f32::sin`.
#[device]
pub fn sin_cos(angle: u32) -> (f32, f32) {
    let quarters = angle.wrapping_add(1 << 29) >> 30;
    let x =
        angle.wrapping_sub(quarters << 30) as i32 as f32 * (std::f32::consts::TAU / STEPS_PER_TURN);
    let series = |divisors: [f32; 4]| {
        divisors.into_iter().fold(1.0, |sum: f32, divisor| 1.0 - sum * (x * x) * divisor.recip())
    };
    let (sin, cos) = (x * series([72.0, 42.0, 20.0, 6.0]), series([56.0, 30.0, 12.0, 2.0]));
    let (sin, cos) = if quarters & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quarters & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}
