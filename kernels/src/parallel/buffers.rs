//! Scans, compaction, sorts and histograms on plain buffers, to run between kernels of your own.
//!
//! Each takes a [`Buffer`] or a view of one, and none waits for the device.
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

/// `f32`, `i32` or `u32`.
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

/// Writes the sum of each element and all before it. Integers wrap.
///
/// # Errors
///
/// Unless `y` is as long as `x`.
pub fn inclusive_sum<'a, T: Word>(
    x: impl IntoView<'a, T>,
    y: impl IntoViewMut<'a, T>,
) -> Result<(), Error> {
    scan("inclusive_sum", false, x.into_view(), y.into_view_mut())
}

/// Writes the sum of all the elements before each, which for the first is 0.
///
/// # Errors
///
/// Unless `y` is as long as `x`.
pub fn exclusive_sum<'a, T: Word>(
    x: impl IntoView<'a, T>,
    y: impl IntoViewMut<'a, T>,
) -> Result<(), Error> {
    scan("exclusive_sum", true, x.into_view(), y.into_view_mut())
}

/// Copies the elements for which `keep` is true to the front of `y`, in their order, and writes how
/// many they are to `count`. The rest of `y` stays as it is.
///
/// # Errors
///
/// Unless `keep` and `y` are as long as `x`, and `count` has one element.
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

/// Sorts in ascending order, with NaN last.
pub fn sort<'a, K: Word>(keys: impl IntoViewMut<'a, K>) -> Result<(), Error> {
    sort_in_place("sort", keys.into_view_mut(), None)
}

/// As [`sort`], and each value moves with its key. Equal keys keep their order. To sort larger values,
/// sort their indices.
///
/// # Errors
///
/// Unless there are as many values as keys.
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

/// Fills `values` with the greatest elements and `indices` with their places, as [`topk`](fn@crate::topk) does.
///
/// # Errors
///
/// Unless `values` and `indices` have one length, which is at most that of `x`.
pub fn topk<'a, T: Word>(
    x: impl IntoView<'a, T>,
    values: impl IntoViewMut<'a, T>,
    indices: impl IntoViewMut<'a, u32>,
) -> Result<(), Error> {
    let (x, values, indices) = (x.into_view(), values.into_view_mut(), indices.into_view_mut());
    let (call, k) = (call("topk", x)?, values.len());
    call.require(k <= x.len(), || format!("{k} values are wanted, of only {}", x.len()))?;
    call.check_len("the buffer of values", values.view(), k)?;
    call.check_len("the buffer of indices", indices.view(), k)?;
    let _operation = call.profile(|| ([x.len()], [4 * x.len() as u64, 8 * k as u64]));
    let order = Order { dtype: T::DTYPE, is_descending: true };
    first_in_order(call, order, [x.len(), k], x.cast()?, [values.cast()?, indices])
}

/// Counts the elements in each of as many equal bins as `counts` has, as [`histc`](crate::histc) does.
///
/// # Errors
///
/// As for that.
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

/// Counts how often each index of `counts` is in `x`. Greater elements are not counted.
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
