//! Each variant of a matmul, and the cutting of large ones.

use kernel_runtime::DeviceKind;
use kernel_runtime::prelude::*;

use super::support::{Outcome, check, for_types, sample, scrambled, values};
use super::tables::{Chosen, HAS_CHECKED_DEVICE, for_variants, played};
use super::{device, gguf};
use kernels::{Activation, Gemm, Precision, Quantization, Quantized, Real, Tensor, lora};

/// How a factor lies in memory, which decides the instance that reads it.
#[derive(Clone, Copy, Debug)]
enum Order {
    /// Contiguous along K.
    Along,
    Across,
    /// As `Along`, but from an odd element.
    Unaligned,
    /// Contiguous along no axis.
    Strided,
}

use Order::*;

/// Random `[batch, lines, depth]`, with NaN between its lines and around it.
fn factor<T: Real>(
    device: &Device,
    order: Order,
    [batch, lines, depth]: [usize; 3],
    precision: Precision,
) -> Outcome<Tensor<T>> {
    let (shape, before) = match order {
        Along => ([batch, lines, depth], 4),
        Across => ([batch, depth, lines], 4),
        Unaligned => ([batch, lines, depth], 1),
        Strided => ([depth, lines, batch], 1),
    };
    let mut padded =
        Tensor::full(device, &[shape[0], shape[1], shape[2] + 8], T::from_f32(f32::NAN))?;
    let mut random = sample(device, (lines + depth) as u64, &shape, 0.5).0;
    if precision != Precision::Highest {
        // Tensor cores hold these exactly.
        random = random.to_dtype::<bf16>()?.to_dtype()?;
    }
    padded.write_at(2, before, &random)?;
    let inside = padded.narrow(2, before, shape[2])?;
    match order {
        Across => inside.transpose(1, 2),
        Strided => inside.transpose(0, 2),
        _ => Ok(inside),
    }
}

/// `a·bᵀ`, of matrices with `depth` columns.
pub fn product_f64(a: &[f64], b: &[f64], [batch, depth]: [usize; 2]) -> Vec<f64> {
    let pairs = a.chunks(a.len() / batch).zip(b.chunks(b.len() / batch));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    pairs
        .flat_map(|(a, b)| {
            a.chunks(depth).flat_map(move |a| b.chunks(depth).map(move |b| dot(a, b)))
        })
        .collect()
}

type Case = ([Order; 2], [usize; 4]);

/// The product alone, or with every part of the epilogue.
fn check_case<T: Real, W: Real>(
    device: &Device,
    case: Case,
    has_epilogue: bool,
    precision: Precision,
) -> Outcome {
    println!("{case:?} of {}", std::any::type_name::<W>());
    let ([left, right], [batch, m, k, n]) = case;
    let (a, b) = (
        factor::<T>(device, left, [batch, m, k], precision)?,
        factor::<W>(device, right, [batch, n, k], precision)?,
    );
    let mut expected = product_f64(&values(&a), &values(&b), [batch, k]);
    let ((addend, addends), (bias, biases)) =
        (sample(device, 1, &[batch, m, n], 1.0), sample(device, 2, &[n], 1.0));
    let (addend, mut options) = (scrambled(&addend), Gemm::new().precision(precision));
    if has_epilogue {
        options = options.alpha(0.5).beta(-2.0, &addend).bias(&bias).activation(Activation::Tanh);
        for (at, sum) in expected.iter_mut().enumerate() {
            *sum = (0.5 * *sum - 2.0 * addends[at] + biases[at % n]).tanh();
        }
    }
    check(&options.matmul(&a, &b.transpose(1, 2)?)?, &expected, 1e-5);
    Ok(())
}

fn check_low_rank(device: &Device, [m, k, n, rank]: [usize; 4]) -> Outcome {
    let [(x, xs), (weight, weights), (a, downs), (b, ups)] = [[m, k], [n, k], [rank, k], [n, rank]]
        .map(|shape| sample::<f32>(device, shape[0] as u64, &shape, 0.5));
    let update = product_f64(&product_f64(&xs, &downs, [1, k]), &ups, [1, rank]);
    let base = product_f64(&xs, &weights, [1, k]);
    let expected =
        Vec::from_iter(base.iter().zip(update).map(|(base, update)| base + 3.0 * update));
    check(&lora(&x, &weight, &a, &b, 3.0)?, &expected, 1e-5);
    Ok(())
}

#[device]
fn own_epilogue(sum: f32, by_row: f32, by_column: f32, shift: f32) -> f32 {
    sum * by_row - by_column + shift
}

kernels::epilogue!(fn with_own_epilogue(by_row, by_column; shift: f32) = own_epilogue;);

