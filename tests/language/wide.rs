//! `u64` and `i64`, which a device without `Features::INT64` computes in pairs of words.
//! `integers.rs` has each of their methods at the types' edges.

use kernel_runtime::Features;
use kernel_runtime::prelude::*;

use crate::support::{map, pairs};

#[device]
fn operations(a: u64, b: u64) -> [u64; 20] {
    let (divisor, count, float) = (b.max(1), b as u32, f32::from_bits(a as u32));
    let (signed, by) = (a as i64, divisor as i64);
    [
        a.wrapping_add(b),
        a.wrapping_sub(b),
        a.wrapping_mul(b),
        a / divisor,
        a % divisor,
        signed.wrapping_div(by) as u64,
        signed.wrapping_rem(by) as u64,
        a / 10 + a % 0x1_0000_0003,
        a.wrapping_shl(count),
        a.wrapping_shr(count),
        signed.wrapping_shr(count) as u64,
        a << 1 ^ a << 32 ^ a << 45 ^ a >> 31 ^ a >> 32 ^ (signed >> 63 ^ signed >> 7) as u64,
        u64::from(a > b) | u64::from(a >= b) << 1 | u64::from(a != b) << 2,
        u64::from(signed > by) | u64::from(signed >= by) << 1,
        (a as f32).to_bits().into(),
        (signed as f32).to_bits().into(),
        float as u64,
        float as i64 as u64,
        a as f32 as u64,
        signed as f32 as i64 as u64,
    ]
}

#[kernel(workgroup_size = 64)]
fn operate(pairs: &[[u64; 2]], results: &mut [[u64; 20]]) {
    let i = global_id().x;
    if let Some(&[a, b]) = pairs.get(i) {
        results[i] = operations(a, b);
    }
}

/// Of any length. Its 16-bit digits are often extreme, which makes long division correct its guesses.
fn random_value(random: &mut fastrand::Rng) -> u64 {
    let digits = [(); 4].map(|()| {
        let extremes = [0, 1, 0x7fff, 0x8000, 0xfffe, 0xffff];
        extremes.get(random.usize(..10)).copied().unwrap_or(random.u64(..0x1_0000))
    });
    let value = digits.iter().fold(0, |value, digit| value << 16 | digit);
    let value = value >> random.u32(..96).saturating_sub(32);
    if random.u32(..4) == 0 { value.wrapping_neg() } else { value }
}

#[test]
fn arithmetic_and_casts_give_the_hosts_results() -> Result<(), Error> {
    let device = device_or_skip!();
    let around = |value: u64| [value.wrapping_sub(1), value, value.wrapping_add(1)];
    let powers = [0, 1 << 16, 1 << 31, 1 << 32, 1 << 33, 1 << 48, 1 << 63];
    let mut inputs = pairs(&Vec::from_iter(powers.into_iter().flat_map(around)));
    // Halfway between two `f32`s, of which the lower is even and then odd, and the greatest.
    for (tie, shift) in [0x100_0001, 0x100_0003, 0x1ff_ffff]
        .into_iter()
        .flat_map(|tie: u64| (0..40).map(move |shift| (tie, shift)))
    {
        inputs.extend(
            around(tie << shift).into_iter().flat_map(|a| [[a, shift], [a.wrapping_neg(), 3]]),
        );
    }
    // The bits of each power of two and its neighbours, with the infinities and NaNs.
    inputs.extend((0..512).flat_map(|exponent| around(exponent << 23)).map(|bits| [bits, 7]));
    let mut random = fastrand::Rng::with_seed(64);
    for _ in 0..if kernel_tests::is_checked(&device) { 500 } else { 20_000 } {
        let [a, b] = [(); 2].map(|()| random_value(&mut random));
        inputs.extend([[a, b], [(a - a % b.max(1)).wrapping_sub(random.u64(..2)), b]]);
    }
    let results = map(&device, &inputs, |d, grid, x, y| operate::launch(d, grid, x, y))?;
    for ([a, b], actual) in inputs.into_iter().zip(results) {
        assert_eq!(actual, operations(a, b), "{a:#x} and {b:#x}");
    }
    Ok(())
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Account {
    balance: i64,
    id: u32,
    rate: f16,
    age: u16,
}

#[device]
fn settle(account: &mut Account, start: u64, step: i64) {
    const PRIMES: [u64; 3] = [0xffff_ffff_ffff_ffc5, 0x1_0000_000f, 7];
    let mut history = [u64::MAX; 6];
    for day in start..start + u64::from(account.id % 9) {
        if day % 3 == 0 {
            continue;
        }
        history[(day % 6) as usize] = day.wrapping_mul(PRIMES[(day % 3) as usize]);
    }
    for offset in -step..3 - step {
        account.balance += offset;
    }
    for day in (start..=start + 5).rev().step_by(2) {
        account.balance ^= (history[(day % 6) as usize] >> 1) as i64;
    }
    account.rate += f16::ONE;
}

#[kernel(workgroup_size = 8)]
fn settle_all(
    start: u64,
    #[specialize] step: i64,
    accounts: &mut [Account],
    totals: &mut [Vec2<i64>],
) {
    let (balances, i): (&mut [i64; 8], _) = (shared(), local_index());
    settle(&mut accounts[i], start, step);
    balances[i] = accounts[i].balance;
    // The counter must stay uniform, for the barrier.
    for round in start..start + 3 {
        barrier();
        totals[i] += vec2(balances[(i + 1) % 8] >> 8, round as i64);
    }
    totals[i].y += workgroup::sum(step);
}

#[test]
fn they_live_wherever_other_numbers_do() -> Result<(), Error> {
    let device = device_or_skip!();
    let (start, step) = (0xffff_fffd, 0x1_0000_0001);
    let account = |id| Account { balance: -i64::from(id) << 35, id, rate: f16::ONE, age: 9 };
    let mut expected = Vec::from_iter((0..9).map(account));
    let (mut accounts, mut totals) = (device.upload(&expected)?, device.zeros(8)?);
    let view = accounts.slice_mut(1..)?;
    settle_all::launch(&device, Grid::groups(1), start, step, view, &mut totals)?;
    expected[1..].iter_mut().for_each(|account| settle(account, start, step));
    assert_eq!(accounts.to_vec()?, expected);
    let total = |i: usize| {
        vec2(expected[1 + (i + 1) % 8].balance >> 8, start as i64 + 1) * 3 + vec2(0, 8 * step)
    };
    assert_eq!(totals.to_vec()?, Vec::from_iter((0..8).map(total)));
    Ok(())
}

#[test]
fn each_device_gets_the_source_for_its_features() {
    #[kernel(workgroup_size = 1)]
    fn apart(doubles: &mut [f64], counts: &mut [u64]) {
        doubles[0] *= 3.0;
        counts[0] *= 3;
    }

    assert_eq!(apart::KERNEL.features(), Features::F64);
    assert_eq!(settle_all::KERNEL.features(), Features::NONE);
    assert_eq!(settle_all::KERNEL.wgsl_for(Features::SUBGROUPS), settle_all::WGSL);
    for features in
        [Features::NONE, Features::F16, Features::INT64, Features::F16 | Features::INT64]
    {
        let wgsl = settle_all::KERNEL.wgsl_for(features);
        assert_eq!(wgsl.contains("enable f16;"), features.contains(Features::F16), "{features}");
        assert_eq!(wgsl.contains("array<i64"), features.contains(Features::INT64), "{features}");
    }
}
