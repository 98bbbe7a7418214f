//! Loops that are too long, or whose state is too large, for each pass to be saved.

use super::*;

/// The slope of each pass depends on its exact state, which floats hold without rounding. So the
/// gradient is wrong if any pass is reversed from another's state.
#[device]
fn hashed<const N: usize>(x: f32, passes: u32) -> f32 {
    let (mut state, mut sum) = ([1u32; N], 0.0);
    for pass in 0..passes {
        let at = pass as usize % N;
        state[at] = state[(at + N - 1) % N].wrapping_mul(0x2c92_77b5).wrapping_add(pass);
        sum += x * (state[at] >> 28) as f32;
    }
    sum
}

#[test]
fn each_pass_is_reversed_from_its_own_state() -> Result<(), Error> {
    let device = device_or_skip!();
    let counts = [0, 1, 31, 32, 33, 64, 65, 97, 257, 1000];
    let found = run!(device, counts, |passes: u32| -> [f32; 1] {
        [value_and_grad(|x| hashed::<1>(x, passes), 1.0).1]
    });
    assert_eq!(found, counts.map(|passes| [hashed::<1>(1.0, passes)]));

    // A large state leaves few slots, so even a short loop goes back to its start.
    let counts = [1, 2, 3, 4, 5, 9];
    let found = run!(device, counts, |passes: u32| -> [f32; 1] {
        [value_and_grad(|x| hashed::<1100>(x, passes), 1.0).1]
    });
    assert_eq!(found, counts.map(|passes| [hashed::<1100>(1.0, passes)]));
    Ok(())
}

#[test]
fn a_range_may_be_longer_than_32_bits_can_count() -> Result<(), Error> {
    let found = run!(device_or_skip!(), [2.0f32], |x: f32| -> [f32; 2] {
        let grown = |x: f32| {
            let mut power = x;
            for _ in 0..1u64 << 32 {
                if power > 10.0 {
                    break;
                }
                power *= x;
            }
            power
        };
        let (y, slope) = value_and_grad(grown, x);
        [y, slope]
    });
    assert_eq!(found, [[16.0, 32.0]]);
    Ok(())
}

#[test]
fn a_sum_saves_nothing() {
    #[kernel(workgroup_size = 1)]
    fn sum(points: &[f32], x: &mut [f32]) {
        let energy = |x: f32| {
            let mut sum = 0.0;
            for &point in points.iter().take_while(|point| **point > 0.0) {
                sum += (x - point).powi(2);
            }
            sum
        };
        x[0] = value_and_grad(energy, x[0]).1;
    }
    #[kernel(workgroup_size = 1)]
    fn product(points: &[f32], x: &mut [f32]) {
        x[0] = value_and_grad(|x| points.iter().fold(x, |all, point| all * all * point), x[0]).1;
    }
    assert!(!sum::WGSL.contains("_tape") && product::WGSL.contains("_tape"));
}
