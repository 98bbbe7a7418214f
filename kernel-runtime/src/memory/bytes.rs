//! Between elements on the host and their bytes on a device.
//!
//! Plain types are copied as they are. All others are encoded and decoded field by field in safe
//! code, so no bytes from a device can become an invalid value.

use std::alloc::{self, Layout};
use std::any::type_name;
use std::borrow::Cow;
use std::slice;

use crate::lang::field::is_plain;
use crate::{Error, Storable};

/// The bytes that a buffer of `values` holds.
pub(crate) fn encode<T: Storable>(values: &[T]) -> Result<Cow<'_, [u8]>, Error> {
    let len = size_of_val(values);
    if is_plain::<T>() {
        // SAFETY: a plain type has no padding, and no atomics that could change while it is borrowed.
        return Ok(unsafe { slice::from_raw_parts(values.as_ptr().cast::<u8>(), len) }.into());
    }
    let mut bytes = blank::<u8>(len)?;
    for (index, value) in values.iter().enumerate() {
        T::write_device_bytes(value, &mut bytes[index * size_of::<T>()..]);
    }
    Ok(bytes.into())
}

/// The bytes of `values`, if a device may write there.
pub(super) fn plain_mut<T: Storable>(values: &mut [T]) -> Option<&mut [u8]> {
    let (start, len) = (values.as_mut_ptr().cast::<u8>(), size_of_val(values));
    // SAFETY: a plain type has no padding, and all bytes are a value of it.
    is_plain::<T>().then(|| unsafe { slice::from_raw_parts_mut(start, len) })
}

/// Fills `into` from as many bytes, or leaves it as it is if an element is invalid.
pub(super) fn decode<T: Storable>(bytes: &[u8], into: &mut [T]) -> Result<(), Error> {
    let read = |index: usize| {
        T::read_device_bytes(&bytes[index * size_of::<T>()..]).map_err(|invalid| {
            Error::InvalidElement { index, element: type_name::<T>(), reason: invalid.to_string() }
        })
    };
    (0..into.len()).try_for_each(|index| read(index).map(drop))?;
    for (index, value) in into.iter_mut().enumerate() {
        *value = read(index)?;
    }
    Ok(())
}

/// Refuses a type that has no value whose bytes are all zero.
pub(super) fn check_zero<T: Storable>() -> Result<(), Error> {
    if is_plain::<T>() {
        return Ok(());
    }
    T::read_device_bytes(&blank::<u8>(size_of::<T>())?).map(drop).map_err(|invalid| {
        let message = format!("{invalid}: use `upload` instead, or `empty` and then `fill`");
        Error::invalid_argument("zeros", message)
    })
}

/// Valid values for a read to overwrite. Those of a plain type are zeros that touch no page yet.
pub(super) fn blank<T: Storable>(len: usize) -> Result<Vec<T>, Error> {
    let exhausted =
        || Error::out_of_host_memory((len as u64).saturating_mul(size_of::<T>() as u64));
    let layout = Layout::array::<T>(len).map_err(|_| exhausted())?;
    if !is_plain::<T>() || len == 0 {
        let mut values = Vec::new();
        values.try_reserve_exact(len).map_err(|_| exhausted())?;
        values.resize_with(len, T::device_zero);
        return Ok(values);
    }
    let start = match layout.size() {
        0 => std::ptr::dangling_mut(),
        // SAFETY: the layout's size is not zero.
        _ => unsafe { alloc::alloc_zeroed(layout) }.cast::<T>(),
    };
    if start.is_null() {
        return Err(exhausted());
    }
    // SAFETY: the values take no room or have it from the global allocator, and zeros are a plain
    // type's value.
    Ok(unsafe { Vec::from_raw_parts(start, len, len) })
}
