// Slices, arrays, ranges and iterators.

fn from_fn<T, const N: usize, F: Fn(usize) -> T>(make: F) -> [T; N] { intrinsic!(from_fn) }
fn swap<T>(a: &mut T, b: &mut T) { (*a, *b) = (*b, *a); }

fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

impl<T> [T] {
    fn len(&self) -> usize { intrinsic!(len) }
    fn is_empty(&self) -> bool { self.len() == 0 }
    fn iter(&self) -> Iter<&T> { self }
    fn iter_mut(&mut self) -> Iter<&mut T> { self }
    fn unchecked_element(&self, index: usize) -> &T { intrinsic!(element) }
    fn get(&self, index: usize) -> Option<&T> { (index < self.len()).then_some(self.unchecked_element(index)) }
    fn get_mut(&mut self, index: usize) -> Option<&mut T> { self.get(index) }
    fn first(&self) -> Option<&T> { self.get(0) }
    fn last(&self) -> Option<&T> { self.get(self.len() - 1) }
    fn split_at(&self, middle: usize) -> (&[T], &[T]) { (&self[..middle], &self[middle..]) }
    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) { self.split_at(middle) }
    fn swap(&mut self, a: usize, b: usize) { mem::swap(&mut self[a], &mut self[b]); }
    fn contains(&self, wanted: &T) -> bool { self.iter().any(|element| *element == *wanted) }
    fn reverse(&mut self) { (0..self.len() / 2).for_each(|i| self.swap(i, self.len() - 1 - i)); }
    fn chunks_exact(&self, size: usize) -> Iter<&[T]> { (0..self.len() / size).map(|i| &self[i * size..][..size]) }
    fn chunks_exact_mut(&mut self, size: usize) -> Iter<&mut [T]> { self.chunks_exact(size) }
    fn chunks_mut(&mut self, size: usize) -> Iter<&mut [T]> { self.chunks(size) }

    fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let (mut start, mut end) = (0, self.len());
        while start < end {
            let middle = start + (end - start) / 2;
            if is_before(&self[middle]) { start = middle + 1; } else { end = middle; }
        }
        start
    }

    fn chunks(&self, size: usize) -> Iter<&[T]> {
        (0..self.len().div_ceil(size)).map(|i| &self[i * size..][..size.bare_min(self.len() - i * size)])
    }

    fn windows(&self, size: usize) -> Iter<&[T]> {
        assert!(size != 0, "a window needs at least one element");
        (0..self.len() - self.len().bare_min(size - 1)).map(|i| &self[i..][..size])
    }

    fn fill(&mut self, value: T) {
        let is_moved = |i: usize| T::is_cloned_by_copy() || i + 1 == self.len();
        self.iter_mut().enumerate().for_each(|(i, to)| if is_moved(i) { *to = value } else { T::clone_from(to, &value) });
    }

    fn copy_from_slice(&mut self, source: &[T]) {
        assert!(self.len() == source.len(), "cannot copy {} elements to {}", source.len(), self.len());
        self.iter_mut().zip(source).for_each(|(to, from)| *to = *from);
    }
}

impl<T, const N: usize> [T; N] {
    fn map<U>(self, apply: impl Fn(T) -> U) -> [U; N] { from_fn(|i| apply(self[i])) }
    fn as_slice(&self) -> &[T] { self }
    fn as_mut_slice(&mut self) -> &mut [T] { self }
}

impl<T> Range<T> {
    fn contains(&self, value: &T) -> bool { self.start <= *value && *value < self.end }
    fn is_empty(&self) -> bool { !(self.start < self.end) }
}

impl<T> RangeInclusive<T> {
    fn contains(&self, value: &T) -> bool { self.start <= *value && *value <= self.end }
    fn is_empty(&self) -> bool { !(self.start <= self.end) }
}

impl<T> Iter<T> {
    fn into_iter(self) -> Self { self }
    fn len(self) -> usize { intrinsic!(len) }
    fn rev(self) -> Self { intrinsic!(rev) }
    fn map<U>(self, apply: impl Fn(T) -> U) -> Iter<U> { intrinsic!(map) }
    fn filter_map<U>(self, apply: impl Fn(T) -> Option<U>) -> Iter<U> { intrinsic!(filter_map) }
    fn map_while<U>(self, apply: impl Fn(T) -> Option<U>) -> Iter<U> { intrinsic!(map_while) }
    fn only_while(self, test: impl Fn() -> bool) -> Self { intrinsic!(only_while) }
    fn filter(self, test: impl Fn(&T) -> bool) -> Self { self.filter_map(|item| test(&item).then_some(item)) }
    fn take_while(self, test: impl Fn(&T) -> bool) -> Self { self.map_while(|item| test(&item).then_some(item)) }

    fn skip_while(self, test: impl Fn(&T) -> bool) -> Self {
        let mut skips = true;
        self.filter(|item| {
            skips = skips && test(item);
            !skips
        })
    }

