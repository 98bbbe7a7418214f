//! What the library's tests share.

use std::fmt::Debug;

use kernels::{Device, Error, Real, Tensor};

/// Asserts that a call was refused, with a message that holds each of `parts`.
#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, Error>, parts: &[&str]) {
    let error = result.expect_err("the call should fail");
    let message = error.to_string();
    assert!(matches!(error, Error::InvalidArgument { .. }), "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

/// Values in `-0.5..0.5` that depend only on the shape.
pub fn random<T: Real>(device: &Device, shape: &[usize]) -> Result<Tensor<T>, Error> {
    let seed = shape.iter().fold(1, |seed, &size| seed * 31 + size as u64);
    let mut random = fastrand::Rng::with_seed(seed);
    let values = (0..shape.iter().product()).map(|_| T::from_f32(random.f32() - 0.5));
    Tensor::from_slice(device, &values.collect::<Vec<_>>(), shape)
}
