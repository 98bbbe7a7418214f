//! Each operation on rows, with every team.

use super::device;
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::{assert_close, random, widen};

use super::support::{
    Outcome, check, check_gradient, for_types, sample, scrambled, softmax_f64, values,
};
use kernels::*;

type Team = &'static str;

/// Runs `test` with each team that the device may get.
fn for_teams(device: &Device, test: impl Fn(Team) -> Outcome) -> Outcome {
    let teams = [
        "Alone",
        "QuadsAlone",
        "Subgroup",
        "QuadsOfSubgroup",
        "RunsOfSubgroup",
        "Of128",
        "QuadsOf256",
        "TreeOf64",
    ];
    let x = Tensor::<f32>::zeros(device, &[2, 128])?;
    let sums = || device.record(|| sum(&x, 1).and(sum(&x.narrow(1, 0, 99)?, 1)));
    let mut count = 0;
    for team in teams {
        if device.with_candidate(team, sums)?.0 {
            println!("{team}");
            device.with_candidate(team, || test(team))?;
            count += 1;
        }
    }
    assert!(count > 0, "the device has none of {teams:?}");
    Ok(())
}

/// Rows that are shorter than the team, and one of two parts that each of its members loops over.
fn lengths<T: Real>(team: Team) -> &'static [usize] {
    let all: &[usize] = match team {
        "Alone" => &[7, 1, 301],
        "QuadsAlone" => &[12, 4, 1104],
        "RunsOfSubgroup" => &[192, 64, 8256],
        _ if team.starts_with("Quads") => &[44, 4, 8204],
        _ => &[45, 7, 8201],
    };
    if size_of::<T>() == 4 { all } else { &all[..1] }
}

macro_rules! with_every_team {
    ($($name:ident = $test:ident;)*) => {$(
        #[test]
        fn $name() -> Outcome {
            fn test<T: Real>(device: &Device, team: Team) -> Outcome {
                lengths::<T>(team).iter().try_for_each(|&len| $test::<T>(device, len))
            }
            let Some(device) = device() else { return Ok(()) };
            for_teams(&device, |team| for_types!(&device, test(&device, team)))
        }
    )*};
}

with_every_team! {
    softmax_matches_the_reference = check_softmax;
    cross_entropy_matches_the_reference = check_cross_entropy;
    the_norms_match_the_reference = check_norms;
    the_reductions_match_the_reference = check_reductions;
}

fn by_rows(values: &[f64], len: usize, function: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    values.chunks(len).flat_map(function).collect()
}

fn log_softmax_f64(row: &[f64]) -> Vec<f64> {
    softmax_f64(row).into_iter().map(f64::ln).collect()
}

fn check_softmax<T: Real>(device: &Device, len: usize) -> Outcome {
    let [(x, xs), (grad, grads)] =
        [(1, 9.0), (2, 1.0)].map(|(seed, scale)| sample::<T>(device, seed, &[2, len], scale));
    let (y, logs) = (softmax(&x, 1)?, log_softmax(&x, -1)?);
    let across = softmax(&x.transpose(0, 1)?, 0)?.transpose(0, 1)?;
    for y in [&y, &across] {
        // Scaled so that the mean is 1, which makes the tolerance a relative one.
        let scaled = Vec::from_iter(values(y).iter().map(|p| (p * len as f64) as f32));
        let expected =
            by_rows(&xs, len, |row| softmax_f64(row).iter().map(|p| p * len as f64).collect());
        assert_close(&scaled, &expected, 1e-5 + super::support::rounding::<T>());
    }
    check(&logs, &by_rows(&xs, len, log_softmax_f64), 1e-5);

    // The outputs have been rounded.
    let slack = 1e-5 + 8.0 * super::support::rounding::<T>();
    let grad_x = softmax_backward(&grad, &y, 1)?;
    check_gradient(&grad_x, (&xs, &grads), |x| by_rows(x, len, softmax_f64), slack);
    let grad_x = log_softmax_backward(&grad, &scrambled(&logs), 1)?;
    check_gradient(&grad_x, (&xs, &grads), |x| by_rows(x, len, log_softmax_f64), slack);
    Ok(())
}

