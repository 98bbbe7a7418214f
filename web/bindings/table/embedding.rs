//! Embedding tables.

use super::prelude::*;

operations! {
    /// The rows of `weight` at `ids`. A quantised weight gives float32, and an index that is out of
    /// range gives NaN.
    pub fn embedding(ids: Indices, weight: Weight) -> AnyTensor = stored!(weight =>
        kernels::embedding(&ids, weight).map(AnyTensor::from),
        weight.embedding::<f32>(&ids).map(AnyTensor::from));
}