fn check_custom<T: Real>(device: &Device, ([left, right], [batch, m, k, n]): Case) -> Outcome {
    let (a, b) = (
        factor::<T>(device, left, [batch, m, k], Precision::Highest)?,
        factor::<T>(device, right, [batch, n, k], Precision::Highest)?,
    );
    let ((by_row, rows), (by_column, columns)) =
        (sample(device, 1, &[batch, m, 1], 1.0), sample(device, 2, &[n], 1.0));
    let sums = product_f64(&values(&a), &values(&b), [batch, k]).into_iter().enumerate();
    let expected =
        Vec::from_iter(sums.map(|(at, sum)| sum * rows[at / n] - columns[at % n] + 0.25));
    check(&with_own_epilogue(&a, &b.transpose(1, 2)?, &by_row, &by_column, 0.25)?, &expected, 1e-5);
    Ok(())
}

/// Each has over 16 columns or no more rows, so that it is not turned round.
const CASES: [Case; 14] = [
    ([Along; 2], [1, 1, 4, 1]),
    ([Along; 2], [2, 7, 36, 13]),
    ([Along; 2], [1, 131, 12, 137]),
    ([Along; 2], [1, 3, 2100, 5]),
    ([Along; 2], [1, 5, 126, 11]),
    ([Along; 2], [3, 19, 8, 70]),
    ([Along, Across], [2, 1, 4, 4]),
    ([Along, Across], [1, 67, 20, 132]),
    ([Across; 2], [2, 132, 7, 20]),
    ([Unaligned; 2], [1, 1, 1, 1]),
    ([Unaligned; 2], [2, 5, 8, 7]),
    ([Strided; 2], [2, 131, 3, 67]),
    ([Strided; 2], [1, 2, 2051, 3]),
    ([Along; 2], [1, 1, 192, 70]),
];

/// Runs `test` if the variant suits a product of the case's layouts and sizes.
fn if_suited<T: Real, W: Real>(
    chosen: &Chosen,
    case: Case,
    test: impl FnOnce() -> Outcome,
) -> Outcome {
    let (([left, right], [batch, m, k, n]), precision) = (case, chosen.precision());
    let a = factor::<T>(&chosen.device, left, [batch, m, k], precision)?;
    let b = factor::<W>(&chosen.device, right, [batch, n, k], precision)?.transpose(1, 2)?;
    chosen.run(|| Gemm::new().precision(precision).matmul(&a, &b).map(drop), test)
}

/// The case, with no more depth than it takes to try the variant's steps and splits.
fn shortened((orders, [batch, m, k, n]): Case, chosen: &Chosen) -> Case {
    let splits =
        ["Gemv", "Panels", "RegistersSmall"].iter().any(|name| chosen.name.starts_with(name));
    (orders, [batch, m, if splits { k } else { k.min(76) }, n])
}

fn check_variant(chosen: &Chosen) -> Outcome {
    fn cases<W: Real>(chosen: &Chosen) -> Outcome {
        // A half type needs only one case for each way to read it.
        let is_needed = |index: &usize| size_of::<W>() == 4 || [1, 6, 10, 13].contains(index);
        (0..CASES.len()).filter(is_needed).try_for_each(|index| {
            let case = shortened(CASES[index], chosen);
            if_suited::<f32, W>(chosen, case, || {
                check_case::<f32, W>(&chosen.device, case, index % 3 != 0, chosen.precision())
            })
        })
    }
    fn custom<T: Real>(chosen: &Chosen) -> Outcome {
        [3, 5, 6, 7].map(|index| shortened(CASES[index], chosen)).into_iter().try_for_each(|case| {
            if_suited::<T, T>(chosen, case, || check_custom::<T>(&chosen.device, case))
        })
    }
    let device = &chosen.device;
    for_types!(device, cases(chosen))?;
    if chosen.narrows() { custom::<f16>(chosen) } else { custom::<f32>(chosen) }?;
    for sizes @ [m, k, n, _] in [[1, 8, 5, 3], [37, 12, 19, 17], [21, 12, 9, 2]] {
        if_suited::<f32, f32>(chosen, ([Along; 2], [1, m, k, n]), || {
            check_low_rank(device, sizes)
        })?;
    }
    for quantization in [Quantization::Int8, Quantization::Int4] {
        let weight = |[n, k]: [usize; 2]| {
            Quantized::new(&sample::<f32>(device, 1, &[n, k], 1.0).0, quantization)
        };
        check_quantized(chosen, weight, &[[1, 1, 1], [1, 1120, 19], [7, 45, 33], [35, 70, 41]])?;
    }
    // A GPU's variants share one loader, and are slow to test. So each gets two of the types.
    let is_taken = |index: &usize| {
        device.info().kind == DeviceKind::Cpu || (index + chosen.name.len()).is_multiple_of(4)
    };
    (0..gguf::TYPES.len()).filter(is_taken).try_for_each(|index| {
        let weight = |shape| gguf::random_weight(device, gguf::TYPES[index], shape);
        check_quantized(chosen, weight, &[[1, 64, 19], [6, 64, 33]])
    })
}