fn check_cross_entropy<T: Real>(device: &Device, len: usize) -> Outcome {
    let (x, xs) = sample::<T>(device, 1, &[3, len], 9.0);
    let classes = [len - 1, CrossEntropy::IGNORE_INDEX as usize, len / 3];
    let targets = Tensor::from_slice(device, &classes.map(|class| class as u32), &[3])?;
    for reduction in [Reduction::None, Reduction::Mean] {
        let reference = |x: &[f64]| {
            let loss =
                |(row, class)| log_softmax_f64(row).get::<usize>(class).map_or(0.0, |log| -log);
            let losses = x.chunks(len).zip(classes).map(loss);
            if reduction == Reduction::None {
                losses.collect()
            } else {
                vec![losses.sum::<f64>() / 2.0]
            }
        };
        let options = CrossEntropy::new().reduction(reduction);
        let loss = cross_entropy(&x, &targets, options)?;
        check(&loss, &reference(&xs), 1e-5);
        let (grad, grads) = sample(device, 2, loss.shape(), 2.0);
        let grad_x = cross_entropy_backward(&grad, &x, &targets, options)?;
        check_gradient(&grad_x, (&xs, &grads), reference, 1e-5);
        let at_target =
            values(&grad_x)[len - 1] / grads[0] * (3 - grads.len() / 3 * 2).min(2) as f64;
        let error = at_target - (softmax_f64(&xs[..len])[len - 1] - 1.0);
        assert!(error.abs() < 1e-5 + super::support::rounding::<T>(), "{error}");
    }
    Ok(())
}

#[test]
fn cross_entropy_ignores_the_chosen_index() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let logits = Tensor::<f32>::zeros(&device, &[3, 4])?;
    let targets = Tensor::from_slice(&device, &[1u32, 2, 1], &[3])?;
    let (options, loss) = (CrossEntropy::new().ignore_index(1), 4f64.ln());
    let each = cross_entropy(&logits, &targets, options.reduction(Reduction::None))?;
    check(&each, &[0.0, loss, 0.0], 1e-5);
    check(&cross_entropy(&logits, &targets, options)?, &[loss], 1e-5);
    let grad = Tensor::full(&device, &[], 1.0)?;
    let expected = [[0.0; 4], [0.25, 0.25, -0.75, 0.25], [0.0; 4]].concat();
    check(&cross_entropy_backward(&grad, &logits, &targets, options)?, &expected, 1e-5);
    Ok(())
}

/// With a bias, a layer norm.
fn norm_f64(x: &[f64], weight: &[f64], bias: Option<&[f64]>) -> Vec<f64> {
    by_rows(x, weight.len(), |row| {
        let mean = bias.map_or(0.0, |_| row.iter().sum::<f64>() / row.len() as f64);
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / row.len() as f64;
        let value = |i: usize| {
            (row[i] - mean) / (variance + 1e-2).sqrt() * weight[i] + bias.map_or(0.0, |b| b[i])
        };
        (0..row.len()).map(value).collect()
    })
}

fn check_norms<T: Real>(device: &Device, len: usize) -> Outcome {
    // Enough rows for the parameters' gradients to have two parts.
    let rows = if len == 7 { 263 } else { 2 };
    let [(x, xs), (residual, _), (grad, grads)] =
        [1, 2, 3].map(|seed| sample::<T>(device, seed, &[rows, len], 3.0));
    let [(weight, weights), (bias, biases)] =
        [4, 5].map(|seed| sample::<T>(device, seed, &[len], 2.0));
    check(&rms_norm(&scrambled(&x), &weight, 1e-2)?, &norm_f64(&xs, &weights, None), 2e-6);
    check(&layer_norm(&x, &weight, &bias, 1e-2)?, &norm_f64(&xs, &weights, Some(&biases)), 2e-6);

    let sums = values(&add(&x, &residual)?);
    let [y, sum] = add_rms_norm(&x, &residual, &weight, 1e-2)?;
    assert_eq!(values(&sum), sums);
    check(&y, &norm_f64(&sums, &weights, None), 2e-6);
    let [y, _] = add_layer_norm(&x, &residual, &weight, &bias, 1e-2)?;
    check(&y, &norm_f64(&sums, &weights, Some(&biases)), 2e-6);

    let [grad_x, grad_weight] = rms_norm_backward(&grad, &x, &weight, 1e-2)?;
    check_gradient(&grad_x, (&xs, &grads), |x| norm_f64(x, &weights, None), 2e-5);
    check_gradient(&grad_weight, (&weights, &grads), |weight| norm_f64(&xs, weight, None), 2e-5);
    let [grad_x, grad_weight, grad_bias] = layer_norm_backward(&grad, &x, &weight, 1e-2)?;
    check_gradient(&grad_x, (&xs, &grads), |x| norm_f64(x, &weights, Some(&biases)), 2e-5);
    check_gradient(
        &grad_weight,
        (&weights, &grads),
        |weight| norm_f64(&xs, weight, Some(&biases)),
        2e-5,
    );
    check_gradient(&grad_bias, (&biases, &grads), |bias| norm_f64(&xs, &weights, Some(bias)), 2e-5);
    Ok(())
}

