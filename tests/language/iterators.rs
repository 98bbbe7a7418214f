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

#[device]
#[allow(clippy::double_ended_iterator_last)]
fn filters_compose(a: u32, b: u32) -> [u32; 12] {
    let (row, n) = ([a, 3, b, 8, 1, a + b, 6], b as usize);
    let mut walked = 0;
    'outer: for (i, x) in (0..20).filter(|x| x % 3 != a % 3).enumerate() {
        for y in row.iter().take_while(|&&y| y != b + 1).skip_while(|&&y| y > 2) {
            match (x + y) % 11 {
                0 => continue 'outer,
                1 => continue,
                2 if i > 5 => break 'outer,
                _ => walked = mix(walked, x * y + i as u32),
            }
        }
    }
    let mut tile = 0;
    #[unroll]
    for i in (0..7).filter(|i| i % 2 == 0).take(3) {
        tile = mix(tile, row[i]);
    }
    let odd = |x: &u32| x % 2 == 1;
    [
        walked,
        tile,
        row.iter().filter(|&&x| x > a).count() as u32,
        row.iter().filter_map(|x| x.checked_sub(b)).map(|x| x + 1).rev().fold(0, mix),
        (a..).filter(odd).skip(n).step_by(n + 1).take(3).fold(0, mix),
        (0..32).map_while(|x: u32| (a + b).checked_sub(x)).fold(0, mix),
        row.into_iter().filter(odd).zip(a..b).fold(0, |hash, (x, y)| mix(hash, x * y)),
        (a..b).zip(row.into_iter().filter(odd)).fold(0, |hash, (x, y)| mix(hash, x << (y % 8))),
        row.into_iter().filter(odd).position(|x| x > 4).unwrap_or(9) as u32,
        (a..b).find_map(|x| (x % 4 == 3).then_some(x * 2)).unwrap_or(1),
        (a..b).filter(odd).nth(1).unwrap_or(0) + 100 * (a..b).nth(2).unwrap_or(0),
        (a..b).reduce(mix).unwrap_or(5) + (a..b).filter(odd).last().unwrap_or(50),
    ]
}

/// Notes a closure's call, so that the number and the order of the calls show.
#[device]
fn note<T>(trace: &mut u32, item: u32, result: T) -> T {
    *trace = mix(*trace, item);
    result
}

#[device]
#[allow(clippy::suspicious_map, clippy::double_ended_iterator_last)]
fn filters_call_their_closures_as_rust_does(a: u32, b: u32) -> [u32; 8] {
    let ([mut p, mut q, mut r, mut s, mut t, mut u, mut v], n) = ([0; 7], b as usize);
    let results = [
        (0..12).filter(|&x| note(&mut p, x, x % 3 != 0)).take(n).skip(2).count(),
        (0..a).filter(|&x| note(&mut q, x, x != 2)).zip(0..b).count(),
        (0..b).zip((0..a).filter(|&x| note(&mut r, x, x != 2))).count(),
        (0..a).skip_while(|&x| note(&mut s, x, x < b)).step_by(2).take(2).count(),
        (0..a).map(|x| note(&mut t, x, x)).filter(|x| x % 2 == 0).rev().take(n).count(),
        (0..12).take_while(|&x| note(&mut u, x, x < a)).find(|&x| x > b).is_some().into(),
        (0..a).map(|x| note(&mut v, x, x as usize)).last().unwrap_or(0),
    ];
    [p, q, r, s, t, u, v, results.iter().fold(0, |hash, &count| mix(hash, count as u32))]
}

/// WGSL cannot write an infinity, so each run-time index copies this to a variable.
#[device]
const LIMITS: [f32; 4] = [1.0, 4.0, 9.0, f32::INFINITY];

#[device]
#[allow(clippy::double_ended_iterator_last)]
fn searches_give_references(a: u32, b: u32) -> [u32; 12] {
    let (mut row, n) = ([(a, 1), (3, 2), (b, 3), (8, 4), (3, 5), (a, 6)], b as usize % 7);
    if let Some((_, tag)) = row.iter_mut().find(|(key, _)| *key > 4) {
        *tag += 10;
    }
    if let Some((i, (key, _))) = row[..n].iter_mut().enumerate().filter(|(i, _)| i % 2 == 0).last()
    {
        *key += i as u32;
    }
    let tag = |found: Option<&(u32, u32)>| found.map_or(0, |pair| pair.1);
    let limits = &LIMITS[a as usize % 3..];
    [
        tag(row.iter().find(|pair| pair.0 == 3)),
        tag(row[n..].iter().rev().find(|pair| pair.0 < b)),
        tag(row[..n].iter().last()),
        limits.iter().find(|&&limit| limit > b as f32).map_or(0, |&limit| limit as u32),
        limits
            .iter()
            .take_while(|&&limit| limit < b as f32)
            .last()
            .map_or(0, |&limit| limit as u32),
        row.windows(2).find(|pair| pair[0].0 > pair[1].0).map_or(0, |pair| pair[1].1),
        tag(row.iter().min_by_key(|pair| pair.0))
            + 100 * tag(row.iter().max_by_key(|pair| &pair.0)),
        tag(row[n..].iter().min()) + 100 * tag(row[..n].iter().filter(|pair| pair.0 != 8).max()),
        tag(row.iter().min_by(|p, q| (p.0 % 3).cmp(&(q.0 % 3)))),
        (a..b).map(|x| x * 5 % 7).max().unwrap_or(9) + 10 * (a..b).min().unwrap_or(9),
        row.into_iter().max_by(|p, q| (p.0 % 2).cmp(&(q.0 % 2))).map_or(0, |pair| pair.1),
        row.chunks(n + 1)
            .max_by_key(|chunk| chunk[0].0)
            .map_or(0, |chunk| chunk[chunk.len() - 1].1),
    ]
}

