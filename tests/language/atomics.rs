//! Atomics and barriers.

use std::sync::atomic::Ordering::Relaxed;

use kernel_runtime::prelude::*;

#[device]
fn every_operation(whole: &AtomicI32, real: &AtomicF32, n: i32) -> ([i32; 13], [f32; 6]) {
    whole.store(n, Relaxed);
    real.store(n as f32, Relaxed);
    let whole = [
        whole.fetch_add(5, Relaxed),
        whole.fetch_sub(9, Relaxed),
        whole.fetch_max(-2, Relaxed),
        whole.fetch_min(3, Relaxed),
        whole.fetch_xor(6, Relaxed),
        whole.fetch_or(16, Relaxed),
        whole.fetch_and(!2, Relaxed),
        whole.swap(n, Relaxed),
        whole.compare_exchange(1, 50, Relaxed, Relaxed).unwrap_or_else(|found| found - 100),
        whole.fetch_update(Relaxed, Relaxed, |old| (old > 0).then_some(old * 2)).is_ok().into(),
        whole.fetch_nand(12, Relaxed),
        whole.update(Relaxed, Relaxed, |old| old * 3),
        whole.load(Relaxed),
    ];
    let real = [
        real.fetch_add(0.5, Relaxed),
        real.fetch_sub(2.0, Relaxed),
        real.fetch_max(-2.25, Relaxed),
        real.fetch_min(1.0, Relaxed),
        real.swap(8.0, Relaxed),
        real.load(Relaxed),
    ];
    (whole, real)
}

#[kernel(workgroup_size = 8)]
fn operate(
    whole: &[AtomicI32],
    real: &[AtomicF32],
    wholes: &mut [[i32; 13]],
    reals: &mut [[f32; 6]],
) {
    let cells: &[(AtomicI32, AtomicF32); 8] = shared();
    let (i, n) = (local_index(), local_index() as i32 * 2 - 5);
    (wholes[i], reals[i]) = every_operation(&whole[i], &real[i], n);
    (wholes[8 + i], reals[8 + i]) = every_operation(&cells[i].0, &cells[i].1, n);
}

#[test]
fn each_operation_gives_the_old_value_in_buffers_and_shared_memory() -> Result<(), Error> {
    let device = device_or_skip!();
    let (mut whole, mut real) = (device.zeros(8)?, device.zeros(8)?);
    let (mut wholes, mut reals) = (device.zeros(16)?, device.zeros(16)?);
    operate::launch(&device, Grid::groups(1), &mut whole, &mut real, &mut wholes, &mut reals)?;
    for (i, actual) in (0..).zip(wholes.to_vec()?.into_iter().zip(reals.to_vec()?)) {
        assert_eq!(
            actual,
            every_operation(&AtomicI32::new(0), &AtomicF32::default(), i % 8 * 2 - 5)
        );
    }
    Ok(())
}

#[kernel(workgroup_size = 64)]
fn histogram(counts: &[AtomicU32], total: &[AtomicF32]) {
    let bins: &[AtomicU32; 4] = shared();
    let sum: &AtomicF32 = shared();
    let (i, lane) = (global_id().x, local_index());
    if lane < 4 {
        bins[lane].store(0, Ordering::Relaxed);
        sum.store(0.0, Ordering::Relaxed);
    }
    barrier();
    bins[i % 5 % 4].fetch_add(1, Ordering::Relaxed);
    sum.fetch_add(0.5, Ordering::Relaxed);
    total[1].fetch_add(0.25, Ordering::Relaxed);
    counts[4].fetch_max(!(i as u32), Ordering::Relaxed);
    barrier();
    if lane < 4 {
        counts[lane].fetch_add(bins[lane].load(Ordering::Relaxed), Ordering::Relaxed);
    } else if lane == 63 {
        total[0].fetch_add(sum.load(Ordering::Relaxed), Ordering::Relaxed);
    }
}

#[test]
fn no_contended_update_is_lost() -> Result<(), Error> {
    let device = device_or_skip!();
    let (mut counts, mut total) = (device.zeros(6)?, device.zeros(2)?);
    histogram::launch(&device, Grid::threads(6400), counts.slice_mut(1..)?, &mut total)?;
    assert_eq!(counts.to_vec()?, [0, 2560, 1280, 1280, 1280, u32::MAX]);
    assert_eq!(total.to_vec()?, [3200.0, 1600.0]);
    Ok(())
}

#[device]
#[derive(Clone, Copy)]
struct Parcel {
    value: f16,
    lanes: Vec3<u8>,
    is_odd: bool,
}

#[kernel(workgroup_size = 64)]
fn pass_around(rounds: usize, y: &mut [u32], bytes: &mut [u8]) {
    let parcels: &mut [Parcel; 64] = shared();
    let (i, next) = (local_index(), (local_index() + 1) % 64);
    (y[i], bytes[i]) = (i as u32, i as u8);
    parcels[i] =
        Parcel { value: f16::from(i as u8), lanes: Vec3::splat(i as u8), is_odd: i % 2 == 1 };
    for _ in 0..rounds {
        barrier();
        let taken = (y[next], bytes[next], parcels[next]);
        barrier();
        (y[i], bytes[i], parcels[i]) = taken;
    }
    let Parcel { value, lanes, is_odd } = parcels[i];
    y[i] += 100 * (value.to_f32() as u32 + u32::from(lanes.z) + u32::from(is_odd));
}

#[test]
fn a_barrier_orders_shared_memory_and_buffers() -> Result<(), Error> {
    let device = device_or_skip!();
    let (mut y, mut bytes) = (device.zeros(64)?, device.zeros(64)?);
    pass_around::launch(&device, Grid::groups(1), 21, &mut y, &mut bytes)?;
    let origins = (0..64).map(|i| (i + 21) % 64);
    assert_eq!(y.to_vec()?, origins.clone().map(|i| 201 * i + i % 2 * 100).collect::<Vec<_>>());
    assert_eq!(bytes.to_vec()?, origins.map(|i| i as u8).collect::<Vec<_>>());
    Ok(())
}
