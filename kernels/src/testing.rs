//! What the tests of the variants share.

use kernel_runtime::Device;
use kernel_tests::{random, widen};

use crate::Tensor;

/// Random values in `-scale..scale`, on the device and for the reference.
pub fn sample(device: &Device, seed: u64, shape: &[usize], scale: f32) -> (Tensor, Vec<f64>) {
    let values =
        Vec::from_iter(random::<f32>(seed, shape.iter().product()).iter().map(|x| x * scale));
    (Tensor::from_slice(device, &values, shape).unwrap(), widen(&values))
}

pub fn softmax_f64(logits: &[f64]) -> Vec<f64> {
    let max = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let sum: f64 = logits.iter().map(|x| (x - max).exp()).sum();
    logits.iter().map(|x| (x - max).exp() / sum).collect()
}
