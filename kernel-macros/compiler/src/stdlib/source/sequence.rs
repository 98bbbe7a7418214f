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
    fn step_by(self, step: usize) -> Self { intrinsic!(step_by) }
    fn skip(self, count: usize) -> Self { intrinsic!(skip) }
    fn take(self, count: usize) -> Self { intrinsic!(take) }
    fn enumerate(self) -> Iter<(usize, T)> { intrinsic!(enumerate) }
    fn zip<U>(self, other: Iter<U>) -> Iter<(T, U)> { intrinsic!(zip) }
    fn map<U>(self, apply: impl Fn(T) -> U) -> Iter<U> { intrinsic!(map) }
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
