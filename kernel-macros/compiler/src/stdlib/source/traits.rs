// The standard traits. Each is followed by its `impl`s, of which the first that fits is taken.
// A `derived_` body serves the built-in types, and those with the trait in their `#[derive]`.

trait Clone {
    fn clone(&self) -> Self { intrinsic!(derived_clone) }
    fn clone_from(&mut self, source: &Self) { *self = Self::clone(source); }
}

trait Default {
    fn default() -> Self { intrinsic!(derived_default) }
}

trait PartialEq<Rhs = Self> {
    fn eq(&self, other: &Rhs) -> bool { intrinsic!(derived_eq) }
    fn ne(&self, other: &Rhs) -> bool { !<Self as PartialEq<Rhs>>::eq(self, other) }
}

trait PartialOrd<Rhs = Self>: PartialEq<Rhs> {
    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering> { intrinsic!(derived_partial_cmp) }
    fn lt(&self, other: &Rhs) -> bool { Self::partial_cmp(self, other).is_some_and(Ordering::is_lt) }
    fn le(&self, other: &Rhs) -> bool { Self::partial_cmp(self, other).is_some_and(Ordering::is_le) }
    fn gt(&self, other: &Rhs) -> bool { Self::partial_cmp(self, other).is_some_and(Ordering::is_gt) }
    fn ge(&self, other: &Rhs) -> bool { Self::partial_cmp(self, other).is_some_and(Ordering::is_ge) }
}

impl<T: Number> PartialOrd for T {
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {
        if T::is_float() && (self.is_nan() || other.is_nan()) { None } else { Some(Ordering::between(*self, *other)) }
    }
    fn lt(&self, other: &T) -> bool { *self < *other }
    fn le(&self, other: &T) -> bool { *self <= *other }
    fn gt(&self, other: &T) -> bool { *self > *other }
    fn ge(&self, other: &T) -> bool { *self >= *other }
}

impl PartialOrd for bool {
    fn partial_cmp(&self, other: &bool) -> Option<Ordering> { Some(Ordering::between(*self, *other)) }
}

trait Ord: PartialOrd {
    fn cmp(&self, other: &Self) -> Ordering { intrinsic!(derived_cmp) }
    fn min(self, other: Self) -> Self { if other < self { other } else { self } }
    fn max(self, other: Self) -> Self { if other < self { self } else { other } }
    fn clamp(self, low: Self, high: Self) -> Self { if self < low { low } else if self > high { high } else { self } }
}

impl<T: Number + Eq> Ord for T {
    fn cmp(&self, other: &T) -> Ordering { Ordering::between(*self, *other) }
    fn min(self, other: T) -> T { self.bare_min(other) }
    fn max(self, other: T) -> T { self.bare_max(other) }
    fn clamp(self, low: T, high: T) -> T { self.bare_max(low).bare_min(high) }
}

impl Ord for bool {
    fn cmp(&self, other: &bool) -> Ordering { Ordering::between(*self, *other) }
}

trait From<T> {
    fn from(value: T) -> Self;
}

impl<T> From<T> for T { fn from(value: T) -> T { value } }
impl<T: Number, U: Number> From<T> for U { fn from(value: T) -> U { value as U } }
impl<U: Number> From<bool> for U { fn from(value: bool) -> U { value as U } }
impl<T> From<T> for Option<T> { fn from(value: T) -> Self { Some(value) } }
impl<T, const N: usize> From<[T; N]> for Vector<T, N> { fn from(lanes: [T; N]) -> Self { Self::from_array(lanes) } }
impl<T, const N: usize> From<Vector<T, N>> for [T; N] { fn from(vector: Vector<T, N>) -> Self { vector.to_array() } }

trait Into<U> {
    fn into(self) -> U;
}

impl<T, U: From<T>> Into<U> for T { fn into(self) -> U { U::from(self) } }

trait TryFrom<T> {
    type Error;
    fn try_from(value: T) -> Result<Self, Self::Error>;
}

impl<T: Number + Eq, U: Number + Eq> TryFrom<T> for U {
    type Error = TryFromIntError;

    fn try_from(value: T) -> Result<U, TryFromIntError> {
        let cast = value as U;
        if cast as T == value && (cast < 0) == (value < 0) { Ok(cast) } else { Err(TryFromIntError::OUT_OF_RANGE) }
    }
}

impl<T, U: From<T>> TryFrom<T> for U {
    type Error = Infallible;

    fn try_from(value: T) -> Result<U, Infallible> { Ok(U::from(value)) }
}

trait TryInto<U> {
    type Error;
    fn try_into(self) -> Result<U, Self::Error>;
}

impl<T, U: TryFrom<T>> TryInto<U> for T {
    type Error = U::Error;

    fn try_into(self) -> Result<U, U::Error> { U::try_from(self) }
}

trait Index<I> {
    type Output;
    fn index(&self, index: I) -> &Self::Output;
}

impl<T> Index<usize> for [T] { type Output = T; fn index(&self, i: usize) -> &T { &self[i] } }
impl<T, const N: usize> Index<usize> for [T; N] { type Output = T; fn index(&self, i: usize) -> &T { &self[i] } }
impl<T, const N: usize> Index<usize> for Vector<T, N> { type Output = T; fn index(&self, i: usize) -> &T { &self[i] } }

trait IndexMut<I>: Index<I> {
    fn index_mut(&mut self, index: I) -> &mut Self::Output;
}

impl<T> IndexMut<usize> for [T] { fn index_mut(&mut self, i: usize) -> &mut T { &mut self[i] } }
impl<T, const N: usize> IndexMut<usize> for [T; N] { fn index_mut(&mut self, i: usize) -> &mut T { &mut self[i] } }
impl<T, const N: usize> IndexMut<usize> for Vector<T, N> { fn index_mut(&mut self, i: usize) -> &mut T { &mut self[i] } }
