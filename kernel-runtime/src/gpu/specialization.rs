//! What a launch's pipeline is compiled for, and the cache that this keys.

use crate::backend::Launch;

/// The most pipelines that a device keeps for one instance of a kernel.
const MAX_PIPELINES: usize = 64;

/// The marked words among a launch's parameters, and whether it has passed its kernel's bounds test.
#[derive(Clone, Copy)]
pub(super) struct Specialization<'a> {
    marked: &'a [usize],
    parameters: &'a [u32],
    is_in_bounds: bool,
    /// It then has no immediates.
    is_guest: bool,
}

impl<'a> Specialization<'a> {
    #[inline]
    pub fn of(launch: &'a Launch<'_>) -> Self {
        let marked = launch.kernel.generated().map_or(&[][..], |parts| parts.specialized);
        let Launch { is_in_bounds, is_guest, .. } = *launch;
        Self { marked, parameters: &launch.parameters, is_in_bounds, is_guest }
    }

    #[inline]
    fn words(self) -> impl Iterator<Item = u32> {
        self.marked
            .iter()
            .map(|&word| self.parameters[word])
            .chain([self.is_in_bounds.into(), self.is_guest.into()])
    }

    /// The name or the id of each of the shader's `override`s, with its value.
    pub fn overrides(self) -> Vec<(String, f64)> {
        let switch = self.marked.first().map(|_| ("specialized".into(), 1.0));
        let words = self.marked.iter().map(usize::to_string).zip(self.words().map(f64::from));
        let test = self.is_in_bounds.then(|| ("in_bounds".into(), 1.0));
        test.into_iter().chain(switch).chain(words).collect()
    }
}

/// What was compiled for one kernel, with the most recently used first.
pub(super) struct Cache<T>(Vec<(Box<[u32]>, T)>);

impl<T> Cache<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Whether it has an entry for `key`, which is then the [latest](Self::latest).
    #[inline]
    pub fn select(&mut self, key: Specialization<'_>) -> bool {
        match self.0.iter().position(|(words, _)| words.iter().copied().eq(key.words())) {
            Some(0) => {}
            Some(position) => self.0[..=position].rotate_right(1),
            None => return false,
        }
        true
    }

    /// Keeps the entry that another thread may have made meanwhile. A dispatch holds its own
    /// reference to its pipeline, so one that is evicted lives for as long as it is needed.
    pub fn insert(&mut self, key: Specialization<'_>, value: T) {
        if !self.select(key) {
            self.0.truncate(MAX_PIPELINES - 1);
            self.0.insert(0, (key.words().collect(), value));
        }
    }

    /// The entry that was last selected or inserted.
    #[inline]
    pub fn latest(&self) -> &T {
        &self.0[0].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(parameters: &[u32]) -> Specialization<'_> {
        Specialization { marked: &[1], parameters, is_in_bounds: false, is_guest: false }
    }

    #[test]
    fn the_least_recently_used_value_is_evicted() {
        let mut cache = Cache::new();
        (0..MAX_PIPELINES as u32).for_each(|value| cache.insert(key(&[0, value]), value));
        // A word that is not marked is no part of the key.
        assert!(cache.select(key(&[9, 0])));
        assert_eq!(*cache.latest(), 0);
        cache.insert(key(&[0, 1000]), 1000);
        assert_eq!((cache.0.len(), *cache.latest()), (MAX_PIPELINES, 1000));
        assert_eq!([0, 1, 2].map(|value| cache.select(key(&[0, value]))), [true, false, true]);
    }
}
