use kernel_tests::{assert_close, device, gpu_or_checked, widen};

use super::*;
use crate::testing::{sample, softmax_f64};

fn reference(sizes: Sizes, inputs: [&Tensor; 3], causal: bool) -> Vec<f64> {
    let Sizes { heads, key_heads, queries, keys, dim, .. } = sizes;
    let [q, k, v] = inputs.map(|x| widen(&x.to_vec().unwrap()));
    let mut y = Vec::new();
    for (row, query) in q.chunks(dim).enumerate() {
        let head = row / queries / (heads / key_heads) * keys * dim;
        let seen = if causal { (row % queries + 1 + keys).saturating_sub(queries) } else { keys };
        let score = |key: &[f64]| {
            key.iter().zip(query).map(|(k, q)| k * q).sum::<f64>() / (dim as f64).sqrt()
        };
        let weights = softmax_f64(&Vec::from_iter(k[head..].chunks(dim).take(seen).map(score)));
        y.extend(
            (0..dim).map(|i| (0..seen).map(|j| weights[j] * v[head + j * dim + i]).sum::<f64>()),
        );
    }
    y
}

/// Checks the keys whole and in splits, of which the causal mask hides some entirely.
fn check(variant: Variant, inputs @ [q, k, v]: [&Tensor; 3]) -> Result<(), Error> {
    let sizes = Sizes::of(q, k, v)?;
    for options in [Attention::new(), Attention::new().causal()] {
        let expected = reference(sizes, inputs, options.causal);
        for split_len in [sizes.keys, 19] {
            let y = run(variant, split_len, sizes, inputs, &options)?;
            assert_eq!(y.shape(), q.shape());
            assert_close(&y.to_vec()?, &expected, 1e-5);
        }
    }
    Ok(())
}

fn check_variant(variant: Variant) -> Result<(), Error> {
    let Some(device) = (if let Variant::Cpu = variant { device() } else { gpu_or_checked() })
    else {
        return Ok(());
    };
    for [batch, heads, key_heads, queries, keys, dim] in [
        [1, 1, 1, 1, 1, 1],
        [2, 6, 2, 23, 23, 7],
        [1, 5, 1, 1, 131, 64],
        [1, 1, 1, 67, 37, 12],
        [1, 2, 2, 5, 41, 68],
        [1, 2, 1, 3, 33, 128],
        [1, 3, 1, 13, 35, 130],
        [1, 1, 1, 2, 21, 256],
    ] {
        let (q, _) = sample(&device, 1, &[batch, heads, queries, dim], 8.0);
        let [k, v] =
            [2, 3].map(|seed| sample(&device, seed, &[batch, key_heads, keys, dim], 1.0).0);
        check(variant, [&q, &k, &v])?;
    }

    // Queries as a projection leaves them, and a cache with NaN around its filled part.
    let q = sample(&device, 1, &[2, 3, 4, 8], 4.0).0.transpose(1, 2)?;
    let mut cache = Tensor::from_slice(&device, &[f32::NAN; 2 * 4 * 40 * 12], &[2, 4, 40, 12])?;
    cache.write_at(2, 1, &sample(&device, 2, &[2, 4, 21, 12], 1.0).0)?;
    let (k, v) =
        (cache.narrow(1, 0, 2)?.narrow(2, 1, 21)?, cache.narrow(1, 2, 2)?.narrow(2, 1, 21)?);
    check(variant, [&q, &k.narrow(3, 0, 8)?, &v.narrow(3, 4, 8)?])?;
    check(variant, [&q, &k.narrow(3, 1, 8)?, &v.narrow(3, 2, 8)?])?;

    // Scores far below zero, where a finite mask value would win.
    let constant =
        |value, tokens| Tensor::from_slice(&device, &vec![value; tokens * 4], &[1, 1, tokens, 4]);
    check(
        variant,
        [&constant(-512.0, 5)?, &constant(512.0, 21)?, &sample(&device, 3, &[1, 1, 21, 4], 1.0).0],
    )
}

#[test]
fn gpu_prefill_matches_the_reference() -> Result<(), Error> {
    check_variant(Variant::GpuPrefill)
}

#[test]
fn gpu_decode_matches_the_reference() -> Result<(), Error> {
    check_variant(Variant::GpuDecode)
}

#[test]
fn software_prefill_matches_the_reference() -> Result<(), Error> {
    check_variant(Variant::SoftwarePrefill)
}

#[test]
fn software_decode_matches_the_reference() -> Result<(), Error> {
    check_variant(Variant::SoftwareDecode)
}

#[test]
fn the_cpu_variant_matches_the_reference() -> Result<(), Error> {
    check_variant(Variant::Cpu)
}

#[test]
fn the_chosen_plan_handles_more_keys_than_a_capped_loop() -> Result<(), Error> {
    let Some(device) = device() else { return Ok(()) };
    let [k, v] = [2, 3].map(|seed| sample(&device, seed, &[1, 1, 70_001, 4], 1.0).0);
    for queries in [1, 9] {
        let (q, _) = sample(&device, 1, &[1, 1, queries, 4], 8.0);
        let expected = reference(Sizes::of(&q, &k, &v)?, [&q, &k, &v], true);
        assert_close(&attention(&q, &k, &v, Attention::new().causal())?.to_vec()?, &expected, 1e-5);
    }
    Ok(())
}

#[test]
fn every_instance_fits_the_default_limits() {
    for kernel in
        [by_tiles::attend_by_tiles::INSTANCES, by_rows::attend_by_rows::INSTANCES].concat()
    {
        assert!(
            kernel.shared_bytes() <= 16_384
                && kernel.workgroup_size().iter().product::<u32>() <= 128
        );
        assert_eq!(kernel.features(), kernel_runtime::Features::NONE);
    }
}
