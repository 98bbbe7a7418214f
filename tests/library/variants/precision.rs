//! Which operands reach tensor cores, and that no value is out of their range.

use kernel_runtime::prelude::*;
use kernels::{Attention, Gemm, Precision, Quantization, Quantized, Real, Tensor, Weight};

use super::matmul::product_f64;
use super::support::{Outcome, sample, values};
use super::tables::{Chosen, Class, HAS_CHECKED_DEVICE, played};

fn narrows<T>(device: &Device, calls: impl FnOnce() -> Outcome<T>) -> Outcome<bool> {
    let shaders = device.record(calls)?.0.shaders();
    Ok(shaders.iter().any(|(name, _)| name.contains("TensorCores<f16")))
}

#[test]
fn only_f32_inputs_need_leave_to_use_tensor_cores() -> Outcome {
    if !HAS_CHECKED_DEVICE {
        return Ok(());
    }
    fn linear<T: Real>(
        device: &Device,
        weight: &impl Weight,
        precision: Precision,
    ) -> Outcome<bool> {
        let x = Tensor::<T>::zeros(device, &[64, 64])?;
        narrows(device, || Gemm::new().precision(precision).linear(&x, weight))
    }
    fn attention<T: Real>(device: &Device, precision: Precision) -> Outcome<bool> {
        let (x, options) =
            (Tensor::<T>::zeros(device, &[1, 1, 64, 64])?, Attention::new().precision(precision));
        let backward =
            narrows(device, || kernels::attention_backward(&x, &x, &x, &x, options.clone()))?;
        assert_eq!(narrows(device, || kernels::attention(&x, &x, &x, options))?, backward);
        Ok(backward)
    }
    for (hardware, has_cores) in
        [("matrices=16", true), ("matrices=8", true), ("matrices=none", false)]
    {
        let (device, usual) = (&played(hardware)?, Precision::default());
        let single = Tensor::<f32>::zeros(device, &[64, 64])?;
        let (half, packed) =
            (single.to_dtype::<f16>()?, Quantized::new(&single, Quantization::Int4)?);
        let allowed = [
            linear::<f16>(device, &half, usual)?,
            linear::<f16>(device, &packed, usual)?,
            linear::<bf16>(device, &single.to_dtype::<bf16>()?, usual)?,
            linear::<f32>(device, &single, Precision::High)?,
            attention::<f16>(device, usual)?,
            attention::<bf16>(device, usual)?,
            attention::<f32>(device, Precision::High)?,
        ];
        assert_eq!(allowed, [has_cores; 7], "{hardware}");
        let refused = [
            linear::<f32>(device, &half, usual)?,
            linear::<f32>(device, &packed, usual)?,
            linear::<f16>(device, &single, usual)?,
            attention::<f32>(device, usual)?,
        ];
        assert_eq!(refused, [false; 4], "{hardware}");
    }
    Ok(())
}

/// Each sum must be right beside its own terms, whatever the sizes of the other rows and columns.
fn check_range(chosen: &Chosen) -> Outcome {
    let (device, [m, k, n]) = (&chosen.device, [19, 70, 21]);
    let patterns: [fn(usize, usize) -> f64; 5] = [
        |_, _| 1e12,
        |_, _| 1e-15,
        |line, _| [1.0, 1e15, 1e-15][line % 3],
        |line, step| if line < 4 && step < 4 { 0.0 } else { 1e-9 },
        |line, step| if (line, step) == (7, 40) { 1e9 } else { 1.0 },
    ];
    for size in patterns {
        let [a, b] = [m, n].map(|lines| {
            let all =
                sample::<bf16>(device, lines as u64, &[lines, k], 1.0).1.into_iter().enumerate();
            let all =
                Vec::from_iter(all.map(|(at, value)| bf16::from_f64(value * size(at / k, at % k))));
            Tensor::from_slice(device, &all, &[lines, k]).unwrap()
        });
        let linear = || kernels::linear(&a, &b);
        chosen.run(
            || linear().map(drop),
            || {
                let [sizes_a, sizes_b] =
                    [&a, &b].map(|x| Vec::from_iter(values(x).into_iter().map(f64::abs)));
                let (sums, terms) = (
                    product_f64(&values(&a), &values(&b), [1, k]),
                    product_f64(&sizes_a, &sizes_b, [1, k]),
                );
                for (at, found) in values(&linear()?).into_iter().enumerate() {
                    let most = sums[at].abs() / 256.0 + 1e-6 * terms[at];
                    assert!(
                        (found - sums[at]).abs() <= most,
                        "{found:e} at {at} should be {:e}",
                        sums[at]
                    );
                }
                Ok(())
            },
        )?;
    }
    Ok(())
}

#[test]
fn bf16_keeps_its_range_on_tensor_cores() -> Outcome {
    Class::TensorCores.each_variant("matmul", check_range)
}

#[test]
fn an_infinity_times_an_outlier_is_infinite_on_tensor_cores() -> Outcome {
    Class::TensorCores.each_variant("matmul", |chosen| {
        let (mut a, mut b) = ([f16::ONE; 20 * 40], [bf16::ONE; 24 * 40]);
        (a[37], b[37], b[40 + 37]) = (f16::INFINITY, bf16::from_f32(1e-20), bf16::from_f32(-1e20));
        let a = Tensor::from_slice(&chosen.device, &a, &[20, 40])?;
        let b = Tensor::from_slice(&chosen.device, &b, &[24, 40])?;
        let linear = || kernels::linear(&a, &b);
        chosen.run(
            || linear().map(drop),
            || {
                let y = values(&linear()?);
                assert_eq!(y[..3], [f64::INFINITY, f64::NEG_INFINITY, f64::INFINITY]);
                assert_eq!(y[24..27], [39.0, f64::NEG_INFINITY, 40.0]);
                Ok(())
            },
        )
    })
}

#[test]
fn attention_keeps_the_range_of_bf16_on_tensor_cores() -> Outcome {
    Class::TensorCores.each_variant("attention", |chosen| {
        for [key_size, value_size] in [[1e10, 1e-20], [1e-10, 1e20], [1.0, 1e36]] {
            let [q, k, v] = [(1, 1.0 / key_size), (2, key_size), (3, value_size)]
                .map(|(seed, size)| sample::<bf16>(&chosen.device, seed, &[1, 1, 20, 72], size).0);
            let attend = || kernels::attention(&q, &k, &v, Attention::new().causal());
            let wide =
                kernels::attention(&q.to_dtype::<f32>()?, &k, &v, Attention::new().causal())?;
            chosen.run(
                || attend().map(drop),
                || {
                    for (found, expected) in values(&attend()?).into_iter().zip(values(&wide)) {
                        assert!(
                            (found - expected).abs() < f64::from(value_size) / 200.0,
                            "{found:e} should be {expected:e}"
                        );
                    }
                    Ok(())
                },
            )?;
        }
        Ok(())
    })
}
