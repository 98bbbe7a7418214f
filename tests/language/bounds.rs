//! A bad index or a zero divisor gives an unspecified value, and touches no other memory.

use kernel_runtime::prelude::*;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;

const INDICES: [u32; 8] = [3, 4, 5, 64, 1 << 30, 1 << 31, u32::MAX - 1, u32::MAX];
/// The value of all memory that a kernel must not see or change.
const SECRET: u8 = 99;

#[kernel(workgroup_size = 8, instances(T = [u8, f16, f32]))]
fn stray<T: Number + Element>(indices: &[u32], x: &[T], y: &mut [T], seen: &mut [[T; 4]]) {
    let i = indices[global_id().x] as usize;
    seen[global_id().x] = [x[i], y[i], x[i..][0], x[1..i][2]];
    y[i] = T::ONE;
    y[i..][1] = T::ONE;
    y[..i][3] += T::ONE;
}

fn check<T: Number + Element>() -> Result<(), Error> {
    let device = unchecked_device_or_skip!();
    let (secret, indices) = (T::from_f32(SECRET.into()), device.upload(&INDICES)?);
    for view in [5..8, 5..5, 0..0, 0..3, 13..16] {
        let mut data = [secret; 16];
        data[view.clone()].fill(T::ONE);
        let (x, mut y, mut seen) = (device.upload(&data)?, device.upload(&data)?, device.zeros(8)?);
        let (input, output) = (x.slice(view.clone())?, y.slice_mut(view.clone())?);
        stray::launch(&device, Grid::groups(1), &indices, input, output, &mut seen)?;
        assert!(!seen.to_vec()?.as_flattened().contains(&secret), "a read left {view:?}");
        let after = y.to_vec()?;
        assert!((0..16).all(|i| view.contains(&i) || after[i] == secret), "a write left {view:?}");
    }
    Ok(())
}

#[kernel(workgroup_size = 16, instances(T = [u16, u32]))]
fn neighbours<T: Number + Element>(x: &[T], y: &mut [[T; 2]]) {
    let i = global_id().x;
    y[i] = [x[i.wrapping_sub(3)], x[i * 7 % 16]];
}

#[test]
fn a_load_is_right_beside_others_that_are_out_of_range() -> Result<(), Error> {
    fn check<T: Number + Element>(device: &Device) -> Result<(), Error> {
        let data: [T; 16] = std::array::from_fn(|i| T::from_f32(40_000.0 + i as f32));
        let (x, mut y) = (device.upload(&data)?, device.zeros(16)?);
        for len in 1..15 {
            neighbours::launch(device, Grid::groups(1), x.slice(1..1 + len)?, &mut y)?;
            for (i, found) in y.to_vec()?.into_iter().enumerate() {
                for (found, index) in found.into_iter().zip([i.wrapping_sub(3), i * 7 % 16]) {
                    assert!(index >= len || found == data[1 + index], "{index} of {len}");
                }
            }
        }
        Ok(())
    }
    let device = unchecked_device_or_skip!();
    check::<u16>(&device).and_then(|()| check::<u32>(&device))
}

#[test]
fn an_index_stays_in_its_view() -> Result<(), Error> {
    check::<u8>()?;
    check::<f16>()?;
    check::<f32>()
}

#[kernel(workgroup_size = 8)]
fn stray_parts(
    indices: &[u32],
    rows: &mut [[u8; 3]],
    lanes: &mut [Vec2<u32>],
    counts: &[AtomicU32],
) {
    let i = indices[global_id().x] as usize;
    rows[0][i] = rows[0][i ^ 1];
    lanes[0][i] = lanes[0][i ^ 1];
    counts[0].fetch_max(counts[i].swap(0, Ordering::Relaxed), Ordering::Relaxed);
}

#[test]
fn inner_indices_and_atomics_stay_in_their_view() -> Result<(), Error> {
    let device = unchecked_device_or_skip!();
    let (secret, indices) = (u32::from(SECRET), device.upload(&INDICES)?);
    let rows = [[SECRET; 3], [0; 3], [SECRET; 3], [SECRET; 3]];
    let lanes = [secret, 0, secret, secret].map(Vec2::splat);
    let counts = [secret, 0, secret, secret, secret, secret];
    for view in [1..2, 1..1] {
        let (mut x, mut y, mut z) =
            (device.upload(&rows)?, device.upload(&lanes)?, device.upload(&counts)?);
        let views = (x.slice_mut(view.clone())?, y.slice_mut(view.clone())?, z.slice_mut(view)?);
        stray_parts::launch(&device, Grid::groups(1), &indices, views.0, views.1, views.2)?;
        assert_eq!(
            (x.to_vec()?, y.to_vec()?, z.to_vec()?),
            (rows.into(), lanes.into(), counts.into())
        );
    }
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn stray_arrays(indices: &[u32], y: &mut [[u32; 4]]) {
    let (i, secret) = (indices[group_id().x] as usize, y[group_id().x][0]);
    let (before, tile, after): (&mut [u32; 3], &mut [u32; 3], &mut [u32; 3]) =
        (shared(), shared(), shared());
    (*before, *tile, *after) = ([secret; 3], [0; 3], [secret; 3]);
    let mut local = ([secret; 3], [0; 3], [secret; 3]);
    let seen = [tile[i], local.1[i]];
    (tile[i], local.1[i]) = (1, 1);
    let sum = |a: [u32; 3], b: [u32; 3]| (0..indices.len() - 5).map(|j| a[j] + b[j]).sum();
    y[group_id().x] = [seen[0], seen[1], sum(*before, *after), sum(local.0, local.2)];
}

#[test]
fn an_index_stays_in_its_shared_or_local_array() -> Result<(), Error> {
    let device = unchecked_device_or_skip!();
    let secret = u32::from(SECRET);
    let mut y = device.upload(&[[secret; 4]; 8])?;
    stray_arrays::launch(&device, Grid::groups(8), &device.upload(&INDICES)?, &mut y)?;
    for [shared, local, sums @ ..] in y.to_vec()? {
        assert!(shared != secret && local != secret);
        assert_eq!(sums, [6 * secret; 2]);
    }
    Ok(())
}

#[kernel(workgroup_size = 1)]
fn divide(x: &[i32], y: &mut [i32]) {
    let (a, b) = (x[0], x[1]);
    let constant = 7i32.wrapping_div(1) + a.wrapping_rem(1);
    y[0] = a / b + a % b + (a as u32 / b as u32) as i32 + (a as u8 % b as u8) as i32 + constant;
    y[1] =
        (0..5).step_by(b as usize).take(9).sum::<i32>() + x.chunks_exact(b as usize).len() as i32;
    y[2] = 1;
}

#[test]
fn dividing_by_zero_does_not_stop_a_kernel() -> Result<(), Error> {
    let device = unchecked_device_or_skip!();
    for operands in [[7, 0], [i32::MIN, -1]] {
        let mut y = device.zeros(3)?;
        divide::launch(&device, Grid::groups(1), &device.upload(&operands)?, &mut y)?;
        assert_eq!(y.to_vec()?[2], 1);
    }
    Ok(())
}
