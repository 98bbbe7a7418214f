//! The same operations on tensors, with PyTorch's names.

use kernel_runtime::prelude::*;

use super::compact::compact_words;
use super::histogram::{Interval, count_words};
use super::order::Order;
use super::scan::Fold;
use super::sort::Sort;
use super::topk::first_in_order;
use crate::call::{Call, filled, operation};
use crate::pointwise::Words;
use crate::{Real, Scalar, Tensor};

operation! {
    /// The cumulative sum along `axis`. Integers are summed in 32 bits.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    fn cumsum, cumsum_into<T: Scalar>(x: &Tensor<T>, axis: isize) -> y: T::Sum =
        |call| scan(call, Fold::sum(T::DTYPE), x, axis, y)
}

operation! {
    /// The cumulative product along `axis`. Integers are multiplied in 32 bits.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    fn cumprod, cumprod_into<T: Scalar>(x: &Tensor<T>, axis: isize) -> y: T::Sum =
        |call| scan(call, Fold::product(T::DTYPE), x, axis, y)
}

fn scan<T: Scalar>(
    call: Call,
    fold: Fold,
    x: &Tensor<T>,
    axis: isize,
    y: &mut Tensor<T::Sum>,
) -> Result<(), Error> {
    let (shape, y) =
        (x.layout().around(x.layout().axis(call.name, axis)?), call.output(y, x.shape())?);
    let _operation = call.profile(|| ([x.len()], [x.bytes(), y.bytes()]));
    let x = Words::new(call, x)?;
    y.write_as_words(|y| fold.scan(false, shape, x.view()?, y))
}

/// Sorts along `axis` in ascending order, and returns the values and their original indices. The sort is
/// stable, and NaN comes last.
///
/// # Errors
///
/// If there is no such axis.
pub fn sort<T: Scalar>(x: &Tensor<T>, axis: isize) -> Result<(Tensor<T>, Tensor<u32>), Error> {
    in_order(Call::new("sort", x), x, axis, false, None)
}

/// Sorts along `axis` in descending order, and returns the values and their original indices. Like [`sort`], it
/// is stable. NaN comes first.
///
/// # Errors
///
/// If there is no such axis.
pub fn sort_descending<T: Scalar>(
    x: &Tensor<T>,
    axis: isize,
) -> Result<(Tensor<T>, Tensor<u32>), Error> {
    in_order(Call::new("sort", x), x, axis, true, None)
}

/// The `k` largest elements along `axis` and their indices, in the order that [`sort_descending`] gives.
///
/// # Errors
///
/// If there is no such axis, or it has fewer than `k` elements.
pub fn topk<T: Scalar>(
    x: &Tensor<T>,
    k: usize,
    axis: isize,
) -> Result<(Tensor<T>, Tensor<u32>), Error> {
    in_order(Call::new("topk", x), x, axis, true, Some(k))
}

fn in_order<T: Scalar>(
    call: Call,
    x: &Tensor<T>,
    axis: isize,
    is_descending: bool,
    k: Option<usize>,
) -> Result<(Tensor<T>, Tensor<u32>), Error> {
    let (len, order) =
        (x.shape()[x.layout().axis(call.name, axis)?], Order { dtype: T::DTYPE, is_descending });
    let (k, rows) = (k.unwrap_or(len), x.transpose(axis, -1)?);
    call.require(k <= len, || {
        format!("k is {k}, but axis {axis} of {:?} has {len} elements", x.shape())
    })?;
    let _operation =
        call.profile(|| ([x.len()], [x.bytes(), 8 * (x.len() / len.max(1) * k) as u64]));
    let (shape, words) =
        ([&rows.shape()[..x.shape().len() - 1], &[k]].concat(), Words::new(call, &rows)?);
    let mut indices = Tensor::empty(call.device, &shape)?;
    let values: Tensor<T> = filled(call, &shape, |y| {
        y.write_as_words(|y| match k == len {
            true => Sort::new(order, len).run(words.view()?, None, [y, indices.view_mut()?]),
            false => first_in_order(call, order, [len, k], words.view()?, [y, indices.view_mut()?]),
        })
    })?;
    Ok((values.transpose(axis, -1)?.contiguous()?, indices.transpose(axis, -1)?.contiguous()?))
}

