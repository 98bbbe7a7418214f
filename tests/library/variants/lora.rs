use kernels::*;

use super::device;
use super::support::{Outcome, check, check_gradient, for_types, sample, scrambled, values};

/// `x·wᵀ`, where both have `depth` columns.
fn linear_f64(x: &[f64], w: &[f64], depth: usize) -> Vec<f64> {
    let dot = |x: &[f64], w: &[f64]| x.iter().zip(w).map(|(x, w)| x * w).sum::<f64>();
    x.chunks(depth).flat_map(|x| w.chunks(depth).map(move |w| dot(x, w))).collect()
}

#[test]
fn each_form_and_its_gradients_match_the_reference() -> Outcome {
    fn test<T: Real>(device: &Device, rows: usize) -> Outcome {
        let (width, rank) = (7, 3);
        let shapes: [&[usize]; 5] =
            [&[1, rows, width], &[width, width], &[rank, width], &[width, rank], &[1, rows, width]];
        let mut seeds = 0..;
        let [(x, xs), (weight, weights), (a, downs), (b, ups), (grad, grads)] =
            shapes.map(|shape| sample::<T>(device, seeds.next().unwrap(), shape, 1.0));
        let (x, packed) = (scrambled(&x), Quantized::new(&weight, Quantization::Int8)?);
        let identity = Vec::from_iter((0..width * width).map(|i| f64::from(i % (width + 1) == 0)));
        let forms = [
            (
                weights,
                lora(&x, &weight, &a, &b, 0.5)?,
                lora_backward(&grad, &x, &weight, &a, &b, 0.5)?,
            ),
            (
                values(&packed.dequantize::<f32>()?),
                lora(&x, &packed, &a, &b, 0.5)?,
                lora_backward(&grad, &x, &packed, &a, &b, 0.5)?,
            ),
            (
                identity,
                lora_residual(&x, &a, &b, 0.5)?,
                lora_residual_backward(&grad, &x, &a, &b, 0.5)?,
            ),
        ];
        for (weights, y, [grad_x, grad_a, grad_b]) in forms {
            let forward = |x: &[f64], a: &[f64], b: &[f64]| -> Vec<f64> {
                let update = linear_f64(&linear_f64(x, a, width), b, rank);
                linear_f64(x, &weights, width)
                    .iter()
                    .zip(update)
                    .map(|(base, update)| base + 0.5 * update)
                    .collect()
            };
            check(&y, &forward(&xs, &downs, &ups), 1e-5);
            check_gradient(&grad_x, (&xs, &grads), |x| forward(x, &downs, &ups), 1e-5);
            check_gradient(&grad_a, (&downs, &grads), |a| forward(&xs, a, &ups), 1e-5);
            check_gradient(&grad_b, (&ups, &grads), |b| forward(&xs, &downs, b), 1e-5);
        }
        Ok(())
    }
    let Some(device) = device() else { return Ok(()) };
    test::<f32>(&device, 2).and_then(|()| for_types!(&device, test(&device, 19)))
}
