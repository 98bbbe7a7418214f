//! Tensor maths, moving data, parallel primitives, random numbers, vision, audio and files.

mod convolutions;
#[cfg(not(target_arch = "wasm32"))]
mod files;
mod fourier;
mod indexing;
mod maths;
mod primitives;
mod random;
mod recorded;
mod refusals;

use kernels::{Device, Scalar, Tensor};

fn vector<T: Scalar>(device: &Device, values: &[T]) -> Tensor<T> {
    Tensor::from_slice(device, values, &[values.len()]).unwrap()
}

/// The checked device is too slow for the longest inputs.
fn sizes<const N: usize>(device: &Device, all: [usize; N], most_checked: usize) -> Vec<usize> {
    let is_checked = device.info().name.contains("checked");
    all.into_iter().filter(|&size| !is_checked || size <= most_checked).collect()
}