/// Packs the elements of `x` where `mask` is true at the front of a zero-padded vector, and returns that vector
/// and their count. Unlike [`masked_select`], it does not wait for the device.
///
/// # Errors
///
/// If the shapes do not broadcast.
pub fn compact<T: Scalar>(
    x: &Tensor<T>,
    mask: &Tensor<bool>,
) -> Result<(Tensor<T>, Tensor<u32>), Error> {
    select(Call::new("compact", x), x, mask, true)
}

/// A vector of the elements of `x` where `mask` is true. It waits for the device, because the result's length
/// depends on the data.
///
/// # Errors
///
/// If the shapes do not broadcast, or as for [`Tensor::to_vec`].
#[cfg(not(target_arch = "wasm32"))]
pub fn masked_select<T: Scalar>(x: &Tensor<T>, mask: &Tensor<bool>) -> Result<Tensor<T>, Error> {
    let (all, count) = select(Call::new("masked_select", x), x, mask, false)?;
    all.narrow(0, 0, count.item()? as usize)
}

/// The async form of [`masked_select`].
///
/// # Errors
///
/// As for [`masked_select`].
pub async fn masked_select_async<T: Scalar>(
    x: &Tensor<T>,
    mask: &Tensor<bool>,
) -> Result<Tensor<T>, Error> {
    let (all, count) = select(Call::new("masked_select", x), x, mask, false)?;
    all.narrow(0, 0, count.item_async().await? as usize)
}

fn select<T: Scalar>(
    call: Call,
    x: &Tensor<T>,
    mask: &Tensor<bool>,
    ends_in_zeros: bool,
) -> Result<(Tensor<T>, Tensor<u32>), Error> {
    call.check_device(mask)?;
    let shape = call.broadcast(&[x.shape(), mask.shape()])?;
    let _operation = call.profile(|| ([x.len()], [2 * x.bytes(), mask.bytes()]));
    let (words, keep) = (Words::new(call, &x.expand(&shape)?)?, mask.expand(&shape)?.contiguous()?);
    let mut count = Tensor::empty(call.device, &[])?;
    let all = filled(call, &[keep.len()], |y| {
        y.write_as_words(|mut y| {
            // A cast reads all the words.
            if ends_in_zeros || size_of::<T>() < 4 {
                y.fill(0)?;
            }
            compact_words(words.view()?, keep.view()?, y, count.view_mut()?)
        })
    })?;
    Ok((all, count))
}

operation! {
    /// A histogram of `x` with `bins` equal-width bins from `min` to `max`, like `torch.histc`.
    ///
    /// The last bin includes `max`. NaN and elements outside the range are not counted.
    ///
    /// # Errors
    ///
    /// If `min` is not less than `max`, either is not finite, or `bins` is not between 1 and 2²⁴.
    fn histc, histc_into<T: Real>(x: &Tensor<T>, bins: usize, min: f32, max: f32) -> y: u32 =
        |call| count(call, Some(Interval::new(call, bins, min, max)?), x, bins, y)
}

operation! {
    /// Counts how often each value from 0 to `bins - 1` occurs in `x`. Other values are ignored.
    fn bincount, bincount_into<T: crate::Bitwise>(x: &Tensor<T>, bins: usize) -> y: u32 =
        |call| count(call, None, x, bins, y)
}

fn count<T: Scalar>(
    call: Call,
    interval: Option<Interval>,
    x: &Tensor<T>,
    bins: usize,
    y: &mut Tensor<u32>,
) -> Result<(), Error> {
    let y = call.output(y, &[bins])?;
    let _operation = call.profile(|| ([x.len()], [x.bytes(), y.bytes()]));
    count_words(interval, Words::new(call, x)?.view()?, y.open()?)
}
