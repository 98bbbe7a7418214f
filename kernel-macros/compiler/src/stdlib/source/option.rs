// `Option`, `Result`, `Ordering`, and the errors of conversions.

enum Option<T> { None, Some(T) }
enum Result<T, E> { Ok(T), Err(E) }
enum Ordering { Less = -1, Equal, Greater }
struct TryFromIntError {}
struct Infallible {}
struct PhantomData<T> {}

impl<T> Option<T> {
    fn is_some(&self) -> bool { matches!(self, Some(_)) }
    fn is_none(&self) -> bool { matches!(self, None) }
    fn is_some_and(self, test: impl Fn(T) -> bool) -> bool { self.map_or(false, test) }
    fn is_none_or(self, test: impl Fn(T) -> bool) -> bool { self.map_or(true, test) }
    fn unwrap_or(self, default: T) -> T { if let Some(value) = self { value } else { default } }
    fn unwrap_or_else(self, make: impl Fn() -> T) -> T { if let Some(value) = self { value } else { make() } }
    fn unwrap_or_default(self) -> T { self.unwrap_or_else(T::default) }
    fn map<U>(self, apply: impl Fn(T) -> U) -> Option<U> { self.and_then(|value| Some(apply(value))) }
    fn map_or<U>(self, default: U, apply: impl Fn(T) -> U) -> U { self.map_or_else(|| default, apply) }
    fn and_then<U>(self, apply: impl Fn(T) -> Option<U>) -> Option<U> { self.map_or(None, apply) }
    fn filter(self, test: impl Fn(&T) -> bool) -> Self { self.and_then(|value| test(&value).then_some(value)) }
    fn or(self, other: Self) -> Self { if self.is_some() { self } else { other } }
    fn or_else(self, make: impl Fn() -> Self) -> Self { if self.is_some() { self } else { make() } }
    fn as_ref(&self) -> Option<&T> { if let Some(value) = self { Some(value) } else { None } }
    fn as_mut(&mut self) -> Option<&mut T> { self.as_ref() }
    fn ok_or<E>(self, error: E) -> Result<T, E> { if let Some(value) = self { Ok(value) } else { Err(error) } }
    fn take(&mut self) -> Self { mem::replace(self, None) }

    fn map_or_else<U>(self, make: impl Fn() -> U, apply: impl Fn(T) -> U) -> U {
        if let Some(value) = self { apply(value) } else { make() }
    }
}

impl<T> Option<&T> {
    fn copied(self) -> Option<T> { self.map(|value| *value) }
    fn cloned(self) -> Option<T> { self.map(T::clone) }
    fn as_deref(&self) -> Option<&T> { *self }
    fn as_deref_mut(&mut self) -> Option<&mut T> { *self }
}

impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
    fn is_err(&self) -> bool { matches!(self, Err(_)) }
    fn map<U>(self, apply: impl Fn(T) -> U) -> Result<U, E> { self.and_then(|value| Ok(apply(value))) }
    fn and_then<U>(self, apply: impl Fn(T) -> Result<U, E>) -> Result<U, E> { match self { Ok(value) => apply(value), Err(error) => Err(error) } }
    fn map_err<F>(self, apply: impl Fn(E) -> F) -> Result<T, F> { match self { Ok(value) => Ok(value), Err(error) => Err(apply(error)) } }
    fn map_or<U>(self, default: U, apply: impl Fn(T) -> U) -> U { self.ok().map_or(default, apply) }
    fn is_ok_and(self, test: impl Fn(T) -> bool) -> bool { self.map_or(false, test) }
    fn unwrap_or_default(self) -> T { self.unwrap_or_else(|_| T::default()) }
    fn ok(self) -> Option<T> { if let Ok(value) = self { Some(value) } else { None } }
    fn unwrap_or(self, default: T) -> T { if let Ok(value) = self { value } else { default } }
    fn unwrap_or_else(self, mend: impl Fn(E) -> T) -> T { match self { Ok(value) => value, Err(error) => mend(error) } }
}

impl Ordering {
    fn between<T>(a: T, b: T) -> Self { if a < b { Self::Less } else if a > b { Self::Greater } else { Self::Equal } }
    fn is_eq(self) -> bool { self as i32 == 0 }
    fn is_ne(self) -> bool { self as i32 != 0 }
    fn is_lt(self) -> bool { (self as i32) < 0 }
    fn is_le(self) -> bool { self as i32 <= 0 }
    fn is_gt(self) -> bool { self as i32 > 0 }
    fn is_ge(self) -> bool { self as i32 >= 0 }
    fn reverse(self) -> Self { Self::between(0, self as i32) }
    fn then(self, other: Self) -> Self { if self.is_eq() { other } else { self } }
    fn then_with(self, other: impl Fn() -> Self) -> Self { if self.is_eq() { other() } else { self } }
}

impl TryFromIntError {
    const OUT_OF_RANGE: Self = Self {};
}
