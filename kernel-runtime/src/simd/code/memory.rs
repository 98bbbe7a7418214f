//! Buffers, shared arrays and tables. Every pointer that a kernel follows is checked here.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

use super::sharing::{Exclusive, ReadOnly, Sharing, Writable};
use super::{Lanes, racy};
use crate::bytes::Bytes;

/// Stands in for an element that is out of range, so that a load needs no branch.
static ZEROS: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; _];

/// Elements of `SIZE` bytes. Out of range, a load gives zeros and a store is dropped.
#[derive(Clone, Copy)]
pub struct Memory<'a, K, const SIZE: usize> {
    /// Aligned to [`Self::UNIT`], and valid for `len` elements.
    start: *mut u8,
    len: u32,
    borrow: PhantomData<&'a K>,
}

#[inline]
pub fn shared(words: &mut [u32]) -> Memory<'_, Exclusive, 4> {
    let bytes = Bytes { len: size_of_val(words), start: words.as_mut_ptr().cast() };
    // SAFETY: the result holds the only borrow, and cannot leave this thread.
    unsafe { Memory::new(Some(bytes)) }
}

#[inline]
pub fn table(words: &[u32]) -> Memory<'_, ReadOnly, 4> {
    let bytes = Bytes { len: size_of_val(words), start: words.as_ptr().cast_mut().cast() };
    // SAFETY: the result borrows the words, so nothing writes them.
    unsafe { Memory::new(Some(bytes)) }
}

impl<'a, K: Sharing, const SIZE: usize> Memory<'a, K, SIZE> {
    /// The widest single access: 1, 2 or 4 bytes.
    const UNIT: usize = 1 << (SIZE | 4).trailing_zeros();

    /// # Safety
    ///
    /// For the result's lifetime, the bytes must be initialised, and shared only as `K` says.
    #[inline]
    pub(in crate::simd) unsafe fn new(bytes: Option<Bytes>) -> Self {
        let aligned = bytes.filter(|bytes| bytes.start.addr().is_multiple_of(Self::UNIT));
        let Bytes { start, len } = aligned.unwrap_or(Bytes { start: std::ptr::null_mut(), len: 0 });
        Self { start, len: u32::try_from(len / SIZE).unwrap_or(0), borrow: PhantomData }
    }

    #[inline]
    pub fn length(self) -> u32 {
        self.len
    }

    /// `BYTES` at an offset in one element, as `N` words.
    #[inline]
    pub fn load<const BYTES: usize, const N: usize>(self, index: u32, offset: u32) -> [u32; N] {
        let mut words = [0; N];
        if let Some(element) = self.element_or_zeros(index) {
            let first = element.wrapping_add(Self::inside::<BYTES, N>(offset));
            for (index, word) in words.iter_mut().enumerate() {
                // SAFETY: `inside` keeps all `N` units aligned and within the element.
                *word = unsafe { racy::read_in_place::<K>(first.add(4 * index), BYTES.min(4)) };
            }
        }
        words
    }

    /// As [`Self::load`], for a plain loop. There a branch is cheaper, and loads may be merged.
    #[inline]
    pub fn load_alone<const BYTES: usize, const N: usize>(
        self,
        index: u32,
        offset: u32,
    ) -> [u32; N] {
        let mut words = [0; N];
        if index >= self.len {
            std::hint::cold_path();
            return words;
        }
        let first = self.element(index).wrapping_add(Self::inside::<BYTES, N>(offset));
        for (index, word) in words.iter_mut().enumerate() {
            // SAFETY: `inside` keeps all `N` units aligned and within the element.
            *word = unsafe { racy::read::<K>(first.add(4 * index), BYTES.min(4)) };
        }
        words
    }

    /// The same for a 64-bit number, in one access.
    #[inline]
    pub fn load_wide<S: Lanes>(self, simd: S::Simd, index: u32, offset: u32) -> [u32; 2] {
        if index >= self.len {
            std::hint::cold_path();
            return [0; 2];
        }
        let place = self.element(index).wrapping_add(Self::inside::<8, 2>(offset));
        let mut words = [0; 2];
        Run::<K>::new(place, 8, 4).source().read::<S>(
            simd,
            0,
            bytemuck::cast_slice_mut(&mut words),
        );
        words
    }

    /// Asks for an element to be brought into the cache.
    #[inline]
    pub fn prefetch(self, index: u32, offset: u32) {
        racy::prefetch(self.element(index).wrapping_add(offset as usize));
    }

