//! Sums, extremes and other statistics, along some axes or over everything.
//!
//! The order of the additions depends only on the device and the layout, and so do the bits.

mod axes;
pub(crate) mod kernel;

use kernel_runtime::Error;

use crate::call::{Call, filled, operation, pooled};
use crate::pointwise::binary::{eq_into, gt_into, pow};
use crate::pointwise::unary::abs;
use crate::pointwise::{Binary, Input, Operand, Pointwise};
use crate::{Real, Scalar, Tensor};
pub use axes::{Axes, keepdim};
pub(crate) use kernel::{Reducer, Statistic};

macro_rules! statistics {
    ($($(#[$doc:meta])* $name:ident, $into:ident: $bound:ident -> $result:ty = $statistic:ident;)*) => {$(
        operation! {
            $(#[$doc])*
            ///
            /// # Errors
            ///
            /// If an axis does not exist or is named twice. `max`, `min`, `argmax` and `argmin` also fail if a
            /// reduced axis is empty.
            fn $name, $into<T: $bound>(x: &Tensor<T>, axes: impl Into<Axes>) -> y: $result = |call| {
                let reducer = Reducer::new(call, Statistic::$statistic, x, axes.into())?;
                call.output(y, &reducer.axes.shape)?.write_as_words(|y| reducer.run(y))
            }
        }
    )*};
}

statistics! {
    /// The sum along the [`Axes`]. Integers are summed in 32 bits, and a sum of `bool`s counts the true ones.
    sum, sum_into: Scalar -> T::Sum = Sum;
    /// The product of the elements along the [`Axes`]. Integers are multiplied in 32 bits.
    prod, prod_into: Scalar -> T::Sum = Product;
    /// The mean along the [`Axes`]. It is finite if all the elements are, and NaN if there are no elements.
    mean, mean_into: Real -> T = Mean;
    /// The L2 norm along the [`Axes`]. It stays accurate even if the squares are outside the range of `f32`.
    norm, norm_into: Real -> T = Norm;
    /// `log(Σ exp(x))` along the [`Axes`], computed without intermediate overflow.
    logsumexp, logsumexp_into: Real -> T = LogSumExp;
    /// The maximum along the [`Axes`], like `torch.amax`. It is NaN if any element is NaN.
    max, max_into: Scalar -> T = Max;
    /// The minimum along the [`Axes`], like `torch.amin`. It is NaN if any element is NaN.
    min, min_into: Scalar -> T = Min;
    /// The index of the first maximum along the [`Axes`], which are flattened in row-major order. As in
    /// PyTorch, NaN counts as the maximum.
    argmax, argmax_into: Scalar -> u32 = Argmax;
    /// The index of the first minimum along the [`Axes`], which are flattened in row-major order. As in
    /// PyTorch, NaN counts as the minimum.
    argmin, argmin_into: Scalar -> u32 = Argmin;
}

operation! {
    /// The unbiased variance along the [`Axes`]. The variance of a single element is NaN.
    ///
    /// # Errors
    ///
    /// If an axis does not exist or is named twice.
    var, var_into(x; axes: impl Into<Axes>) -> y: T = |call| {
        let Moments { spread, len, .. } = Moments::new(call, x, axes.into())?;
        square_to(call, &(&spread * scale(len, 1))?, y)
    }
}

operation! {
    /// The standard deviation along the [`Axes`], which is the square root of [`var`].
    ///
    /// # Errors
    ///
    /// If an axis does not exist or is named twice.
    std, std_into(x; axes: impl Into<Axes>) -> y: T = |call| {
        let Moments { spread, len, .. } = Moments::new(call, x, axes.into())?;
        Binary::Mul.write(call, [spread.__input(call)?, Input::constant(scale(len, 1))], y)
    }
}

/// The variance and the mean along the [`Axes`], like `torch.var_mean`.
///
/// The sum of squared deviations is divided by the number of elements minus `correction`. Pass 1 to match
/// [`var`], or 0 for the population variance.
///
/// # Errors
///
/// If an axis does not exist or is named twice.
pub fn var_mean<T: Real>(
    x: &Tensor<T>,
    axes: impl Into<Axes>,
    correction: usize,
) -> Result<(Tensor<T>, Tensor<T>), Error> {
    let call = Call::new("var_mean", x);
    let Moments { spread, mean, len } = Moments::new(call, x, axes.into())?;
    let variance =
        pooled(call.device, |y| square_to(call, &(&spread * scale(len, correction))?, y))?;
    Ok((variance, pooled(call.device, |y| mean.to_dtype_into(y))?))
}

pub(crate) struct Moments {
    /// The L2 norm of the differences from the mean.
    pub spread: Tensor,
    pub mean: Tensor,
    /// How many elements each is of.
    pub len: usize,
}

impl Moments {
    pub fn new<T: Real>(call: Call, x: &Tensor<T>, axes: Axes) -> Result<Self, Error> {
        let reducer = Reducer::new(call, Statistic::Spread, x, axes)?;
        let (len, shape) = (reducer.axes.len, &reducer.axes.shape);
        let both: Tensor =
            filled(call, &[2, shape.iter().product()], |y| reducer.run(y.open()?.cast()?))?;
        Ok(Self {
            spread: both.select(0, 0)?.reshape(shape)?,
            mean: both.select(0, 1)?.reshape(shape)?,
            len,
        })
    }
}

/// What turns a spread into a standard deviation.
fn scale(len: usize, correction: usize) -> f32 {
    (len.saturating_sub(correction) as f64).sqrt().recip() as f32
}

fn square_to<T: Real>(call: Call, x: &Tensor, y: &mut Tensor<T>) -> Result<(), Error> {
    Binary::Mul.write(call, [x.__input(call)?, x.__input(call)?], y)
}

operation! {
    /// The p-norm `(Σ |x|^order)^(1 / order)` along the [`Axes`], like `torch.linalg.vector_norm`.
    ///
    /// An `order` of `+∞` or `-∞` gives the largest or the smallest magnitude, and 0 counts the nonzero
    /// elements.
    ///
    /// # Errors
    ///
    /// If `order` is NaN, or an axis does not exist or is named twice. An infinite `order` needs at least one element.
    vector_norm, vector_norm_into(x; order: f32, axes: impl Into<Axes>) -> y: T = |call: Call| {
        call.require(!order.is_nan(), || "the order is NaN".into())?;
        let statistic = match order {
            1.0 => Statistic::Sum,
            2.0 => Statistic::Norm,
            f32::INFINITY => Statistic::Max,
            f32::NEG_INFINITY => Statistic::Min,
            _ => return any_norm(call, &x.to_dtype()?, order, axes.into(), y),
        };
        let mut reducer = Reducer::new(call, statistic, x, axes.into())?;
        reducer.of_magnitudes = true;
        call.output(y, &reducer.axes.shape)?.write_as_words(|y| reducer.run(y))
    }
}

fn any_norm<T: Real>(
    call: Call,
    x: &Tensor,
    order: f32,
    axes: Axes,
    y: &mut Tensor<T>,
) -> Result<(), Error> {
    let terms =
        if order == 0.0 { x.to_dtype::<bool>()?.to_dtype()? } else { pow(&abs(x)?, order)? };
    let (total, root) = (
        reduce::<f32, f32>(call, Statistic::Sum, &terms, axes)?,
        if order == 0.0 { 1.0 } else { order.recip() },
    );
    Binary::Pow.write(call, [total.__input(call)?, Input::constant(root)], y)
}

operation! {
    /// Whether any element along the [`Axes`] is true or nonzero.
    ///
    /// # Errors
    ///
    /// If an axis does not exist or is named twice.
    fn any, any_into<T: Scalar>(x: &Tensor<T>, axes: impl Into<Axes>) -> y: bool =
        |call| gt_into(&reduce::<bool, u32>(call, Statistic::Sum, &x.to_dtype()?, axes.into())?, 0, y)
}

operation! {
    /// Whether all elements along the [`Axes`] are true or nonzero.
    ///
    /// # Errors
    ///
    /// If an axis does not exist or is named twice.
    fn all, all_into<T: Scalar>(x: &Tensor<T>, axes: impl Into<Axes>) -> y: bool =
        |call| eq_into(&reduce::<bool, u32>(call, Statistic::Product, &x.to_dtype()?, axes.into())?, 1, y)
}

/// A statistic, for another operation. `U` has the words of the results.
pub(crate) fn reduce<T: Scalar, U: Scalar>(
    call: Call,
    statistic: Statistic,
    x: &Tensor<T>,
    axes: Axes,
) -> Result<Tensor<U>, Error> {
    let reducer = Reducer::new(call, statistic, x, axes)?;
    filled(call, &reducer.axes.shape, |y| y.write_as_words(|y| reducer.run(y)))
}
