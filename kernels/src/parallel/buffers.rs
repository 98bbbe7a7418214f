//! Scans, compaction, sorts and histograms on plain buffers, to run between kernels of your own.
//!
//! Each function takes a [`Buffer`] or a view of one, and none waits for the device.
//!
//! ```
//! use kernels::{Device, buffers};
//!
//! let device = Device::new()?;
//! let (mut depths, mut ids) = (device.upload(&[0.5f32, -1.0, 0.25])?, device.upload(&[7u32, 8, 9])?);
//! buffers::sort_by_key(&mut depths, &mut ids)?;
//! assert_eq!(ids.to_vec()?, [8, 9, 7]);
//! # Ok::<(), kernels::Error>(())
//! ```

use kernel_runtime::prelude::*;
use kernel_runtime::{IntoView, IntoViewMut};

use super::compact::compact_words;
use super::histogram::{Interval, count_words};
use super::order::Order;
use super::scan::Fold;
use super::sort::Sort;
use super::topk::first_in_order;
use crate::Scalar;
use crate::call::Call;

/// A 32-bit element type that these functions accept: `f32`, `i32` or `u32`.
pub trait Word: Scalar {}

impl Word for f32 {}
impl Word for i32 {}
impl Word for u32 {}

impl Call<'_> {
    /// Checks its device too.
    fn check_len<T: Storable>(self, what: &str, view: View<T>, len: usize) -> Result<(), Error> {
        self.require(view.device() == self.device, || {
            format!("{what} and the other buffers are on different devices")
        })?;
        self.check_copy::<T>(what, &[view.len()])?;
        self.require(view.len() == len, || {
            format!("{what} has {} elements, but must have {len}", view.len())
        })
    }
}

fn call<'a, T: Storable>(name: &'static str, x: View<'a, T>) -> Result<Call<'a>, Error> {
    let call = Call::on(name, x.device());
    call.check_len("the input", x, x.len()).map(|()| call)
}

fn scan<T: Word>(
    name: &'static str,
    is_exclusive: bool,
    x: View<T>,
    y: ViewMut<T>,
) -> Result<(), Error> {
    let call = call(name, x)?;
    call.check_len("the output", y.view(), x.len())?;
    let _operation = call.profile(|| ([x.len()], [8 * x.len() as u64]));
    Fold::sum(T::DTYPE).scan(is_exclusive, [1, x.len(), 1], x.cast()?, y.cast()?)
}

/// Writes the inclusive prefix sum of `x` to `y`. Integers wrap on overflow.
///
/// # Errors
///
/// If `x` and `y` differ in length.
pub fn inclusive_sum<'a, T: Word>(
    x: impl IntoView<'a, T>,
    y: impl IntoViewMut<'a, T>,
) -> Result<(), Error> {
    scan("inclusive_sum", false, x.into_view(), y.into_view_mut())
}

/// Writes the exclusive prefix sum of `x` to `y`, so the first element of `y` is 0.
///
/// # Errors
///
/// If `x` and `y` differ in length.
pub fn exclusive_sum<'a, T: Word>(
    x: impl IntoView<'a, T>,
    y: impl IntoViewMut<'a, T>,
) -> Result<(), Error> {
    scan("exclusive_sum", true, x.into_view(), y.into_view_mut())
}

/// Stream compaction: copies the elements for which `keep` is true to the front of `y`, in order, and writes
/// their number to `count`. The rest of `y` is unchanged.
///
/// # Errors
///
/// If `keep` or `y` differs in length from `x`, or `count` does not have exactly one element.
pub fn compact<'a, T: Word>(
    x: impl IntoView<'a, T>,
    keep: impl IntoView<'a, bool>,
    y: impl IntoViewMut<'a, T>,
    count: impl IntoViewMut<'a, u32>,
) -> Result<(), Error> {
    let (x, keep, y, count) =
        (x.into_view(), keep.into_view(), y.into_view_mut(), count.into_view_mut());
    let call = call("compact", x)?;
    call.check_len("`keep`", keep, x.len())?;
    call.check_len("the output", y.view(), x.len())?;
    call.check_len("the count", count.view(), 1)?;
    let _operation = call.profile(|| ([x.len()], [9 * x.len() as u64]));
    compact_words(x.cast()?, keep, y.cast()?, count)
}

