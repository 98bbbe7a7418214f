//! Moving elements by index. An index that is out of range reads NaN or 0, and writes nothing.

use kernels::Padding;

use super::prelude::*;
use crate::promote::check_exact;

operations! {
    /// The slices along an axis at a vector of indices. One out of range reads NaN or 0.
    pub fn indexSelect(x: AnyTensor, axis: Axis, ids: Indices) -> AnyTensor =
        any_type!(x => kernels::index_select(x, axis, &ids));
    /// One element along an axis for each index. One out of range reads NaN or 0.
    pub fn gather(x: AnyTensor, axis: Axis, ids: Indices) -> AnyTensor =
        any_type!(x => kernels::gather(x, axis, &ids));
    /// `x`, with the elements at `ids` replaced. If an index repeats, the last one wins.
    pub fn scatter(x: AnyTensor, axis: Axis, ids: Indices, source: AnyTensor) -> AnyTensor =
        scalar!([x, source] => kernels::scatter(&x, axis, &ids, &source));
    /// `x`, with the elements of `source` added at `ids`.
    pub fn scatterAdd(x: AnyTensor, axis: Axis, ids: Indices, source: AnyTensor) -> AnyTensor =
        numeric!([x, source] => kernels::scatter_add(&x, axis, &ids, &source));
    /// `x`, with the slices of `source` added at a vector of indices.
    pub fn indexAdd(x: AnyTensor, axis: Axis, ids: Indices, source: AnyTensor) -> AnyTensor =
        numeric!([x, source] => kernels::index_add(&x, axis, &ids, &source));
    /// `x`, reversed along some axes.
    pub fn flip(x: AnyTensor, axes: Axes) -> AnyTensor = any_type!(x => kernels::flip(x, &axes[..]));
    /// The lower triangle of each matrix, with zeros above it.
    pub fn tril(x: AnyTensor, diagonal: isize = 0) -> AnyTensor = scalar!([x] => kernels::tril(&x, diagonal));
    /// The upper triangle of each matrix, with zeros below it.
    pub fn triu(x: AnyTensor, diagonal: isize = 0) -> AnyTensor = scalar!([x] => kernels::triu(&x, diagonal));

    /// `x` with a border. `sizes` is `[left, right, top, bottom, ..]`, from the last axis backwards.
    pub fn pad(
        x: AnyTensor, sizes: Sizes;
        /// What fills the border.
        mode: PadMode = PadMode::Constant,
        /// The value of a constant border.
        value: f64 = 0.0,
    ) -> AnyTensor = {
        check_exact("value", value, x.dtype())?;
        match x {
            AnyTensor::Bool(x) => kernels::pad(&x, &sizes, mode.with(value != 0.0)).map(AnyTensor::from),
            x => numeric!([x] => kernels::pad(&x, &sizes, mode.with(value as _))),
        }
    };
}

#[derive(Clone, Copy, PartialEq)]
enum PadMode {
    Constant,
    Reflect,
    Replicate,
    Circular,
}

choices! {
    /// What `pad` fills a border with.
    PadMode { "constant" => Constant, "reflect" => Reflect, "replicate" => Replicate, "circular" => Circular }
}

impl PadMode {
    fn with<T>(self, value: T) -> Padding<T> {
        match self {
            Self::Constant => Padding::Constant(value),
            Self::Reflect => Padding::Reflect,
            Self::Replicate => Padding::Replicate,
            Self::Circular => Padding::Circular,
        }
    }
}