    /// `BYTES` for each lane, if one instruction can load them.
    #[inline(always)]
    pub(super) fn gather<S: Lanes, const BYTES: usize>(
        self,
        [indices, offsets]: [S; 2],
    ) -> Option<S> {
        let word = |word: u32| S::splat(indices.simd(), word);
        let is_inside = indices.lt_u32(word(self.len));
        match SIZE {
            _ if K::IS_CONTENDED => None,
            // SAFETY: each lane of the mask has an element, and no other thread writes it.
            4 if BYTES == 4 => unsafe { indices.gather(is_inside, self.start, 4) },
            _ if BYTES == 4 && Self::UNIT == 4 => {
                let last = word(SIZE as u32 / 4 - 1);
                let within = offsets.shr_u32(word(2)).min_u32(last);
                let words = indices.mul_u32(word(SIZE as u32 / 4)).add_u32(within);
                // SAFETY: as above, and the word is in the element. If its index has wrapped, it is
                // that of an earlier word.
                unsafe { words.gather(is_inside, self.start, 4) }
            }
            _ if BYTES != SIZE => None,
            2 if self.len < 2 => {
                // SAFETY: that is an aligned element, or zeros.
                let only = unsafe { racy::read::<K>(self.element_or_zeros(0)?, 2) };
                Some(word(only).and(is_inside))
            }
            2 => {
                // The last element is the second half of a word, and any other the first.
                let pairs = indices.min_u32(word(self.len - 2));
                // SAFETY: a pair is two elements, and no other thread writes them.
                let words = unsafe { pairs.gather(is_inside, self.start, 2) }?;
                Some(words.shr_u32(indices.sub_u32(pairs).shl_u32(word(4))).and(word(0xffff)))
            }
            _ => None,
        }
    }

    /// Whole elements from `first` on, if all are in range.
    #[inline(always)]
    pub(super) fn run_across(self, first: u32, count: u32) -> Option<Run<'a, K>> {
        let is_inside = u64::from(first) + u64::from(count) <= u64::from(self.len);
        is_inside.then(|| Run::new(self.element(first), count as usize * SIZE, Self::UNIT))
    }

    /// Calls `usual` with those elements if they are also `wanted`, and otherwise `rare`. Through an
    /// `Option`, LLVM would forget which is rare, and make each usual access a jump.
    #[inline(always)]
    pub(super) fn with_run<R>(
        self,
        (first, count): (u32, u32),
        wanted: bool,
        usual: impl FnOnce(Run<'a, K>) -> R,
        rare: impl FnOnce() -> R,
    ) -> R {
        // In a loop, one comparison remains.
        let end =
            self.len.saturating_sub(count.saturating_sub(1)) & u32::from(wanted).wrapping_neg();
        if first < end {
            usual(Run::new(self.element(first), count as usize * SIZE, Self::UNIT))
        } else {
            std::hint::cold_path();
            rare()
        }
    }

    /// `bytes` from `offset` on in one element, if all are in it.
    #[inline(always)]
    pub(super) fn run_within(self, index: u32, offset: u32, bytes: usize) -> Option<Run<'a, K>> {
        let element = (index < self.len).then(|| self.element(index))?;
        Self::part(element, offset, bytes)
    }

    /// As [`Self::run_within`], with no branch on the index.
    #[inline(always)]
    pub(super) fn readable_run_within(
        self,
        index: u32,
        offset: u32,
        bytes: usize,
    ) -> Option<Source<'a, K>> {
        Self::part(self.element_or_zeros(index)?, offset, bytes).map(Source)
    }

    #[inline(always)]
    fn part(element: *mut u8, offset: u32, bytes: usize) -> Option<Run<'a, K>> {
        let unit = 1 << (Self::UNIT | offset as usize).trailing_zeros();
        let is_inside = u64::from(offset) + bytes as u64 <= SIZE as u64;
        is_inside.then(|| Run::new(element.wrapping_add(offset as usize), bytes, unit))
    }

    #[inline(always)]
    fn element(self, index: u32) -> *mut u8 {
        self.start.wrapping_add((index as usize).wrapping_mul(SIZE))
    }

    #[inline(always)]
    fn element_or_zeros(self, index: u32) -> Option<*mut u8> {
        let zeros = (SIZE <= size_of_val(&ZEROS)).then_some(ZEROS.as_ptr().cast_mut().cast());
        if index < self.len { Some(self.element(index)) } else { zeros }
    }

    /// The nearest offset at which `BYTES` are aligned and within an element.
    #[inline(always)]
    fn inside<const BYTES: usize, const N: usize>(offset: u32) -> usize {
        const {
            assert!(
                (BYTES.is_multiple_of(4) || BYTES.is_power_of_two())
                    && BYTES <= SIZE
                    && N == BYTES.div_ceil(4)
            );
            assert!(Self::UNIT == 4 || BYTES <= Self::UNIT);
        }
        (offset as usize).min(SIZE - BYTES) & !(BYTES.min(4) - 1)
    }
}

