//! Ranges, iterators and the methods of slices.

use kernel_runtime::prelude::*;

#[device]
fn mix(hash: u32, value: u32) -> u32 {
    hash.wrapping_mul(31).wrapping_add(value).wrapping_add(1)
}

#[device]
fn ranges(a: u32, b: u32) -> [u32; 9] {
    let (mut hashes, step) = ([0; 9], b as usize + 1);
    for i in a..b {
        hashes[0] = mix(hashes[0], i);
    }
    for i in (a..=b).rev() {
        hashes[1] = mix(hashes[1], i);
    }
    for i in (a..20).step_by(step) {
        hashes[2] = mix(hashes[2], i);
    }
    for i in (a..21).step_by(step).rev() {
        hashes[3] = mix(hashes[3], i);
    }
    for i in (-(a as i32)..3).rev().step_by(step) {
        hashes[4] = mix(hashes[4], i as u32);
    }
    for i in (u32::MAX - a..=u32::MAX).step_by(step) {
        hashes[5] = mix(hashes[5], i);
    }
    for i in 250 + (a % 6) as u8..=255 {
        hashes[6] = mix(hashes[6], i.into());
    }
    for i in (-120i8..120).step_by(40 + step) {
        hashes[7] = mix(hashes[7], i as u32);
    }
    for i in a.. {
        if i * i > 10 * b {
            break;
        }
        hashes[8] = mix(hashes[8], i);
    }
    hashes
}

#[device]
#[allow(clippy::mut_range_bound)]
fn a_range_is_evaluated_once(a: u32, mut b: u32) -> u32 {
    let mut row = [a, b, 1];
    for mut i in a..b {
        i *= 2;
        b += i;
    }
    for value in row {
        row[2] += value + 1;
    }
    b + row[2]
}

#[device]
fn adaptors(a: u32, b: u32) -> [u32; 8] {
    let mut row = [a, b, 3, 4, 5, 6];
    let (skip, take) = (a as usize, b as usize);
    for (i, value) in row.iter_mut().enumerate().skip(1) {
        *value += i as u32;
    }
    for value in &mut row {
        *value ^= 1;
    }
    [
        row.iter().skip(skip).take(take).sum(),
        row.iter().rev().enumerate().fold(0, |hash, (i, &x)| mix(hash, x * i as u32)),
        row.iter().enumerate().rev().fold(0, |hash, (i, x)| mix(hash, x << i)),
        row.iter().zip(a..b).map(|(x, y)| x * y).rev().fold(0, mix),
        row.into_iter().step_by(take + 1).product(),
        row.iter().position(|&x| x == 7).unwrap_or(9) as u32,
        u32::from(row.iter().any(|&x| x > 11)) + 2 * u32::from(row.iter().all(|&x| x > 2)),
        row.iter().copied().fold(0, u32::max) + u32::from((a..b).contains(&5)),
    ]
}

#[device]
fn slice_methods(a: u32, b: u32) -> [u32; 8] {
    let mut row = [1, 2, 3, 4, 5, 6, 7, 8];
    let (i, j) = (a as usize % 8, b as usize % 8);
    row.swap(i, j);
    row[i..].reverse();
    let (left, right) = row.split_at_mut(j);
    right[0] += left.last().copied().unwrap_or(20) + u32::from(left.is_empty());
    if let Some(value) = right.get_mut(i) {
        *value += 30 + u32::from(left.contains(&3));
    }
    for chunk in row.chunks_exact_mut(j + 1) {
        chunk[0] += chunk.len() as u32;
    }
    row[..=i / 4].fill(b);
    row[6..].copy_from_slice(&[a, b]);
    row
}

#[device]
fn a_map_may_have_effects_while_no_item_is_dropped(a: u32, b: u32) -> [u32; 2] {
    let mut trace = b;
    let step = |item: u32| {
        trace = trace * 3 % 101 + item;
        trace
    };
    let sum = (0..a).map(step).rev().take(4).sum();
    [sum, trace]
}

agree! {
    a_map_may_have_effects_while_no_item_is_dropped -> [u32; 2],
    ranges -> [u32; 9],
    a_range_is_evaluated_once -> u32,
    adaptors -> [u32; 8],
    slice_methods -> [u32; 8],
}

#[kernel(workgroup_size = 4)]
fn scale_rows(width: usize, x: &[f32], y: &mut [f32]) {
    let start = global_id().x * width;
    if start < x.len() && x[start] > 0.0 {
        let row = &x[start..start + width];
        let total: f32 = row.iter().sum();
        for (to, from) in y[start..].iter_mut().zip(row) {
            *to = from * total;
        }
    }
}

#[test]
fn iterators_walk_parts_of_buffers() -> Result<(), Error> {
    let device = device_or_skip!();
    let x = device.upload(&[9.0, 1.0, 2.0, -1.0, 5.0, 3.0, 4.0, 9.0, 9.0])?;
    let mut y = device.zeros(8)?;
    scale_rows::launch(&device, Grid::groups(1), 2, x.slice(1..7)?, &mut y)?;
    assert_eq!(y.to_vec()?, [3.0, 6.0, 0.0, 0.0, 21.0, 28.0, 0.0, 0.0]);
    Ok(())
}
