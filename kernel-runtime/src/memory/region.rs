use std::ops::{Bound, RangeBounds};

use crate::backend::Span;
use crate::device::Handle;
use crate::lang::field::is_plain;
use crate::{Device, Error, Storable};

/// A run of elements in a buffer: what both kinds of view are made of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    pub device: &'a Device,
    pub handle: &'a Handle,
    /// In bytes, and always a multiple of `element_size`.
    pub offset: u64,
    pub element_size: u64,
    pub len: usize,
}

impl Region<'_> {
    pub fn bytes(&self) -> u64 {
        self.len as u64 * self.element_size
    }

    pub fn span(&self) -> Span {
        Span {
            allocation: self.handle.allocation(),
            offset: self.offset,
            bytes: self.bytes(),
            element_size: self.element_size,
        }
    }

    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        // Wide, so that `..=usize::MAX` is out of range like any other.
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            let message = format!("{start}..{end} is not a range within {} elements", self.len);
            return Err(Error::invalid_argument("slice", message));
        }
        Ok(Self {
            offset: self.offset + start as u64 * self.element_size,
            len: (end - start) as usize,
            ..self
        })
    }

    pub fn cast<U: Storable>(self) -> Result<Self, Error> {
        // Fails the build for a generic struct with a gap.
        is_plain::<U>();
        let (offset, bytes, size) = (self.offset, self.bytes(), size_of::<U>() as u64);
        let refuse = |why: &str| {
            let message = format!(
                "cannot view {bytes} bytes at byte offset {offset} as `{}`, of size {size}: {why}",
                std::any::type_name::<U>()
            );
            Error::invalid_argument("cast", message)
        };
        if size == 0 {
            return Err(refuse("the element size must not be 0"));
        }
        if !offset.is_multiple_of(size) || !bytes.is_multiple_of(size) {
            return Err(refuse("the length and offset must be multiples of the element size"));
        }
        Ok(Self {
            element_size: size,
            len: usize::try_from(bytes / size).map_err(|_| refuse("too many elements"))?,
            ..self
        })
    }
}
