//! The fastest candidates that a device knows of.

mod cache;

pub(crate) use cache::Cache;

use crate::pool::FastMap;

/// What a winner holds for. With other candidates, the choice must be measured again.
#[derive(PartialEq)]
pub(crate) struct Key {
    pub name: &'static str,
    /// Each size's power of two, rounded up.
    class: Vec<u32>,
    pub candidates: Vec<String>,
}

impl Key {
    pub fn new(name: &'static str, sizes: &[usize], candidates: Vec<String>) -> Self {
        let power = |size: &usize| usize::BITS - size.saturating_sub(1).leading_zeros();
        Self { name, class: sizes.iter().map(power).collect(), candidates }
    }

    /// `{:?}` leaves no tab and no end of a line.
    fn text(&self) -> String {
        format!("{:?} {:?} {:?}", self.name, self.class, self.candidates)
    }
}

#[derive(Default)]
pub(crate) struct Winners {
    /// By the text of a key, the index of a candidate.
    known: FastMap<String, usize>,
    /// Those of them that are in no file.
    unsaved: FastMap<String, usize>,
    cache: Option<Cache>,
}

impl Winners {
    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn find(&self, key: &Key) -> Option<usize> {
        self.known.get(&key.text()).copied().filter(|&winner| winner < key.candidates.len())
    }

    pub fn add(&mut self, key: &Key, winner: usize) {
        if !self.cache.as_ref().is_some_and(|cache| cache.append(&key.text(), winner)) {
            self.unsaved.insert(key.text(), winner);
        }
        self.known.insert(key.text(), winner);
    }

    pub fn use_cache(&mut self, cache: Cache) {
        let stored = FastMap::from_iter(cache.read());
        self.unsaved.retain(|key, winner| !stored.contains_key(key) && !cache.append(key, *winner));
        self.cache = Some(cache);
        self.reload();
    }

    /// Follows the file, to which other processes may have added, or which may be gone.
    pub fn reload(&mut self) {
        self.known.clone_from(&self.unsaved);
        self.known.extend(self.cache.iter().flat_map(Cache::read));
    }
}
