//! What the tests of the variants share.

use std::cell::Cell;

use kernel_runtime::{Device, Element, Error};
#[cfg(target_arch = "wasm32")]
use kernel_tests::blocking::*;
use kernel_tests::{assert_close, host, random, widen};

use kernels::{Real, Tensor};

pub type Outcome<T = ()> = Result<T, Error>;

/// Random values in `-scale..scale`, on the device and for the reference.
pub fn sample<T: Real>(
    device: &Device,
    seed: u64,
    shape: &[usize],
    scale: f32,
) -> (Tensor<T>, Vec<f64>) {
    let values = random::<f32>(seed, shape.iter().product());
    let values = Vec::from_iter(values.iter().map(|x| T::from_f32(x * scale)));
    (Tensor::from_slice(device, &values, shape).unwrap(), widen(&values))
}

pub fn values<T: Real>(x: &Tensor<T>) -> Vec<f64> {
    widen(&x.to_vec().unwrap())
}

/// The same tensor, stored with its first and last axes swapped.
pub fn scrambled<T: Element>(x: &Tensor<T>) -> Tensor<T> {
    x.transpose(0, -1).and_then(|x| x.contiguous()?.transpose(0, -1)).unwrap()
}

/// Half the distance between two values of `T`, from 1 to 2.
pub fn rounding<T: Real>() -> f64 {
    (1..)
        .map(|bits| 0.5f64.powi(bits))
        .find(|step| T::from_f32((1.0 + step) as f32) == T::ONE)
        .unwrap()
}

/// `tolerance` is that of the sums. One rounding to `T` is allowed besides.
#[track_caller]
pub fn check<T: Real>(actual: &Tensor<T>, expected: &[f64], tolerance: f64) {
    let actual = Vec::from_iter(actual.to_vec().unwrap().into_iter().map(T::to_f32));
    assert_close(&actual, expected, tolerance + rounding::<T>());
}

/// Compares `actual` with central differences of `Σ grad · forward(x)`, at up to 24 seeded places
/// and the last. At the others it must be finite.
#[track_caller]
pub fn check_gradient<T: Real>(
    actual: &Tensor<T>,
    (x, grad): (&[f64], &[f64]),
    forward: impl Fn(&[f64]) -> Vec<f64>,
    tolerance: f64,
) {
    let actual = values(actual);
    assert!(actual.len() == x.len() && actual.iter().all(|value| value.is_finite()), "{actual:?}");
    let mut places = fastrand::Rng::with_seed(x.len() as u64).choose_multiple(0..x.len(), 24);
    places.extend(x.len().checked_sub(1));
    let slope = |&place: &usize| {
        let [above, below] = [1e-6, -1e-6].map(|step| {
            let mut moved = x.to_vec();
            moved[place] += step;
            forward(&moved)
        });
        (0..grad.len()).map(|i| grad[i] * (above[i] - below[i])).sum::<f64>() / 2e-6
    };
    let chosen = Vec::from_iter(places.iter().map(|&place| actual[place] as f32));
    assert_close(&chosen, &Vec::from_iter(places.iter().map(slope)), tolerance + rounding::<T>());
}

pub fn softmax_f64(logits: &[f64]) -> Vec<f64> {
    let max = logits.iter().copied().fold(f64::MIN, f64::max);
    let sum: f64 = logits.iter().map(|x| (x - max).exp()).sum();
    logits.iter().map(|x| if sum == 0.0 { 0.0 } else { (x - max).exp() / sum }).collect()
}

/// Calls a generic test for each element type.
///
/// A driver takes long over each shader. So there it gets `f32` and one half type, which take turns,
/// or with `SKIP_HALVES` set only `f32`. The CPU and the checked device get all three.
macro_rules! for_types {
    ($device:expr, $test:ident($($argument:expr),*)) => {{
        let [with_f16, with_bf16] = $crate::variants::support::next_halves($device);
        $test::<f32>($($argument),*)?;
        if with_f16 {
            $test::<kernels::f16>($($argument),*)?;
        }
        if with_bf16 {
            $test::<kernels::bf16>($($argument),*)?;
        }
        $crate::variants::support::Outcome::Ok(())
    }};
}

pub(crate) use for_types;

pub fn next_halves(device: &Device) -> [bool; 2] {
    thread_local!(static TURN: Cell<bool> = host::test_name().len().is_multiple_of(2).into());
    match (device.as_wgpu(), TURN.replace(!TURN.get())) {
        (None, _) => [true; 2],
        _ if host::variable("SKIP_HALVES").is_some() => [false; 2],
        (_, turn) => [turn, !turn],
    }
}