    // These compute an item's position. Once some positions give no item, they must count instead.
    fn is_sparse(self) -> bool { intrinsic!(is_sparse) }
    fn item(self, index: usize) -> T { intrinsic!(item) }
    fn dense_step_by(self, step: usize) -> Self { intrinsic!(step_by) }
    fn dense_skip(self, count: usize) -> Self { intrinsic!(skip) }
    fn dense_take(self, count: usize) -> Self { intrinsic!(take) }
    fn dense_enumerate(self) -> Iter<(usize, T)> { intrinsic!(enumerate) }
    fn dense_zip<U>(self, other: Iter<U>) -> Iter<(T, U)> { intrinsic!(zip) }

    fn step_by(self, step: usize) -> Self {
        assert!(step != 0, "the step of `step_by` is 0");
        if self.is_sparse() { self.enumerate().filter_map(|(i, item)| (i % step == 0).then_some(item)) } else { self.dense_step_by(step) }
    }

    fn skip(self, count: usize) -> Self {
        if self.is_sparse() { self.enumerate().filter_map(|(i, item)| (i >= count).then_some(item)) } else { self.dense_skip(count) }
    }

    fn take(self, count: usize) -> Self {
        if !self.is_sparse() {
            return self.dense_take(count);
        }
        let mut left = count;
        self.only_while(|| left > 0).map(|item| {
            left -= 1;
            item
        })
    }

    fn enumerate(self) -> Iter<(usize, T)> {
        if !self.is_sparse() {
            return self.dense_enumerate();
        }
        let mut index: usize = 0;
        self.map(|item| (mem::replace(&mut index, index + 1), item))
    }

    // Rust asks `self` first, and so makes one more of its items than of `other`'s.
    fn zip<U>(self, other: Iter<U>) -> Iter<(T, U)> {
        if self.is_sparse() {
            self.enumerate().map_while(|(i, item)| (i < other.len()).then(|| (item, other.item(i))))
        } else if other.is_sparse() {
            other.take(self.len()).enumerate().map(|(i, item)| (self.item(i), item))
        } else {
            self.dense_zip(other)
        }
    }

    fn next(self) -> Option<T> { intrinsic!(next) }
    fn nth(self, index: usize) -> Option<T> { self.skip(index).next() }
    fn find(self, test: impl Fn(&T) -> bool) -> Option<T> { self.filter(test).next() }
    fn find_map<U>(self, apply: impl Fn(T) -> Option<U>) -> Option<U> { self.filter_map(apply).next() }
    fn count(self) -> usize { self.fold(0, |count: usize, _| count + 1) }
    fn last(self) -> Option<T> { self.best(|_, _| true) }
    fn min(self) -> Option<T> { self.min_by(|a, b| Ord::cmp(a, b)) }
    fn max(self) -> Option<T> { self.max_by(|a, b| Ord::cmp(a, b)) }

    // Of equal items, the first is the least and the last is the greatest.
    fn min_by(self, compare: impl Fn(&T, &T) -> Ordering) -> Option<T> { self.best(|best, item| compare(&best, &item).is_gt()) }
    fn max_by(self, compare: impl Fn(&T, &T) -> Ordering) -> Option<T> { self.best(|best, item| compare(&best, &item).is_le()) }

    fn min_by_key<K>(self, key: impl Fn(&T) -> K) -> Option<T> {
        self.map(|item| (key(&item), item)).min_by(|a, b| Ord::cmp(&a.0, &b.0)).map(|least| least.1)
    }

    fn max_by_key<K>(self, key: impl Fn(&T) -> K) -> Option<T> {
        self.map(|item| (key(&item), item)).max_by(|a, b| Ord::cmp(&a.0, &b.0)).map(|most| most.1)
    }

    fn reduce(self, combine: impl Fn(T, T) -> T) -> Option<T> {
        self.fold(None, |all: Option<T>, item| Some(if let Some(all) = all { combine(all, item) } else { item }))
    }

    // The first item, unless a later one replaces it. No variable can hold a reference.
    fn has_references(self) -> bool { intrinsic!(has_references) }
    fn best_reference(self, replaces: impl Fn(T, T) -> bool) -> Option<T> { intrinsic!(best_reference) }

    fn best(self, replaces: impl Fn(T, T) -> bool) -> Option<T> {
        if self.has_references() {
            self.best_reference(replaces)
        } else {
            self.reduce(|best, item| if replaces(best, item) { item } else { best })
        }
    }

    fn sum<S>(self) -> S { self.fold(S::default(), |sum: S, item| sum + item) }
    fn product<S>(self) -> S { self.fold(S::ONE, |product: S, item| product * item) }
    fn any(self, test: impl Fn(T) -> bool) -> bool { self.position(test).is_some() }
    fn all(self, test: impl Fn(T) -> bool) -> bool { !self.any(|item| !test(item)) }

    fn for_each(self, apply: impl Fn(T)) {
        #[unroll(if_short)]
        for item in self {
            apply(item);
        }
    }

    fn fold<U>(self, mut state: U, combine: impl Fn(U, T) -> U) -> U {
        self.for_each(|item| state = combine(state, item));
        state
    }

    fn position(self, test: impl Fn(T) -> bool) -> Option<usize> {
        #[unroll(if_short)]
        for (index, item) in self.enumerate() {
            if test(item) {
                return Some(index);
            }
        }
        None
    }
}

impl<T> Iter<&T> {
    fn copied(self) -> Iter<T> { self.map(|item| *item) }
    fn cloned(self) -> Iter<T> { self.map(T::clone) }
}
