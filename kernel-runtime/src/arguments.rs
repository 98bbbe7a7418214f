//! Collects the scalars and the buffers of one launch.

use std::cell::OnceCell;

use smallvec::SmallVec;

use crate::device::Handle;
use crate::kernel::MAX_PARAMETER_WORDS;
use crate::launch::{BufferArgument, readable, writable};
use crate::memory::Region;
use crate::{Device, Error, Kernel, Storable, View, ViewMut};

/// The empty buffer that a launch binds for each absent one. Every back end can bind an empty view
/// to any number of parameters, also writable ones.
#[derive(Default)]
pub struct Absent(OnceCell<Handle>);

/// The arguments of one launch, as the shader reads them.
pub struct Arguments<'a> {
    device: &'a Device,
    absent: &'a Absent,
    buffers: SmallVec<[BufferArgument<'a>; 12]>,
    words: [u32; MAX_PARAMETER_WORDS],
    count: usize,
    /// The first `usize` or `isize` that does not fit in 32 bits.
    too_large: Option<i128>,
}

impl<'a> Arguments<'a> {
    /// No arguments yet.
    #[inline]
    pub fn new(device: &'a Device, absent: &'a Absent) -> Self {
        let (buffers, words) = (SmallVec::new(), [0; MAX_PARAMETER_WORDS]);
        Self { device, absent, buffers, words, count: 0, too_large: None }
    }

    /// Appends a word.
    #[inline]
    pub fn push(&mut self, word: u32) {
        if let Some(slot) = self.words.get_mut(self.count) {
            *slot = word;
        }
        self.count += 1;
    }

    /// Appends a buffer that the kernel reads.
    #[inline]
    pub fn push_view<T: Storable>(&mut self, view: &View<'a, T>) {
        self.buffers.push(readable(*view));
    }

    /// Appends a buffer that the kernel may write.
    #[inline]
    pub fn push_view_mut<T: Storable>(&mut self, view: &'a mut ViewMut<'_, T>) {
        self.buffers.push(writable(view.reborrow()));
    }

    /// The buffers and the words, unless a value did not fit in those.
    #[inline]
    pub fn finish(
        &mut self,
        kernel: &Kernel,
    ) -> Result<(&mut [BufferArgument<'a>], &[u32]), Error> {
        match self.too_large {
            None => Ok((&mut self.buffers, &self.words[..self.count.min(MAX_PARAMETER_WORDS)])),
            Some(value) => Err(Error::invalid_argument(
                kernel.name(),
                format!(
                    "a parameter is {value}, but `usize` and `isize` have only 32 bits in a kernel"
                ),
            )),
        }
    }

    /// Leaves `count` words zero.
    #[inline]
    pub(crate) fn skip(&mut self, count: usize) {
        self.count += count;
    }

    #[inline]
    pub(crate) fn push_wide(&mut self, bits: u64) {
        self.push(bits as u32);
        self.push((bits >> 32) as u32);
    }

    #[inline]
    pub(crate) fn push_size(&mut self, value: i128, fits: bool) {
        if !fits {
            self.too_large.get_or_insert(value);
        }
        self.push(value as u32);
    }

    pub(crate) fn push_absent(&mut self, element_size: usize) {
        let (device, element_size) = (self.device, element_size as u64);
        let handle = self.absent.0.get_or_init(|| Handle::new(device, None));
        let region = Region { device, handle, offset: 0, element_size, len: 0 };
        self.buffers.push(BufferArgument { region, writable: true });
    }
}
