//! Scans, compaction, sorts and histograms, at sizes around those at which they change their ways.

use std::cmp::Ordering;

use kernel_tests::{assert_close, block_on, device};
use kernels::*;

use super::{sizes, vector};
use crate::variants::support::Outcome;

fn words(len: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u32(..)).collect()
}

/// Many are equal, and some special.
fn floats(len: usize) -> Vec<f32> {
    let special = [f32::NAN, -f32::NAN, 0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, 1.0, 1.0];
    let float = |word: u32| {
        special
            .get(word as usize % 61)
            .copied()
            .unwrap_or((word as i32 >> (word % 32)) as f32 / 7.0)
    };
    words(len).into_iter().map(float).collect()
}

fn nan_last(a: f32, b: f32) -> Ordering {
    a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

/// The indices that sort each row.
fn order<T: Copy>(values: &[T], len: usize, compare: impl Fn(T, T) -> Ordering) -> Vec<u32> {
    let of_row = |row: &[T]| {
        let mut order = Vec::from_iter(0..len as u32);
        order.sort_by(|&a, &b| compare(row[a as usize], row[b as usize]));
        order
    };
    values.chunks(len).flat_map(of_row).collect()
}

#[test]
fn a_scan_is_the_running_sum() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for len in sizes(&device, [0, 1, 9, 2048, 2049, 4_300_000], 5000) {
        let (values, mut y) = (words(len), device.empty(len)?);
        let mut sums = vec![0u32];
        values.iter().for_each(|word| sums.push(word.wrapping_add(sums[sums.len() - 1])));
        buffers::inclusive_sum(&device.upload(&values)?, &mut y)?;
        assert!(y.to_vec()? == sums[1..], "{len}");
        buffers::exclusive_sum(&device.upload(&values)?, &mut y)?;
        assert!(y.to_vec()? == sums[..len], "{len}");
    }
    for shape @ [_, len, inner] in [[2, 600, 9], [3, 2100, 2]] {
        let (mut sums, x) =
            (vec![0.0; shape.iter().product()], crate::support::random::<f32>(&device, &shape)?);
        for (i, value) in x.to_vec()?.into_iter().enumerate() {
            sums[i] = f64::from(value) + if i / inner % len > 0 { sums[i - inner] } else { 0.0 };
        }
        assert_close(&cumsum(&x, 1)?.to_vec()?, &sums, 1e-5);
    }
    assert_eq!(cumprod(&Tensor::full(&device, &[2100], -1i8)?, 0)?.to_vec()?, [-1, 1].repeat(1050));
    Ok(())
}

#[test]
fn compaction_keeps_the_order_and_the_rest() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for len in [0, 1, 2500] {
        let (values, mut y, mut count) =
            (words(len), device.upload(&vec![7; len])?, device.upload(&[9])?);
        let keep = Vec::from_iter(values.iter().map(|word| word % 3 == 0));
        buffers::compact(&device.upload(&values)?, &device.upload(&keep)?, &mut y, &mut count)?;
        let kept = Vec::from_iter(values.iter().copied().filter(|word| word % 3 == 0));
        assert_eq!(
            (count.to_vec()?, y.to_vec()?),
            (vec![kept.len() as u32], [kept.clone(), vec![7; len - kept.len()]].concat())
        );
        let (x, mask) = (vector(&device, &values), vector(&device, &keep));
        assert_eq!(block_on(masked_select_async(&x, &mask))?.to_vec()?, kept);
        #[cfg(not(target_arch = "wasm32"))]
        assert_eq!(masked_select(&x, &mask)?.to_vec()?, kept);
    }
    Ok(())
}