/// Sorts `keys` in place in ascending order, with NaN last.
pub fn sort<'a, K: Word>(keys: impl IntoViewMut<'a, K>) -> Result<(), Error> {
    sort_in_place("sort", keys.into_view_mut(), None)
}

/// Sorts `keys` in place as [`sort`] does, and moves each value with its key.
///
/// The sort is stable. For values larger than 32 bits, sort their indices instead.
///
/// # Errors
///
/// If `keys` and `values` differ in length.
pub fn sort_by_key<'a, K: Word, V: Word>(
    keys: impl IntoViewMut<'a, K>,
    values: impl IntoViewMut<'a, V>,
) -> Result<(), Error> {
    sort_in_place("sort_by_key", keys.into_view_mut(), Some(values.into_view_mut().cast()?))
}

fn sort_in_place<K: Word>(
    name: &'static str,
    keys: ViewMut<K>,
    values: Option<ViewMut<u32>>,
) -> Result<(), Error> {
    let mut keys = keys.cast::<u32>()?;
    let (call, len, given) =
        (Call::on(name, keys.device()), keys.len(), values.as_ref().map(ViewMut::view));
    call.check_len("the buffer of keys", keys.view(), len)?;
    given.map_or(Ok(()), |values| call.check_len("the buffer of values", values, len))?;
    let _operation = call.profile(|| ([len], [8 * len as u64 * (1 + u64::from(given.is_some()))]));
    // The buffers change only when no more memory is needed.
    let mut sorted = [call.device.empty(len)?, call.device.empty(given.map_or(0, |_| len))?];
    let order = Order { dtype: K::DTYPE, is_descending: false };
    Sort::new(order, len).run(keys.view(), given, sorted.each_mut().map(Buffer::view_mut))?;
    keys.copy_from(&sorted[0])?;
    values.map_or(Ok(()), |mut values| values.copy_from(&sorted[1]))
}

/// Fills `values` with the largest elements of `x` and `indices` with their indices, as
/// [`topk`](fn@crate::topk) does.
///
/// # Errors
///
/// If `values` and `indices` differ in length, or are longer than `x`.
pub fn topk<'a, T: Word>(
    x: impl IntoView<'a, T>,
    values: impl IntoViewMut<'a, T>,
    indices: impl IntoViewMut<'a, u32>,
) -> Result<(), Error> {
    let (x, values, indices) = (x.into_view(), values.into_view_mut(), indices.into_view_mut());
    let (call, k) = (call("topk", x)?, values.len());
    call.require(k <= x.len(), || {
        format!("`values` has {k} elements, but the input has only {}", x.len())
    })?;
    call.check_len("the buffer of values", values.view(), k)?;
    call.check_len("the buffer of indices", indices.view(), k)?;
    let _operation = call.profile(|| ([x.len()], [4 * x.len() as u64, 8 * k as u64]));
    let order = Order { dtype: T::DTYPE, is_descending: true };
    first_in_order(call, order, [x.len(), k], x.cast()?, [values.cast()?, indices])
}

/// Writes a histogram of `x` to `counts`, with one equal-width bin for each of its elements, as
/// [`histc`](crate::histc) does.
///
/// # Errors
///
/// As for [`histc`](crate::histc).
pub fn histogram<'a>(
    x: impl IntoView<'a, f32>,
    min: f32,
    max: f32,
    counts: impl IntoViewMut<'a, u32>,
) -> Result<(), Error> {
    let (x, counts) = (x.into_view(), counts.into_view_mut());
    let call = call("histogram", x)?;
    count(call, Some(Interval::new(call, counts.len(), min, max)?), x.cast()?, counts)
}

/// Writes the number of times that `i` occurs in `x` to `counts[i]`. Values past the end of `counts` are
/// ignored.
pub fn bincount<'a>(
    x: impl IntoView<'a, u32>,
    counts: impl IntoViewMut<'a, u32>,
) -> Result<(), Error> {
    let x = x.into_view();
    count(call("bincount", x)?, None, x, counts.into_view_mut())
}

#[inline]
fn count(
    call: Call,
    interval: Option<Interval>,
    x: View<u32>,
    counts: ViewMut<u32>,
) -> Result<(), Error> {
    call.check_len("the buffer of counts", counts.view(), counts.len())?;
    let _operation = call.profile(|| ([x.len()], [4 * (x.len() + counts.len()) as u64]));
    count_words(interval, x, counts)
}
