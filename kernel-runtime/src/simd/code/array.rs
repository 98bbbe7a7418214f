//! An invocation's own arrays. An index past the end means the last element.

use super::Lanes;

/// Access at an index that all lanes share.
pub trait Array<W> {
    fn at(&self, index: u32) -> W;
    fn put(&mut self, index: u32, word: W);
}

impl<W: Copy, const N: usize> Array<W> for [W; N] {
    #[inline]
    fn at(&self, index: u32) -> W {
        self[clamp::<N>(index)]
    }

    #[inline]
    fn put(&mut self, index: u32, word: W) {
        self[clamp::<N>(index)] = word;
    }
}

/// Access at an index of each lane's own.
pub trait ArrayOfLanes<S: Lanes> {
    fn at_each(&self, indices: S) -> S;
    fn put_each(&mut self, indices: S, words: S, active: S);
}

impl<S: Lanes, const N: usize> ArrayOfLanes<S> for [S; N] {
    fn at_each(&self, indices: S) -> S {
        let mut words = indices;
        for (lane, word) in words.words_mut().iter_mut().enumerate() {
            *word = self[clamp::<N>(*word)].words()[lane];
        }
        words
    }

    fn put_each(&mut self, indices: S, words: S, active: S) {
        for lane in (0..S::COUNT).filter(|&lane| active.words()[lane] != 0) {
            self[clamp::<N>(indices.words()[lane])].words_mut()[lane] = words.words()[lane];
        }
    }
}

#[inline(always)]
fn clamp<const N: usize>(index: u32) -> usize {
    const { assert!(N > 0) };
    (index as usize).min(N - 1)
}