fn check_quantized(
    chosen: &Chosen,
    weight: impl Fn([usize; 2]) -> Outcome<Quantized>,
    sizes: &[[usize; 3]],
) -> Outcome {
    let (device, rounds_rows) = (&chosen.device, ["GemvInt8", "Integers"].contains(&chosen.name));
    let precision = if rounds_rows { Precision::Medium } else { chosen.precision() };
    for &[m, k, n] in sizes {
        let weight = weight([n, k])?;
        let k = weight.shape()[1];
        let [(x, xs), (addend, addends)] =
            [k, n].map(|width| sample::<f32>(device, 2, &[m, width], 1.0));
        let linear = || Gemm::new().beta(2.0, &addend).precision(precision).linear(&x, &weight);
        chosen.run(
            || linear().map(drop),
            || {
                let weights = values(&weight.dequantize::<f32>()?);
                // Each term is off by one rounding of each operand that the variant rounds.
                let error = |at: usize, i: usize| match weights[at % n * k + i].abs() {
                    weight if rounds_rows => weight / 254.0,
                    weight if chosen.narrows() => weight * xs[at / n * k + i].abs() / 1024.0,
                    _ => 0.0,
                };
                let sums = product_f64(&xs, &weights, [1, k]);
                for (at, found) in values(&linear()?).into_iter().enumerate() {
                    let expected = sums[at] + 2.0 * addends[at];
                    let most =
                        (0..k).map(|i| error(at, i)).sum::<f64>() + 1e-5 * expected.abs().max(1.0);
                    assert!(
                        (found - expected).abs() <= most,
                        "{found} at {at} of {m}×{k}×{n} should be {expected}"
                    );
                }
                Ok(())
            },
        )?;
    }
    Ok(())
}

for_variants!("matmul", check_variant:
    on_tensor_cores = TensorCores, on_a_gpu = Gpu, on_a_software_driver = Software, on_the_cpu = Cpu);

#[test]
fn half_inputs_and_results_take_either_epilogue_in_one_launch() -> Outcome {
    fn test<T: Real>(device: &Device) -> Outcome {
        for case in [CASES[1], ([Along; 2], [1, 21, 8, 3])] {
            check_case::<T, T>(device, case, true, Precision::Highest)?;
            check_custom::<T>(device, case)?;
        }
        // The CPU device packs its operands first, unless A has few rows.
        let rows = if device.info().kind == DeviceKind::Cpu { 2 } else { 40 };
        let [x, weight, row] =
            [&[rows, 40][..], &[40, 40], &[40]].map(|shape| sample::<T>(device, 1, shape, 1.0).0);
        let options = Gemm::new().beta(2.0, &x).bias(&row).activation(Activation::Gelu);
        assert_eq!(device.record(|| options.linear(&x, &weight))?.0.len(), 1);
        let own = || with_own_epilogue(&x, &weight.transpose(0, 1)?, &x, &row, 0.5);
        assert_eq!(device.record(own)?.0.len(), 1);
        Ok(())
    }
    let Some(device) = device() else { return Ok(()) };
    for_types!(&device, test(&device))
}

#[test]
fn a_matmul_past_a_limit_is_cut_along_any_axis() -> Outcome {
    if !HAS_CHECKED_DEVICE {
        return Ok(());
    }
    for kind in ["kind=discrete", "kind=software,subgroup=8", "kind=cpu,subgroup=8"] {
        for limit in ["work=2000", "binding=4096"] {
            let device = played(&format!("{kind},{limit}"))?;
            // Each tensor in turn is the one that no binding holds.
            for [batch, m, k, n] in
                [[2, 30, 28, 5], [2, 5, 28, 30], [2, 30, 4, 28], [1, 2, 1100, 3]]
            {
                let [(a, lefts), (b, rights), (addend, addends)] =
                    [[batch, m, k], [batch, n, k], [batch, m, n]]
                        .map(|shape| sample::<f32>(&device, shape[1] as u64, &shape, 0.5));
                let sums = product_f64(&lefts, &rights, [batch, k]).into_iter().zip(addends);
                let y = Gemm::new().beta(2.0, &addend).matmul(&a, &b.transpose(1, 2)?)?;
                check(&y, &Vec::from_iter(sums.map(|(sum, addend)| sum + 2.0 * addend)), 1e-5);
            }
            check_low_rank(&device, [7, 28, 20, 3])?;
            let weight =
                Quantized::new(&sample::<f32>(&device, 1, &[40, 8], 1.0).0, Quantization::Int8)?;
            let (x, xs) = sample::<f32>(&device, 2, &[20, 8], 1.0);
            let expected = product_f64(&xs, &values(&weight.dequantize::<f32>()?), [1, 8]);
            check(&kernels::linear(&x, &weight)?, &expected, 1e-5);
        }
    }
    Ok(())
}