#[device]
fn windows_and_chunks(a: u32, b: u32) -> [u32; 5] {
    let (mut row, size) = ([a, 1, b, 3, 4, 5, 6], b as usize + 1);
    let digest = |hash, part: &[u32]| mix(hash, part.iter().copied().fold(0, mix));
    for (i, chunk) in row.chunks_mut(size).enumerate() {
        chunk[chunk.len() - 1] += 10 * i as u32;
    }
    let part = &row[a as usize % 8..];
    [
        part.windows(size).fold(0, digest),
        part.chunks(size).rev().fold(0, digest),
        part.chunks(3).last().map_or(0, |chunk| digest(1, chunk)),
        row.windows(2).filter(|pair| pair[0] < pair[1]).count() as u32,
        (part.windows(size).len() + 10 * part.chunks(size).len()) as u32,
    ]
}

#[device]
fn a_mapped_range_of_any_length_starts_from_its_end(a: u32, b: u32) -> [u64; 3] {
    let end = (u64::from(a) << 40) + 50;
    [
        (0..end).map(|i| i * 2).rev().find(|i| i % 7 == 0).unwrap_or(0),
        (0..end).map(|i| i + 1).filter(|i| i % 5 == 0).rev().nth(b as usize % 4).unwrap_or(0),
        (0..=u32::MAX).map(|i| i ^ b).rev().nth(1).unwrap_or(0).into(),
    ]
}

/// WGSL has no literal for one of these, so each index copies them.
#[device]
const CEILINGS: [f32; 4] = [1.0, 2.0, 4.0, f32::INFINITY];

#[device]
fn limit(i: usize) -> Option<&'static f32> {
    if i < 3 {
        return Some(&CEILINGS[i]);
    }
    None
}

#[device]
fn a_reference_to_a_temporary_leaves_its_branch(a: u32, b: u32) -> [f32; 4] {
    let (i, places) = (a as usize, [b as usize, 0]);
    let chosen = if i < 3 { Some(&CEILINGS[i]) } else { None };
    [
        limit(i).copied().unwrap_or(9.0),
        chosen.copied().unwrap_or(9.0),
        (i < 2).then(|| &CEILINGS[i + 1]).copied().unwrap_or(9.0),
        places.first().and_then(|&j| CEILINGS.get(j)).map_or(9.0, |limit| limit.min(8.0)),
    ]
}

#[device]
fn sorted_slices_and_optional_ones(a: u32, b: u32) -> [u32; 3] {
    let mut sorted = [1, 3, 3, 7, 10];
    let place = sorted[b as usize % 6..].partition_point(|&value| value < a);
    let mut optional = (a < b).then_some(&mut sorted[..]);
    for i in 0..2 {
        if let Some(values) = optional.as_deref_mut() {
            values[i] += a;
        }
    }
    [place as u32, optional.as_deref().map_or(0, |values| values[1]), sorted[0]]
}

agree! {
    a_mapped_range_of_any_length_starts_from_its_end -> [u64; 3],
    a_reference_to_a_temporary_leaves_its_branch -> [f32; 4],
    sorted_slices_and_optional_ones -> [u32; 3],
    filters_compose -> [u32; 12],
    filters_call_their_closures_as_rust_does -> [u32; 8],
    searches_give_references -> [u32; 12],
    windows_and_chunks -> [u32; 5],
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

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Hit {
    distance: f32,
    id: u32,
}

#[kernel(workgroup_size = 1)]
fn mark_hits(hits: &mut [Hit]) {
    if let Some(id) = hits.iter_mut().map(|hit| &mut hit.id).find(|id| **id > 1) {
        *id += 10;
    }
    if let Some(hit) = hits.iter_mut().take_while(|hit| hit.id != 0).last() {
        hit.id += 100;
    }
    if let Some(hit) = hits.iter_mut().min_by(|a, b| a.distance.total_cmp(&b.distance)) {
        hit.id += 1_000;
    }
    let distances = hits.iter().map(|hit| hit.distance);
    hits[0].id = distances.max_by(f32::total_cmp).map_or(0, |most| most as u32);
}

#[test]
fn a_search_gives_a_reference_into_a_buffer() -> Result<(), Error> {
    let device = device_or_skip!();
    let hits = [(2.0, 1), (0.0, 2), (-0.0, 3), (9.0, 4), (9.0, 0)];
    let mut hits = device.upload(&hits.map(|(distance, id)| Hit { distance, id }))?;
    mark_hits::launch(&device, Grid::groups(1), &mut hits)?;
    assert_eq!(Vec::from_iter(hits.to_vec()?.iter().map(|hit| hit.id)), [9, 12, 1_003, 104, 0]);
    Ok(())
}
