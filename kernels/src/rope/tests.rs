use kernel_tests::{assert_close, device, widen};

use super::*;
use crate::testing::sample;

fn check(x: &Tensor, options: &Rope, frequencies: &[f64]) -> Result<(), Error> {
    let (tokens, pairs) = (x.shape()[2], frequencies.len());
    for start in [0, 7, 131_071, 50_000_000] {
        for options in [options.clone().start(start), options.clone().start(start).interleaved()] {
            let mut expected = widen(&x.to_vec()?);
            for (index, row) in expected.chunks_mut(2 * pairs).enumerate() {
                for (pair, frequency) in frequencies.iter().enumerate() {
                    let (sin, cos) = ((start + index % tokens) as f64 * frequency).sin_cos();
                    let (i, j) = if options.interleaved {
                        (2 * pair, 2 * pair + 1)
                    } else {
                        (pair, pair + pairs)
                    };
                    (row[i], row[j]) = (row[i] * cos - row[j] * sin, row[i] * sin + row[j] * cos);
                }
            }
            assert_close(&rope(x, options)?.to_vec()?, &expected, 2e-6);
        }
    }
    Ok(())
}

#[test]
fn both_layouts_match_the_reference_at_any_position() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let options = Rope::new(10_000.0);
    for shape @ [.., dim] in [[1, 1, 1, 2], [2, 5, 7, 10], [1, 3, 2, 128]] {
        let frequency = |pair| 1e4f64.powf(-2.0 * pair as f64 / dim as f64);
        let frequencies = Vec::from_iter((0..dim / 2).map(frequency));
        let (x, _) = sample(&device, 1, &shape, 1.0);
        check(&x, &options, &frequencies)?;
        check(&x.transpose(1, 2)?, &options, &frequencies)?;
    }
    Ok(())
}

#[test]
fn listed_frequencies_are_used() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let frequencies = [0.0, -0.3, 7.5, -1e-30];
    let (x, _) = sample(&device, 1, &[1, 2, 8, 3], 1.0);
    check(&x.transpose(2, 3)?, &Rope::with_inverse_frequencies(&frequencies), &frequencies)
}