fn check_reductions<T: Real>(device: &Device, len: usize) -> Outcome {
    // Coarse values, so that maxima repeat.
    let coarse = |x: &f32| T::from_f32((x * 64.0).round() / 64.0);
    let data = Vec::from_iter(random(1, 4 * len).iter().map(coarse));
    let (x, xs) = (Tensor::from_slice(device, &data, &[2, 2, len])?, widen(&data));
    let middle = x.transpose(1, 2)?.contiguous()?;
    for (x, axis, len) in [(&x, Some(-1), len), (&middle, Some(1), len), (&x, None, 4 * len)] {
        let each = |function: fn(&[f64]) -> f64| Vec::from_iter(xs.chunks(len).map(function));
        check(&sum(x, axis)?, &each(|row| row.iter().sum()), 0.0);
        check(&mean(x, axis)?, &each(|row| row.iter().sum::<f64>() / row.len() as f64), 1e-6);
        assert_eq!(values(&max(x, axis)?), each(|row| row.iter().copied().fold(-9.0, f64::max)));
        assert_eq!(values(&min(x, axis)?), each(|row| row.iter().copied().fold(9.0, f64::min)));
        let first = each(|row| {
            (0..row.len()).fold(0, |best, i| if row[i] > row[best] { i } else { best }) as f64
        });
        assert_eq!(Vec::from_iter(argmax(x, axis)?.to_vec()?.into_iter().map(f64::from)), first);
    }
    Ok(())
}

#[test]
fn extreme_values_give_what_pytorch_gives() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let tensor =
        |rows: &[[f32; 4]]| Tensor::from_slice(&device, rows.as_flattened(), &[rows.len(), 4]);
    let all_nan = |y: Tensor| assert!(values(&y).iter().all(|y| y.is_nan()), "{:?}", values(&y));
    for_teams(&device, |_| {
        let sound = tensor(&[
            [-inf, 1.0, 2.0, -inf],
            [-6e4, -60001.0, -7e4, -8e4],
            [f32::MIN; 4],
            [f32::MAX, f32::MIN, 0.0, 0.0],
        ])?;
        check(&softmax(&sound, 1)?, &by_rows(&values(&sound), 4, softmax_f64), 1e-6);
        let undefined = tensor(&[[-inf; 4], [0.0, inf, 1.0, 1.0], [0.0, nan, 1.0, 1.0]])?;
        all_nan(softmax(&undefined, 1)?);
        all_nan(log_softmax(&undefined, 1)?);
        let past_the_last = Tensor::full(&device, &[4], 4)?;
        all_nan(cross_entropy(
            &sound,
            &past_the_last,
            CrossEntropy::new().reduction(Reduction::None),
        )?);

        let special = tensor(&[
            [-inf; 4],
            [inf, -nan, nan, 0.0],
            [-1.0, -0.0, 0.0, -1.0],
            [-3.0, -inf, -2.0, -5.0],
        ])?;
        assert_eq!(argmax(&special, 1)?.to_vec()?, [0, 1, 1, 2]);
        assert_eq!(format!("{:?}", max(&special, 1)?.to_vec()?), "[-inf, NaN, 0.0, -2.0]");
        assert_eq!(format!("{:?}", min(&special, 1)?.to_vec()?), "[-inf, NaN, -1.0, -inf]");

        let len = 1104;
        let far =
            Vec::from_iter((0..len).map(|i| 100.0 + i as f32 * 1e-3).chain(vec![1449.5; len]));
        let [(weight, weights), (bias, biases)] =
            [1, 2].map(|seed| sample::<f32>(&device, seed, &[len], 1.0));
        let y = layer_norm(&Tensor::from_slice(&device, &far, &[2, len])?, &weight, &bias, 1e-2)?;
        check(&y, &norm_f64(&widen(&far), &weights, Some(&biases)), 2e-6);
        assert_eq!(values(&y)[len..], biases);
        Ok(())
    })
}

