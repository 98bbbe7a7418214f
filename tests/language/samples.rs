//! The floats that the numeric tests sweep.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

/// Zeros, infinities, NaN, the ends of the range, and places where functions change their method.
pub fn special() -> Vec<f32> {
    let magnitudes = [
        0.0,
        f32::MIN_POSITIVE,
        1e-30,
        1e-10,
        1e-3,
        0.1,
        0.499_999_97,
        0.5,
        0.999_999_94,
        1.0,
        1.000_000_1,
        1.25,
        1.5,
        2.0,
        2.5,
        3.0,
        7.0,
        10.0,
        50.0,
        88.5,
        89.2,
        100.0,
        127.5,
        255.5,
        1e5,
        8_388_607.5,
        8_388_609.0,
        2_147_483_648.0,
        4_294_967_296.0,
        1e19,
        1e30,
        1e38,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
        FRAC_PI_4,
        FRAC_PI_2,
        PI,
        100.0 * PI,
    ];
    magnitudes.iter().flat_map(|&x| [x, -x]).collect()
}

/// A normal float: of any size, of a usual size, or close to 1 or to a multiple of π/2.
pub fn random(source: &mut fastrand::Rng) -> f32 {
    let magnitude = match source.u8(..6) {
        0 => f32::from_bits(source.u32(f32::MIN_POSITIVE.to_bits()..=f32::MAX.to_bits())),
        1 => source.f32() * 100.0,
        2 => source.f32() * 2.0,
        3 => (source.f32() * 24.0 - 16.0).exp2(),
        4 => 1.0 + (source.f32() - 0.5) * (source.f32() * -20.0).exp2(),
        _ => source.u16(1..) as f32 * FRAC_PI_2,
    };
    if source.bool() { magnitude } else { -magnitude }
}

/// Every pair of special values, and then seeded random pairs. Some second members are whole.
pub fn float_pairs() -> Vec<[f32; 2]> {
    let mut source = fastrand::Rng::with_seed(1);
    let mut pairs = crate::support::pairs(&special());
    pairs.extend((0..30_000).map(|i| {
        let second = if i % 4 == 0 { source.i8(-40..40).into() } else { random(&mut source) };
        [random(&mut source), second]
    }));
    pairs
}
