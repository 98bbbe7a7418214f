//! Inputs that are the same in every run.

use kernel_runtime::Float;

/// `len` values in `-1..1` that depend only on `seed`, rounded to `T`.
pub fn random<T: Float>(seed: u64, len: usize) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| T::from_f32(rng.f32() * 2.0 - 1.0)).collect()
}

/// The values as `f64`, for a reference to compute with.
pub fn widen<T: Float>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.to_f32().into()).collect()
}
