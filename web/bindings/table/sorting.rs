//! Sorts, scans and counts.

use super::prelude::*;

operations! {
    /// The elements in order along an axis, and their indices. It is stable, and NaN is the greatest.
    pub fn sort(x: AnyTensor, axis: Axis = -1, descending: bool = false) -> (AnyTensor, Indices) =
        promoted!([x] as F32 | I32 | U32 => {
            let sort = if descending { kernels::sort_descending } else { kernels::sort };
            sort(&x, axis).map(|(values, indices)| (values.into(), indices))
        });
    /// The `k` greatest elements along an axis, the greatest first, and their indices.
    pub fn topk(x: AnyTensor, k: usize, axis: Axis = -1) -> (AnyTensor, Indices) =
        promoted!([x] as F32 | I32 | U32 =>
            kernels::topk(&x, k, axis).map(|(values, indices)| (values.into(), indices)));
    /// The running sum along an axis.
    pub fn cumsum(x: AnyTensor, axis: Axis) -> AnyTensor = scalar!([x] => kernels::cumsum(&x, axis));
    /// The running product along an axis.
    pub fn cumprod(x: AnyTensor, axis: Axis) -> AnyTensor = scalar!([x] => kernels::cumprod(&x, axis));
    /// How many elements fall in each of `bins` equal bins from `min` to `max`, as uint32.
    pub fn histc(x: Float, bins: usize, min: f32, max: f32) -> Indices = kernels::histc(&x, bins, min, max);
    /// How often each integer below `bins` occurs, as uint32.
    pub fn bincount(x: Indices, bins: usize) -> Indices = kernels::bincount(&x, bins);
}
