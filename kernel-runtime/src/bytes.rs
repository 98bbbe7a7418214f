//! Host memory that a kernel works on.

/// Initialised bytes within one block. They stay valid until the block is released.
#[derive(Clone, Copy)]
pub(crate) struct Bytes {
    pub start: *mut u8,
    pub len: usize,
}

impl Bytes {
    /// # Safety
    ///
    /// While the slice lives, the block must too, and nothing may write these bytes.
    pub unsafe fn as_slice<'a>(self) -> &'a [u8] {
        // SAFETY: the bytes are initialised and in one block, and the caller promises the rest.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    /// # Safety
    ///
    /// While the slice lives, the block must too, and nothing else may use these bytes.
    pub unsafe fn as_mut_slice<'a>(self) -> &'a mut [u8] {
        // SAFETY: as for `as_slice`.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }
}

pub(crate) struct Argument {
    /// `None` for an empty view.
    pub bytes: Option<Bytes>,
    pub is_writable: bool,
}
