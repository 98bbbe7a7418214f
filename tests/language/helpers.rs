//! What helpers take: references, slices, generics and closures.

use kernel_runtime::prelude::*;

#[device]
fn order(low: &mut u32, high: &mut u32) {
    if *low > *high {
        core::mem::swap(low, high);
    }
}

#[device]
fn second_of(pair: &mut (u32, [u32; 2]), index: usize) -> &mut u32 {
    &mut pair.1[index]
}

#[device]
fn references(mut a: u32, b: u32) -> [u32; 4] {
    let mut pair = (b, [4, 8]);
    order(&mut a, &mut pair.0);
    order(&mut pair.1[b as usize % 2], &mut a);
    *second_of(&mut pair, a as usize % 2) += 20;
    let old = core::mem::replace(&mut pair.0, core::cmp::max(a, 6));
    [a + old, pair.0, pair.1[0], pair.1[1]]
}

#[device]
fn prefix_sums<T: Number>(values: &mut [T]) {
    for i in 1..values.len() {
        values[i] += values[i - 1];
    }
}

#[device]
fn dot<T: Number, const N: usize>(a: &[T; N], b: [T; N]) -> T {
    (0..N).map(|i| a[i] * b[i]).sum()
}

#[device]
fn times<const FACTOR: u32, const ADD_ONE: bool>(x: u32) -> u32 {
    x * FACTOR + ADD_ONE as u32
}

#[device]
fn generics_are_inferred(a: u32, b: u32) -> [f32; 4] {
    let (mut whole, mut real) = ([a, b, 1, 2], [0.5, a as f32, 2.0]);
    prefix_sums(&mut whole[a as usize % 3..]);
    prefix_sums(&mut real);
    let explicit = times::<3, true>(a) + times::<{ 2 + 2 }, false>(b);
    [dot(&whole, [1, 2, 3, 4]) as f32, dot(&real, real), explicit as f32, whole[3].to_f32()]
}

#[device]
fn twice<T>(value: T, apply: impl Fn(T) -> T) -> T {
    apply(apply(value))
}

#[device]
fn repeat<F>(count: u32, mut action: F)
where
    F: FnMut(u32),
{
    for i in 0..count {
        action(i);
    }
}

#[device]
fn adder(amount: u32) -> impl Fn(u32) -> u32 {
    move |x| x + amount
}

#[device]
fn closures(a: u32, b: u32) -> [u32; 5] {
    let mut sum = 0;
    repeat(a, |i| repeat(b, |j| sum += i ^ j));
    let capped = |x: u32| -> u32 {
        if x > 9 {
            return b;
        }
        x * 2
    };
    [
        sum,
        twice(a, capped),
        twice(a, |x| twice(x, capped) + 1),
        twice(b, times::<2, true>),
        twice(a, adder(b)),
    ]
}

agree! {
    references -> [u32; 4],
    generics_are_inferred -> [f32; 4],
    closures -> [u32; 5],
}

#[device]
fn reduce<T: Number, const N: usize>(tile: &mut [T; N], value: T, join: impl Fn(T, T) -> T) -> T {
    let lane = local_index();
    barrier();
    tile[lane] = value;
    let mut step = N / 2;
    while step > 0 {
        barrier();
        if lane < step {
            tile[lane] = join(tile[lane], tile[lane + step]);
        }
        step /= 2;
    }
    barrier();
    tile[0]
}

#[kernel(workgroup_size = 32)]
fn summarise(x: &[f32], y: &mut [f32]) {
    let tile: &mut [f32; 32] = shared();
    let value = x[global_id().x];
    let (sum, most) = (reduce(tile, value, |a, b| a + b), reduce(tile, value, f32::max));
    if local_index() == 31 {
        let results = &mut y[group_id().x * 2..][..2];
        results.copy_from_slice(&[most, sum]);
        prefix_sums(results);
    }
}

#[test]
fn one_reduction_serves_sum_and_max() -> Result<(), Error> {
    let device = device_or_skip!();
    let x = device.upload(&(0..64).map(|i| i as f32).collect::<Vec<_>>())?;
    let mut y = device.zeros(4)?;
    summarise::launch(&device, Grid::groups(2), &x, &mut y)?;
    assert_eq!(y.to_vec()?, [31.0, 31.0 + 496.0, 63.0, 63.0 + 1520.0]);
    Ok(())
}
