use std::f64::consts::TAU;

#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::{assert_close, device};
use kernels::*;

use super::sizes;
use crate::variants::support::{Outcome, sample};

/// Compares some frequencies of each line with the sums that define them.
fn check(signal: &[f64], n: usize, spectrum: &Tensor) -> Outcome {
    let (len, actual, mut random) =
        (spectrum.shape()[1], spectrum.to_vec()?, fastrand::Rng::with_seed(n as u64));
    for (line, actual) in signal.chunks(2 * n).zip(actual.chunks(2 * len)) {
        for k in [0, len - 1, random.usize(..len), random.usize(..len), random.usize(..len)] {
            let expected = (0..n).fold([0.0; 2], |[re, im], j| {
                let (sin, cos) = (-TAU * (j * k % n) as f64 / n as f64).sin_cos();
                [
                    re + line[2 * j] * cos - line[2 * j + 1] * sin,
                    im + line[2 * j] * sin + line[2 * j + 1] * cos,
                ]
            });
            assert_close(&actual[2 * k..][..2], &expected, 1e-6 * (n as f64).sqrt());
        }
    }
    Ok(())
}

#[test]
fn any_length_has_its_transform_and_its_inverse() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    let lengths = sizes(&device, [3, 8, 26, 105, 400, 1024, 1009, 4096, 44_100], 400);
    for (n, lines) in lengths.into_iter().zip([17, 1, 3, 18, 2, 19, 2, 9, 1]) {
        println!("{n}");
        let (x, mut values) = sample::<f32>(&device, 1, &[lines, n, 2], 1.0);
        check(&values, n, &fft(&x)?)?;
        assert_close(&ifft(&fft(&x)?)?.to_vec()?, &values, 2e-6);

        values.iter_mut().skip(1).step_by(2).for_each(|imaginary| *imaginary = 0.0);
        let spectrum = rfft(&x.select(2, 0)?)?;
        check(&values, n, &spectrum)?;
        assert_close(
            &irfft(&spectrum, n)?.to_vec()?,
            &Vec::from_iter(values.into_iter().step_by(2)),
            2e-6,
        );
    }
    Ok(())
}
