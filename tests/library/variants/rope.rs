use super::device;

use super::support::{Outcome, check, check_gradient, for_types, sample, scrambled, values};
use kernels::*;

/// `position` takes the batch and the token.
fn reference(
    x: &[f64],
    (shape, start, interleaved): (&[usize], usize, bool),
    frequencies: &[f64],
    position: impl Fn(usize, usize) -> usize,
) -> Vec<f64> {
    let (mut y, pairs) = (x.to_vec(), frequencies.len());
    for (index, row) in y.chunks_mut(shape[3]).enumerate() {
        let position = start + position(index / shape[2] / shape[1], index % shape[2]);
        for (pair, frequency) in frequencies.iter().enumerate() {
            let (sin, cos) = (position as f64 * frequency).sin_cos();
            let (i, j) = if interleaved { (2 * pair, 2 * pair + 1) } else { (pair, pair + pairs) };
            (row[i], row[j]) = (row[i] * cos - row[j] * sin, row[i] * sin + row[j] * cos);
        }
    }
    y
}

fn check_forms<T: Real>(
    x: &Tensor<T>,
    options: &Rope,
    frequencies: &[f64],
    position: impl Fn(usize, usize) -> usize + Copy,
) -> Outcome {
    let (xs, (grad, grads)) = (values(x), sample::<T>(x.device(), 2, x.shape(), 1.0));
    for start in [0, 131_071, 50_000_000] {
        for interleaved in [false, true] {
            let options = options.clone().start(start);
            let options = if interleaved { options.interleaved() } else { options };
            let forward =
                |xs: &[f64]| reference(xs, (x.shape(), start, interleaved), frequencies, position);
            check(&rope(x, options.clone())?, &forward(&xs), 2e-6);
            let mut turned = scrambled(x);
            rope_in_place(&mut turned, options.clone())?;
            check(&turned, &forward(&xs), 2e-6);
            check_gradient(&rope_backward(&grad, options.clone())?, (&xs, &grads), forward, 2e-6);
        }
    }
    Ok(())
}

fn frequencies(dim: usize) -> Vec<f64> {
    (0..dim / 2).map(|pair| 1e4f64.powf(-2.0 * pair as f64 / dim as f64)).collect()
}

#[test]
fn every_form_matches_the_reference_at_any_position() -> Outcome {
    fn test<T: Real>(device: &Device) -> Outcome {
        let (options, in_order) = (Rope::new(10_000.0), |_, token| token);
        for shape @ [.., dim] in [[1, 1, 1, 2], [2, 9, 5, 10], [1, 2, 2, 128]] {
            let (x, _) = sample::<T>(device, 1, &shape, 1.0);
            check_forms(&x.transpose(1, 2)?, &options, &frequencies(dim), in_order)?;
        }

        let (x, _) = sample::<T>(device, 1, &[2, 2, 3, 11], 1.0);
        check_forms(&scrambled(&x), &options.clone().rotary_dim(6), &frequencies(6), in_order)?;
        let listed = [0.0, -0.3, 7.5, -1e-30];
        check_forms(&x, &Rope::with_inverse_frequencies(&listed).rotary_dim(8), &listed, in_order)?;

        let (options, places) = (options.rotary_dim(10), [[9, 0, 70_000], [5, 5, 1]]);
        let both = Tensor::from_slice(device, places.as_flattened(), &[2, 3])?;
        let at = |batch: usize, token: usize| places[batch][token] as usize;
        check_forms(&x, &options.clone().positions(&scrambled(&both)), &frequencies(10), at)?;
        let last = both.narrow(0, 1, 1)?.squeeze(0)?;
        check_forms(&x, &options.positions(&last), &frequencies(10), |_, token| at(1, token))
    }
    let Some(device) = device() else { return Ok(()) };
    for_types!(&device, test(&device))
}
