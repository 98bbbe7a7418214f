//! Sums, extremes and other statistics.

use super::prelude::*;

operations! {
    /// The sum. That of bool is a count, in uint32. Without `axes`, it reduces over everything.
    pub fn sum(x: AnyTensor, axes: Option<Axes>, keepdim: bool = false) -> AnyTensor =
        scalar!([x] => kernels::sum(&x, over(axes, keepdim)));
    /// The product of the elements. Without `axes`, it reduces over everything.
    pub fn prod(x: AnyTensor, axes: Option<Axes>, keepdim: bool = false) -> AnyTensor =
        scalar!([x] => kernels::prod(&x, over(axes, keepdim)));
    /// The greatest element, or NaN if there is one. Without `axes`, it reduces over everything.
    pub fn max(x: AnyTensor, axes: Option<Axes>, keepdim: bool = false) -> AnyTensor =
        scalar!([x] => kernels::max(&x, over(axes, keepdim)));
    /// The least element, or NaN if there is one. Without `axes`, it reduces over everything.
    pub fn min(x: AnyTensor, axes: Option<Axes>, keepdim: bool = false) -> AnyTensor =
        scalar!([x] => kernels::min(&x, over(axes, keepdim)));
    /// The first index of the greatest element, as uint32. Without `axes`, it reduces over everything.
    pub fn argmax(x: AnyTensor, axes: Option<Axes>, keepdim: bool = false) -> AnyTensor =
        scalar!([x] => kernels::argmax(&x, over(axes, keepdim)));
    /// The first index of the least element, as uint32. Without `axes`, it reduces over everything.
    pub fn argmin(x: AnyTensor, axes: Option<Axes>, keepdim: bool = false) -> AnyTensor =
        scalar!([x] => kernels::argmin(&x, over(axes, keepdim)));
    /// Whether any element is nonzero. Without `axes`, it reduces over everything.
    pub fn any(x: AnyTensor, axes: Option<Axes>, keepdim: bool = false) -> AnyTensor =
        scalar!([x] => kernels::any(&x, over(axes, keepdim)));
    /// Whether all elements are nonzero. Without `axes`, it reduces over everything.
    pub fn all(x: AnyTensor, axes: Option<Axes>, keepdim: bool = false) -> AnyTensor =
        scalar!([x] => kernels::all(&x, over(axes, keepdim)));
    /// The mean. Without `axes`, it reduces over everything.
    pub fn mean(x: Float, axes: Option<Axes>, keepdim: bool = false) -> Float =
        kernels::mean(&x, over(axes, keepdim));
    /// The Euclidean norm. Without `axes`, it reduces over everything.
    pub fn norm(x: Float, axes: Option<Axes>, keepdim: bool = false) -> Float =
        kernels::norm(&x, over(axes, keepdim));
    /// `log(sum(exp(x)))`, without overflow. Without `axes`, it reduces over everything.
    pub fn logsumexp(x: Float, axes: Option<Axes>, keepdim: bool = false) -> Float =
        kernels::logsumexp(&x, over(axes, keepdim));
    /// The unbiased variance. Without `axes`, it reduces over everything.
    pub fn variance(x: Float, axes: Option<Axes>, keepdim: bool = false) -> Float =
        kernels::var(&x, over(axes, keepdim));
    /// The square root of the unbiased variance. Without `axes`, it reduces over everything.
    pub fn std(x: Float, axes: Option<Axes>, keepdim: bool = false) -> Float =
        kernels::std(&x, over(axes, keepdim));
    /// The norm of any order, including 0 and `Infinity`. Without `axes`, it reduces over everything.
    pub fn vectorNorm(x: Float, order: f64, axes: Option<Axes>, keepdim: bool = false) -> Float =
        kernels::vector_norm(&x, order as f32, over(axes, keepdim));
}

fn over(axes: Option<Axes>, keepdim: bool) -> kernels::Axes {
    let axes = axes.map_or(None.into(), |axes| axes[..].into());
    if keepdim { kernels::keepdim(axes) } else { axes }
}