#[test]
fn each_sort_is_stable_and_keeps_every_bit() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for (len, rows) in
        sizes(&device, [1, 50, 257, 1100, 40_000], 1100).into_iter().zip([3, 5, 2, 2, 1])
    {
        let values = floats(rows * len);
        let (x, expected) =
            (Tensor::from_slice(&device, &values, &[rows, len])?, order(&values, len, nan_last));
        let bits = Vec::from_iter(
            expected
                .iter()
                .enumerate()
                .map(|(i, &own)| values[i / len * len + own as usize].to_bits()),
        );
        for method in ["Counting", "RadixTiles", "RadixInTurn"] {
            if device.with_candidate(method, || device.record(|| sort(&x, 1).map(drop)))?.0
                || method == "Counting"
            {
                let (sorted, indices) = device.with_candidate(method, || sort(&x, 1))?.1;
                assert!(
                    indices.to_vec()? == expected
                        && sorted.view()?.cast::<u32>()?.to_vec()? == bits,
                    "{method} {len}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn each_type_sorts() -> Outcome {
    fn check<T: Scalar>(x: &Tensor<T>) -> Outcome {
        let expected = order(&x.to_dtype::<f32>()?.to_vec()?, x.len(), |a, b| nan_last(b, a));
        assert_eq!(
            x.device().with_candidate("RadixTiles", || sort_descending(x, 0))?.1.1.to_vec()?,
            expected
        );
        Ok(())
    }
    let Some(device) = device() else { return Ok(()) };
    let (x, n) = ((vector(&device, &floats(300)) * 1e-5)?, vector(&device, &words(300)));
    check(&x.to_dtype::<f16>()?).and(check(&x.to_dtype::<bf16>()?))?;
    check(&n.to_dtype::<i16>()?).and(check(&n.to_dtype::<u8>()?)).and(check(&gt(&x, 0.0)?))?;

    let mut values = Vec::from_iter(words(700).into_iter().map(|word| word as i32 >> (word % 32)));
    let (mut keys, mut alone, mut ids) = (
        device.upload(&values)?,
        device.upload(&values)?,
        device.upload(&Vec::from_iter(0..700u32))?,
    );
    buffers::sort_by_key(&mut keys, &mut ids)?;
    device.with_candidate("RadixTiles", || buffers::sort(&mut alone))?;
    assert_eq!(ids.to_vec()?, order(&values, 700, |a, b| a.cmp(&b)));
    values.sort();
    assert!(keys.to_vec()? == values && alone.to_vec()? == values);
    Ok(())
}

#[test]
fn topk_is_the_start_of_the_sort() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for (len, k) in
        sizes(&device, [5, 100, 1001, 3000, 150_001], 3000).into_iter().zip([0, 1, 7, 2, 50])
    {
        // In the first row all are equal, and the least there are.
        let values =
            [vec![f32::NEG_INFINITY; len], floats(len), Vec::from_iter((0..len).map(|i| i as f32))]
                .concat();
        let expected = Vec::from_iter(
            order(&values, len, |a, b| nan_last(b, a))
                .chunks(len)
                .flat_map(|row| row[..k].to_vec()),
        );
        let x = Tensor::from_slice(&device, &values, &[3, len])?;
        let (greatest, indices) = topk(&x, k, -1)?;
        assert_eq!(indices.to_vec()?, expected);
        let (mut last, mut places) = (device.empty(k)?, device.empty(k)?);
        buffers::topk(x.select(0, 2)?.view()?, &mut last, &mut places)?;
        assert_eq!(
            (last.to_vec()?, &places.to_vec()?[..]),
            (greatest.select(0, 2)?.to_vec()?, &expected[2 * k..])
        );
    }
    Ok(())
}

#[test]
fn a_histogram_counts_each_edge_in_the_bin_above() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for bins in [49, 5000] {
        let (values, mut counts) = (
            Vec::from_iter(words(17_000).iter().map(|word| word % (bins + 3))),
            device.empty(bins as usize)?,
        );
        let mut expected = vec![0; bins as usize + 3];
        values.iter().for_each(|&value| expected[value as usize] += 1);
        buffers::bincount(&device.upload(&values)?, &mut counts)?;
        assert_eq!(counts.to_vec()?, expected[..bins as usize]);

        let floats =
            Vec::from_iter(values.iter().map(|&value| value as f32 - 9.0).chain([f32::NAN, -9.5]));
        buffers::histogram(&device.upload(&floats)?, -9.0, bins as f32 - 9.0, &mut counts)?;
        expected[bins as usize - 1] += expected[bins as usize];
        assert_eq!(counts.to_vec()?, expected[..bins as usize]);
    }
    Ok(())
}
