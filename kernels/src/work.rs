//! What an operation tells a profile about its work.

use kernel_runtime::{Element, Work};

use crate::Tensor;

/// `flops` are the factors of that count. `bytes` has each input and output once.
pub(crate) fn work<const N: usize>(flops: &[usize], bytes: [u64; N]) -> Work {
    let flops =
        flops.iter().fold(1, |product, &factor| u64::saturating_mul(product, factor as u64));
    Work::new(flops, bytes.into_iter().fold(0, u64::saturating_add))
}

impl<T: Element> Tensor<T> {
    /// The bytes of its distinct elements: a broadcast axis counts once.
    pub(crate) fn bytes(&self) -> u64 {
        self.len().min(self.layout().span().len()) as u64 * size_of::<T>() as u64
    }
}
