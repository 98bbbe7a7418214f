//! The right results, in `f64`, one output at a time.

use kernel_benches::Result;

use crate::benchmark::{Benchmark, EPS, LEARNING_RATE, LORA_SCALE, Operation, ROPE_BASE};

/// Checks `count` outputs that are spread over the result, and that the rest are finite.
pub fn check(
    benchmark: &Benchmark,
    inputs: &[Vec<f32>],
    result: &[f32],
    count: usize,
) -> Result<()> {
    let len = output_len(benchmark);
    if result.len() != len {
        return Err(format!("it gave {} values, not {len}", result.len()).into());
    }
    let mut random = fastrand::Rng::with_seed(2);
    let places = (0..count.min(len)).map(|i| if count < len { random.usize(..len) } else { i });
    for place in places.chain([len - 1]).chain(result.iter().position(|value| !value.is_finite())) {
        let (expected, tolerance) = output(benchmark, inputs, place);
        // An `f16` result is rounded once. PyTorch's attention also rounds the weights, each under 1.
        let rounding = match benchmark.operation {
            Operation::MatmulF16 => expected.abs() / 2048.0,
            Operation::AttentionF16 => (expected.abs() + 1.0) / 2048.0,
            _ => 0.0,
        };
        agree(place, result[place], expected, tolerance + rounding)?;
    }
    Ok(())
}

/// For what has no reference in `f64`, whose implementations must agree with one another.
pub fn compare(benchmark: &Benchmark, first: &[f32], result: &[f32]) -> Result<()> {
    let moment = |values: &[f32], power| {
        values.iter().map(|&x| f64::from(x).powi(power)).sum::<f64>() / values.len() as f64
    };
    let scale = 1.0 + moment(first, 2).sqrt();
    if !benchmark.name.starts_with("random") {
        return check_against(
            first,
            result,
            if benchmark.uses_model() { 5e-3 } else { 1e-4 * scale },
        );
    }
    // Random numbers need only have the same mean and mean square.
    let moments = |values| [moment(values, 1) as f32, moment(values, 2).sqrt() as f32];
    check_against(&moments(first), &moments(result), 6.0 * scale / (first.len() as f64).sqrt())
}

fn check_against(first: &[f32], result: &[f32], tolerance: f64) -> Result<()> {
    if result.len() != first.len() {
        return Err(format!("it gave {} values, not {}", result.len(), first.len()).into());
    }
    (0..first.len())
        .try_for_each(|place| agree(place, result[place], first[place].into(), tolerance))
}

fn agree(place: usize, actual: f32, expected: f64, tolerance: f64) -> Result<()> {
    match (f64::from(actual) - expected).abs() <= tolerance {
        true => Ok(()),
        false => {
            Err(format!("output {place} is {actual}, not {expected} ± {tolerance:.1e}").into())
        }
    }
}

fn output_len(benchmark: &Benchmark) -> usize {
    use Operation::*;
    let last = |input: usize| benchmark.shapes[input][benchmark.shapes[input].len() - 1];
    let rows = benchmark.len(0) / last(0);
    match benchmark.operation {
        Matmul | MatmulF16 => rows * last(1),
        Linear | LinearInt8 | LinearInt4 | Lora => rows * benchmark.shapes[1][0],
        SumRows | Launches => rows,
        Sum => 1,
        _ => benchmark.len(0),
    }
}

/// The output at `place`, and how far from it a result may be.
fn output(benchmark: &Benchmark, inputs: &[Vec<f32>], place: usize) -> (f64, f64) {
    use Operation::*;
    let (shapes, at) =
        (&benchmark.shapes, |input: usize, place: usize| f64::from(inputs[input][place]));
    let width = shapes[0][shapes[0].len() - 1];
    let line = |input, row: usize| (0..width).map(move |i| at(input, row * width + i));
    let dot = |row, input, other| line(0, row).zip(line(input, other)).map(|(a, b)| a * b).sum();
    // The error of a sum of so many terms, each under 1.
    let rounding = |terms: usize| terms as f64 * f64::from(f32::EPSILON);
    let low_rank = |a: usize, row, column: usize| -> f64 {
        let rank = shapes[a][0];
        let term = |r| at(a + 1, column * rank + r) * f64::from(LORA_SCALE) * dot(row, a, r);
        (0..rank).map(|r| -> f64 { term(r) }).sum()
    };
    let (row, column, x) = (place / width, place % width, at(0, place.min(benchmark.len(0) - 1)));
    match benchmark.operation {
        Matmul | MatmulF16 => {
            let (m, n) = (shapes[0][shapes[0].len() - 2], shapes[1][shapes[1].len() - 1]);
            let b = |k| at(1, (place / n / m * width + k) * n + place % n);
            (line(0, place / n).enumerate().map(|(k, a)| a * b(k)).sum(), rounding(width))
        }
        Linear | LinearInt8 | LinearInt4 | Lora => {
            let (row, column) = (place / shapes[1][0], place % shapes[1][0]);
            // Each weight is off by up to half a step. This is six deviations of the sum of that.
            let noise = |levels: f64| (width as f64).sqrt() / levels;
            let product: f64 = dot(row, 1, column);
            match benchmark.operation {
                LinearInt8 => (product, noise(127.0)),
                LinearInt4 => (product, noise(7.0)),
                Lora => (product + low_rank(2, row, column), rounding(16 * width)),
                _ => (product, rounding(width)),
            }
        }
        LoraUpdate => (x + low_rank(1, row, column), rounding(16 * width)),
        Attention | AttentionF16 => {
            let (queries, keys) = (shapes[0][2], shapes[1][2]);
            let first = row / queries * keys;
            let seen = first..=first + keys - queries + row % queries;
            let weight = |key| (dot(row, 1, key) / (width as f64).sqrt()).exp();
            let weights =
                Vec::from_iter(seen.map(|key| (weight(key), at(2, key * width + column))));
            let total: f64 = weights.iter().map(|(weight, _)| weight).sum();
            (weights.iter().map(|(weight, value)| weight * value / total).sum(), 1e-5)
        }
        Softmax => {
            let expected = x.exp() / line(0, row).map(f64::exp).sum::<f64>();
            (expected, 1e-5 * expected)
        }
        LayerNorm => {
            let mean = line(0, row).sum::<f64>() / width as f64;
            let variance = line(0, row).map(|x| (x - mean).powi(2)).sum::<f64>() / width as f64;
            ((x - mean) / (variance + f64::from(EPS)).sqrt() * at(1, column) + at(2, column), 1e-5)
        }
        Rope => {
            let (half, position) = (width / 2, (row % shapes[0][2]) as f64);
            let angle =
                position * f64::from(ROPE_BASE).powf(-((column % half) as f64) / half as f64);
            let other = if column < half { -at(0, place + half) } else { at(0, place - half) };
            // Vulkan lets a sine be off by 2⁻¹¹.
            (x * angle.cos() + other * angle.sin(), 1e-3)
        }
        // The first step, in which the bias corrections leave the gradient and its square.
        Adam => (x - f64::from(LEARNING_RATE) * at(1, place) / (at(1, place).abs() + 1e-8), 1e-6),
        Add => (x + at(1, place), 1e-6),
        SumRows | Launches => (line(0, place).sum(), rounding(width)),
        Sum => (inputs[0].iter().copied().map(f64::from).sum(), rounding(benchmark.len(0))),
        MultiplyAdd => (crate::peaks::multiply_and_add(x as f32).into(), 1e-3),
        Copy | Prefill | Decode | TrainingStep | Tensor => (x, 0.0),
    }
}