impl<K: Writable, const SIZE: usize> Memory<'_, K, SIZE> {
    #[inline]
    pub fn store<const BYTES: usize, const N: usize>(
        self,
        index: u32,
        offset: u32,
        words: [u32; N],
    ) {
        if index < self.len {
            let first = self.element(index).wrapping_add(Self::inside::<BYTES, N>(offset));
            for (index, word) in words.iter().copied().enumerate() {
                // SAFETY: `inside` keeps all `N` units aligned and within the element.
                unsafe { racy::write::<K>(first.add(4 * index), BYTES.min(4), word) };
            }
        }
    }

    #[inline]
    pub fn store_wide<S: Lanes>(self, simd: S::Simd, index: u32, offset: u32, words: [u32; 2]) {
        if index < self.len {
            let place = self.element(index).wrapping_add(Self::inside::<8, 2>(offset));
            Run::<K>::new(place, 8, 4).write::<S>(simd, 0, bytemuck::cast_slice(&words));
        }
    }

    /// Changes one word as a single step, and gives its old value.
    #[inline]
    pub(super) fn update(self, index: u32, offset: u32, change: impl Fn(u32) -> u32) -> u32 {
        if !K::IS_CONTENDED || index >= self.len {
            let [old] = self.load::<4, 1>(index, offset);
            self.store::<4, 1>(index, offset, [change(old)]);
            return old;
        }
        let place = self.element(index).wrapping_add(Self::inside::<4, 1>(offset));
        // SAFETY: the word is aligned and within an element, and every access to it is atomic.
        let word = unsafe { AtomicU32::from_ptr(place.cast()) };
        let changed = |old| Some(change(old)).filter(|&new| new != old);
        word.try_update(Ordering::Relaxed, Ordering::Relaxed, changed).unwrap_or_else(|old| old)
    }
}

/// Adjacent bytes that are known to be in range.
#[derive(Clone, Copy)]
pub(super) struct Run<'a, K> {
    start: *mut u8,
    len: usize,
    /// 1, 2 or 4, to which `start` is aligned.
    unit: usize,
    borrow: PhantomData<&'a K>,
}

/// A run that may be of [`ZEROS`], and so cannot be written.
#[derive(Clone, Copy)]
pub(super) struct Source<'a, K>(Run<'a, K>);

impl<'a, K: Sharing> Run<'a, K> {
    #[inline(always)]
    fn new(start: *mut u8, len: usize, unit: usize) -> Self {
        Self { start, len, unit, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn source(self) -> Source<'a, K> {
        Source(self)
    }

    /// The start of the run's `index`th piece of `len` bytes.
    #[inline(always)]
    fn piece(self, index: usize, len: usize) -> *mut u8 {
        assert!((index + 1) * len <= self.len && len.is_multiple_of(4));
        self.start.wrapping_add(index * len)
    }
}

impl<K: Writable> Run<'_, K> {
    #[inline(always)]
    pub fn write<S: Lanes>(self, simd: S::Simd, index: usize, piece: &[u8]) {
        // SAFETY: `piece` checks that the bytes are in the run, and a whole number of its units.
        unsafe { racy::write_run::<K, S>(simd, self.piece(index, piece.len()), self.unit, piece) };
    }

    /// Writes the active lanes and gives `true`, if the level has an instruction for that.
    #[inline(always)]
    pub fn write_some<S: Lanes>(self, words: S, active: S) -> bool {
        // SAFETY: `piece` checks that a whole vector is in the run. One instruction writes it.
        unsafe { words.store_masked(active, self.piece(0, 4 * S::COUNT)) }
    }
}

impl<K: Sharing> Source<'_, K> {
    #[inline(always)]
    pub fn read<S: Lanes>(self, simd: S::Simd, index: usize, piece: &mut [u8]) {
        let Self(run) = self;
        // SAFETY: `piece` checks that the bytes are in the run, and a whole number of its units.
        unsafe { racy::read_run::<K, S>(simd, run.piece(index, piece.len()), run.unit, piece) };
    }
}