#[test]
fn means_and_norms_hold_where_a_sum_or_a_square_is_out_of_range() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    // A row of each size, so that neighbouring teams take different paths.
    let sizes = [3e38, 1.0, 1e20, 1e-25, 1e-30];
    let relative = |actual: &Tensor, unit: &dyn Fn(usize) -> f64| {
        Vec::from_iter(values(actual).iter().enumerate().map(|(i, x)| (x / unit(i)) as f32))
    };
    for_teams(&device, |team| {
        for len in [lengths::<f32>(team)[0], lengths::<f32>(team)[2]] {
            let size = |i: usize| f64::from(sizes[i / len]);
            let data = random::<f32>(1, 5 * len).into_iter().enumerate();
            // Most are positive, so that the sum grows.
            let data = Vec::from_iter(
                data.map(|(i, x)| if i % 5 == 1 { -1.0 } else { x.abs() } * sizes[i / len]),
            );
            let x = Tensor::from_slice(&device, &data, &[5, len])?;
            // The references' `eps` is then nothing beside a variance.
            let large =
                Vec::from_iter(widen(&data).iter().enumerate().map(|(i, x)| x / size(i) * 1e6));
            let means =
                by_rows(&large, len, |row| vec![row.iter().sum::<f64>() / 1e6 / len as f64]);
            assert_close(&relative(&mean(&x, 1)?, &|row| size(row * len)), &means, 1e-6);

            let [(weight, weights), (grad, grads)] =
                [&[len][..], &[5, len]].map(|shape| sample::<f32>(&device, 2, shape, 1.0));
            check(&rms_norm(&x, &weight, 0.0)?, &norm_f64(&large, &weights, None), 2e-6);
            let y = layer_norm(&x, &weight, &weight, 0.0)?;
            check(&y, &norm_f64(&large, &weights, Some(&weights)), 2e-6);
            let [grad_x, grad_weight, _] = layer_norm_backward(&grad, &x, &weight, 0.0)?;
            let forward = |weight: &[f64]| norm_f64(&large, weight, Some(&weights));
            check_gradient(&grad_weight, (&weights, &grads), forward, 2e-5);
            // The gradient of `x` goes as one over its size. That of the first row is subnormal.
            let near_one = Tensor::from_slice(&device, &relative(&x, &size), x.shape())?;
            let [expected, ..] = layer_norm_backward(&grad, &near_one, &weight, 0.0)?;
            assert_close(
                &relative(&grad_x, &|i| size(i).recip())[len..],
                &values(&expected)[len..],
                2e-5,
            );
        }
        Ok(())
    })?;

    let logits = Tensor::from_slice(&device, &[1e38, 0.0], &[2])?.expand(&[1000, 2])?;
    let targets = [1, 1, 1, CrossEntropy::IGNORE_INDEX].repeat(250);
    let targets = Tensor::from_slice(&device, &targets, &[1000])?;
    check(&cross_entropy(&logits, &targets, CrossEntropy::new())?, &[1e38], 1e-5);
    for value in [f32::MAX, 1e38, 2e-38] {
        let found = mean(&Tensor::full(&device, &[1000], value)?, None)?;
        assert_close(&relative(&found, &|_| value.into()), &[1.0], 1e-5);
    }
    let infinite = Tensor::from_slice(&device, &[3e38, 3e38, f32::NEG_INFINITY], &[3])?;
    check(&mean(&infinite, None)?, &[f64::NEG_INFINITY], 0.0);
    Ok(())
}

#[test]
fn rows_of_whole_runs_may_start_anywhere() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let (all, weight) =
        (sample::<f32>(&device, 1, &[2, 192], 1.0).0, sample::<f32>(&device, 2, &[128], 1.0).0);
    for first in [0, 1, 4, 64] {
        let (x, weight) = (all.narrow(1, first, 64)?, weight.narrow(0, first, 64)?);
        let whole = (x.copy()?, weight.copy()?);
        check(&softmax(&x, 1)?, &values(&softmax(&whole.0, 1)?), 1e-6);
        check(&rms_norm(&whole.0, &weight, 1e-5)?, &values(&rms_norm(&x, &whole.1, 1e-5)?), 1e-6);

        let (mut y, row) =
            (Tensor::<f32>::zeros(&device, &[128])?, whole.0.narrow(0, 0, 1)?.reshape(&[64])?);
        softmax_into(&row, 0, &mut y.narrow_mut(0, first, 64)?)?;
        check(&y.narrow(0, first, 64)?, &values(&softmax(&row, 0)?), 1e-6);
    }
    Ok(())
}
