//! The fused operations of a decoding step, and steps that are recorded once.

use kernels::*;

use super::device;
use super::matmul::product_f64;
use super::support::{Outcome, check, for_types, sample, values};
use crate::support::assert_refused;

#[test]
fn a_norm_is_fused_with_the_next_linear_layer() -> Outcome {
    fn test<T: Real>(device: &Device) -> Outcome {
        // The squares of the last size overflow.
        let huge = if T::MAX.to_f32() > 1e30 { 1e30 } else { 1e4 };
        for ([m, k, n], size) in [([1, 2200, 19], 1.0), ([3, 700, 5], 1.0), ([1, 64, 3], huge)] {
            let [(x, xs), (norm, norms), (weight, _)] =
                [(&[m, k][..], size), (&[k], 1.0), (&[n, k], 0.1)]
                    .map(|(shape, size)| sample::<T>(device, shape[0] as u64, shape, size));
            let normalised = Vec::from_iter(xs.chunks(k).flat_map(|row| {
                let mean = row.iter().map(|x| x * x).sum::<f64>() / k as f64;
                row.iter().zip(&norms).map(move |(x, norm)| x / (mean + 1e-5).sqrt() * norm)
            }));
            let (step, y) =
                device.record(|| Gemm::new().rms_norm_linear(&x, (&norm, 1e-5), &weight))?;
            step.replay()?;
            assert_eq!(step.len(), 1);
            check(&y, &product_f64(&normalised, &values(&weight), [1, k]), 1e-5);

            let packed = Quantized::new(&weight, Quantization::Int8)?;
            let expected = product_f64(&normalised, &values(&packed.dequantize::<f32>()?), [1, k]);
            check(&Gemm::new().rms_norm_linear(&x, (&norm, 1e-5), &packed)?, &expected, 1e-5);
            let rounding = Gemm::new().precision(Precision::Medium);
            check(&rounding.rms_norm_linear(&x, (&norm, 1e-5), &packed)?, &expected, 2e-2);
        }
        let [x, norm] = [&[9, 12][..], &[12]].map(|shape| sample::<T>(device, 1, shape, 1.0).0);
        let apart = linear(&rms_norm(&x, &norm, 0.1)?, &x)?;
        assert_eq!(values(&Gemm::new().rms_norm_linear(&x, (&norm, 0.1), &x)?), values(&apart));
        Ok(())
    }
    let Some(device) = device() else { return Ok(()) };
    for_types!(&device, test(&device))
}

#[test]
fn replays_of_one_step_equal_attention_over_all_tokens() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for options in [Rope::new(100.0), Rope::new(100.0).interleaved().start(3)] {
        let all = sample::<f32>(&device, 1, &[2, 8, 7, 16], 1.0).0;
        let turned = |first, count| rope(&all.narrow(1, first, count)?, options.clone());
        let expected = attention(
            &turned(0, 4)?,
            &turned(4, 2)?,
            &all.narrow(1, 6, 2)?,
            Attention::new().causal(),
        )?;

        let mut cache = PagedKvCache::new(&device, [4, 2, 4, 16])?;
        let pages = Tensor::from_slice(&device, &[2, 1, 0, 3], &[2, 2])?;
        let (mut lengths, mut token) =
            (Tensor::zeros(&device, &[2])?, all.narrow(2, 0, 1)?.copy()?);
        let (step, y) = device.record(|| {
            increment(&mut lengths, 1)?;
            let q = cache.write_rotated(&token, &options, &pages, &lengths)?;
            attention(
                &q,
                cache.keys(),
                cache.values(),
                Attention::new().pages(&pages).lengths(&lengths),
            )
        })?;
        for position in 0..7 {
            token.copy_from(&all.narrow(2, position, 1)?)?;
            step.replay()?;
            check(&y, &values(&expected.narrow(2, position, 1)?), 1e-5);
        }
        assert_eq!(lengths.to_vec()?, [7, 7]);
    }
    Ok(())
}

#[test]
fn replays_of_one_adam_step_equal_numbered_steps() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    for options in [Adam::new(0.1), Adam::new(0.1).betas(0.0, 0.5).decoupled_weight_decay(0.1)] {
        let zeros = || Tensor::zeros(&device, &[44]);
        let [mut param, mut expected] = [(); 2].map(|()| sample::<f32>(&device, 1, &[44], 1.0).0);
        let (mut m, mut v, mut taken) = (zeros()?, zeros()?, Tensor::zeros(&device, &[])?);
        let (step, ()) = device.record(|| {
            let grad = tanh(&param)?;
            adam_step_recordable(&mut param, &grad, &mut m, &mut v, options, &taken)?;
            increment(&mut taken, 1)
        })?;
        let (mut first, mut second) = (zeros()?, zeros()?);
        for number in 1..=4 {
            step.replay()?;
            let grad = tanh(&expected)?;
            adam_step(&mut expected, &grad, &mut first, &mut second, options, number)?;
            check(&param, &values(&expected), 2e-6);
        }
    }
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_a_paged_cache_are_refused() -> Outcome {
    let Some(device) = device() else { return Ok(()) };
    assert_refused(PagedKvCache::<f32>::new(&device, [1, 1, 0, 4]), &["[1, 1, 0, 4]", "a page"]);
    let mut cache = PagedKvCache::<f32>::new(&device, [2, 2, 4, 8])?;
    let (x, pages) =
        (Tensor::<f32>::zeros(&device, &[1, 2, 1, 8])?, Tensor::zeros(&device, &[1, 2])?);
    let (one, two) = (Tensor::zeros(&device, &[1])?, Tensor::zeros(&device, &[2])?);
    assert_refused(
        cache.write(&x.narrow(1, 0, 1)?, &x, &pages, &one),
        &["[1, 1, 1, 8]", "[2, 2, 4, 8]"],
    );
    assert_refused(cache.write(&x, &x, &pages, &two), &["`lengths`", "[2]"]);
    assert_refused(cache.write(&x, &x, &two, &one), &["the page table is [2]"]);
    assert_refused(cache.write_rotated(&x, &Rope::new(1e4), &pages, &one), &["[1, 2, 1, 8]"]);
    assert_refused(attention(&x, &x, &x, Attention::new().soft_cap(0.0)), &["the soft cap", "0"]);
    assert_refused(attention_backward(&x, &x, &x, &x, Attention::new().pages(&pages)), &["paged"]);
    Ok(())
}
