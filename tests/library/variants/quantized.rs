use super::device;

use super::support::{Outcome, check, for_types, sample, scrambled, values};
use kernels::*;

const BOTH: [Quantization; 2] = [Quantization::Int8, Quantization::Int4];

#[test]
fn a_value_is_within_the_stated_share_of_its_blocks_greatest() -> Outcome {
    fn test<T: Real>(device: &Device) -> Outcome {
        let (weight, weights) = sample::<T>(device, 1, &[19, 71], 3.0);
        for (quantization, [worst, typical]) in
            BOTH.into_iter().zip([[0.0125, 0.0025], [0.2, 0.04]])
        {
            let restored =
                values(&Quantized::new(&scrambled(&weight), quantization)?.dequantize::<f32>()?);
            let blocks = |values: &[f64]| {
                Vec::from_iter(
                    values.chunks(71).flat_map(|row| row.chunks(32).map(<[f64]>::to_vec)),
                )
            };
            let mut squares = 0.0;
            for (before, after) in blocks(&weights).iter().zip(blocks(&restored)) {
                let greatest = before.iter().fold(0.0, |most, x| x.abs().max(most));
                for share in before.iter().zip(after).map(|(a, b)| (a - b).abs() / greatest) {
                    assert!(share <= worst, "{quantization:?} is off by {share}");
                    squares += share * share;
                }
            }
            assert!(
                (squares / weights.len() as f64).sqrt() < typical,
                "{quantization:?}: {squares}"
            );
        }
        Ok(())
    }
    let Some(device) = device() else { return Ok(()) };
    for_types!(&device, test(&device))
}

#[test]
fn a_block_of_zeros_or_extremes_is_kept_and_one_with_nan_shows_it() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let rows = [
        [0.0, 0.0],
        [3e38, 0.0],
        [1e-30, 0.0],
        [1e-44, 0.0],
        [f32::NAN, 1.0],
        [1.0, f32::INFINITY],
    ];
    let weight = Tensor::from_slice(&device, rows.as_flattened(), &[6, 2])?;
    for quantization in BOTH {
        let restored = values(&Quantized::new(&weight, quantization)?.dequantize::<f32>()?);
        let is_near = |i: usize, x: f64| (restored[i] - x).abs() <= 0.01 * x + 1e-37;
        assert!((0..8).all(|i| is_near(i, rows[i / 2][i % 2].into())), "{restored:?}");
        assert!(restored[8..].iter().all(|x| x.is_nan()), "{restored:?}");
    }
    Ok(())
}

#[test]
fn weights_at_both_ends_of_the_range_are_kept_and_multiply() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for (size, factor) in [(5e-37, 1e30), (4e-38, 1e30), (3e38, 1e-30)] {
        // None is subnormal.
        let weights = kernel_tests::random::<f32>(1, 96).into_iter();
        let weights = Vec::from_iter(weights.map(|x| (0.5f32.copysign(x) + 0.5 * x) * size));
        let weight = Tensor::from_slice(&device, &weights, &[3, 32])?;
        for (quantization, worst) in BOTH.into_iter().zip([0.0125, 0.2]) {
            let weight = Quantized::new(&weight, quantization)?;
            let restored = values(&weight.dequantize::<f32>()?);
            for (&before, after) in weights.iter().zip(&restored) {
                let share = (f64::from(before) - after).abs() / f64::from(size);
                assert!(share <= worst, "{quantization:?} makes {after:e} of {before:e}");
            }
            let unit = f64::from(size * factor);
            let sums = restored.chunks(32).map(|row| row.iter().sum::<f64>() / f64::from(size));
            let sums = Vec::from_iter(sums);
            for rows in [1, 17] {
                let y = values(&linear(&Tensor::full(&device, &[rows, 32], factor)?, &weight)?);
                let y = Vec::from_iter(y.iter().map(|y| (y / unit) as f32));
                kernel_tests::assert_close(&y, &sums.repeat(rows), 1e-5);
            }
        }
    }
    Ok(())
}

#[test]
fn it_multiplies_as_the_unpacked_weight_does() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for quantization in BOTH {
        for [m, k, n] in [[1, 1, 1], [1, 544, 19], [7, 45, 33], [18, 70, 41], [2, 0, 3], [2, 3, 0]]
        {
            let weight = Quantized::new(&sample::<f32>(&device, 1, &[n, k], 1.0).0, quantization)?;
            let weights = values(&weight.dequantize::<f32>()?);
            let [(x, xs), (addend, addends)] =
                [k, n].map(|width| sample::<f32>(&device, 2, &[m, width], 1.0));
            let dot = |at: usize| {
                (0..k).map(|i| xs[at / n * k + i] * weights[at % n * k + i]).sum::<f64>()
            };
            let y = Gemm::new().beta(2.0, &addend).linear(&x, &weight)?;
            check(&y, &Vec::from_iter((0..m * n).map(|at| dot(at) + 2.0 * addends[at])), 1e-5);
        }
    }
    Ok(())
}

#[test]
fn rows_are_rounded_to_8_bits_only_on_request_and_by_blocks() -> Outcome {
    let Some(device) = device().filter(|it| it.info().kind == runtime::DeviceKind::Cpu) else {
        return Ok(());
    };
    let ([m, k], mut identity) = ([6, 70], vec![0.0; 70 * 70]);
    identity.iter_mut().step_by(k + 1).for_each(|one| *one = 1.0);
    let weight =
        Quantized::new(&Tensor::from_slice(&device, &identity, &[k, k])?, Quantization::Int8)?;
    let one = values(&weight.dequantize::<f32>()?)[0];
    let (mut xs, sizes) = (kernel_tests::random::<f32>(1, m * k), [1e-20, 1.0, 1e20]);
    xs.iter_mut().enumerate().for_each(|(at, x)| *x *= sizes[at % k / 32]);
    xs[5 * k] = f32::NAN;
    let x = scrambled(&Tensor::from_slice(&device, &xs, &[2, m / 2, k])?);
    for (precision, [least, most]) in
        [(Precision::Highest, [0.0, 1e-6]), (Precision::Medium, [1e-3, 1.0 / 253.0])]
    {
        let y = values(&Gemm::new().precision(precision).linear(&x, &weight)?);
        let error =
            |at: usize| (y[at] / one - f64::from(xs[at])).abs() / f64::from(sizes[at % k / 32]);
        let worst = (0..5 * k).map(error).fold(0.0, f64::max);
        assert!((least..most).contains(&worst), "{worst} with {precision:?}");
        assert!(y[..5 * k].iter().all(|y| y.is_finite()) && y[5 * k..].iter().all(|y| y.is_nan()));
    }
    Ok(())
}
