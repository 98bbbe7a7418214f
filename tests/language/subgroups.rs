//! Subgroup operations, for whatever size the device has.

use kernel_runtime::Features;
use kernel_runtime::prelude::*;

use crate::support::{assert_unsupported, map};

#[kernel(workgroup_size = 128, instances(T = [f32, f16, u32, i32, i8]))]
fn combine<T: Number + Element>(x: &[T], y: &mut [[T; 16]]) {
    let (size, lane) = (subgroup::size(), subgroup::lane());
    let i = subgroup::id() * size + lane;
    y[i] = [
        T::from_f32(size.ilog2() as f32),
        subgroup::sum(x[i]),
        subgroup::product(x[i]),
        subgroup::min(x[i]),
        subgroup::max(x[i]),
        subgroup::inclusive_sum(x[i]),
        subgroup::exclusive_sum(x[i]),
        subgroup::inclusive_product(x[i]),
        subgroup::exclusive_product(x[i]),
        subgroup::broadcast(x[i], 2) + subgroup::broadcast(x[i], x.len() % 5),
        subgroup::broadcast_first(x[i]),
        subgroup::shuffle(x[i], size - 1 - lane),
        subgroup::shuffle_xor(x[i], 3),
        subgroup::quad_broadcast(x[i], 1),
        [subgroup::shuffle_up(x[i], 1), T::ZERO][usize::from(lane == 0)],
        [subgroup::shuffle_down(x[i], 2), T::ZERO][usize::from(lane + 2 >= size)],
    ];
}

fn check<T: Number + Element>() -> Result<(), Error> {
    let device = device_or_skip!();
    // Few values are beyond ±1, so that no sum or product overflows.
    let value =
        |i| [2.0, -1.0, 3.0, 1.0, -2.0, 4.0].get(i).copied().unwrap_or([1.0, -1.0, 1.0][i % 3]);
    let x: Vec<T> = (0..128).map(|i| T::from_f32(value(i))).collect();
    let results = map(&device, &x, |d, grid, x, y| combine::launch(d, grid, x, y));
    if !device.info().features.contains(Features::SUBGROUPS) {
        assert_unsupported(results, "SUBGROUPS");
        return Ok(());
    }
    for (i, actual) in results?.into_iter().enumerate() {
        let size = 1 << actual[0].to_f32() as usize;
        let (lanes, lane) = (&x[i / size * size..][..size], i % size);
        let sum = |count| lanes[..count].iter().copied().sum::<T>();
        // On AArch64, the `half` crate's own `product` of `f16` always gives 0.
        let product = |count| lanes[..count].iter().fold(T::ONE, |all, &next| all * next);
        let extreme = |pick: fn(f32, f32) -> f32| {
            T::from_f32(lanes.iter().fold(f32::NAN, |a, b| pick(a, b.to_f32())))
        };
        let at = |lane: usize| lanes.get(lane).copied().unwrap_or_default();
        let expected = [
            [sum(size), product(size), extreme(f32::min), extreme(f32::max), sum(lane + 1)],
            [sum(lane), product(lane + 1), product(lane), at(2) + at(3), at(0)],
            [
                at(size - 1 - lane),
                at(lane ^ 3),
                at(lane & !3 | 1),
                at(lane.wrapping_sub(1)),
                at(lane + 2),
            ],
        ];
        assert_eq!(&actual[1..], expected.as_flattened(), "invocation {i}");
    }
    Ok(())
}

#[test]
fn numbers_combine_and_move_between_lanes() -> Result<(), Error> {
    check::<f32>()?;
    check::<f16>()?;
    check::<u32>()?;
    check::<i32>()?;
    check::<i8>()
}

#[kernel(workgroup_size = 128)]
fn vote(x: &[u32], y: &mut [[u32; 9]]) {
    let i = subgroup::id() * subgroup::size() + subgroup::lane();
    y[i] = [
        subgroup::size() as u32,
        subgroup::count() as u32,
        subgroup::and(x[i]),
        subgroup::or(x[i]),
        subgroup::xor(x[i]),
        subgroup::all(x[i] > 20).into(),
        subgroup::any(x[i] < 20).into(),
        subgroup::ballot(x[i] & 4 != 0).x,
        subgroup::sum(u32::from(subgroup::elect())),
    ];
}

#[test]
fn lanes_vote_and_combine_bits() -> Result<(), Error> {
    let device = device_or_skip!();
    assert_eq!(vote::KERNEL.features(), Features::SUBGROUPS);
    let x: Vec<u32> = (0..128).map(|i| i * i + 1).collect();
    let results = map(&device, &x, |d, grid, x, y| vote::launch(d, grid, x, y));
    let Some(sizes) = device.info().subgroup_size.clone() else {
        assert_unsupported(results, "SUBGROUPS");
        return Ok(());
    };
    for (i, actual) in results?.into_iter().enumerate() {
        let size = actual[0] as usize;
        assert!(sizes.contains(&actual[0]));
        let lanes = x[i / size * size..][..size].iter();
        let expected = [
            128 / actual[0],
            lanes.clone().fold(!0, |a, b| a & b),
            lanes.clone().fold(0, |a, b| a | b),
            lanes.clone().fold(0, |a, b| a ^ b),
            lanes.clone().all(|&x| x > 20).into(),
            lanes.clone().any(|&x| x < 20).into(),
            lanes.take(32).rfold(0, |bits, x| bits << 1 | x >> 2 & 1),
            1,
        ];
        assert_eq!(actual[1..], expected, "invocation {i}");
    }
    Ok(())
}
