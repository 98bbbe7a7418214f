// Vectors. A scalar method that is not listed here applies to each lane.

impl<T, const N: usize> Vector<T, N> {
    fn from_array(lanes: [T; N]) -> Self { intrinsic!(assemble) }
    fn to_array(self) -> [T; N] { from_fn(|lane| self[lane]) }
    fn splat(value: T) -> Self { Self::from_array([value; N]) }
    fn map<U>(self, apply: impl Fn(T) -> U) -> Vector<U, N> { Vector::<U, N>::from_array(self.to_array().map(apply)) }

    const ZERO: Self = Self::splat(0);
    const ONE: Self = Self::splat(1);

    fn reduce(self, combine: impl Fn(T, T) -> T) -> T { (1..N).fold(self[0], |all, lane| combine(all, self[lane])) }
    fn element_sum(self) -> T { self.reduce(|a, b| a + b) }
    fn element_product(self) -> T { self.reduce(|a, b| a * b) }
    fn min_element(self) -> T { self.reduce(|a, b| a.min(b)) }
    fn max_element(self) -> T { self.reduce(|a, b| a.max(b)) }
    fn dot(self, other: Self) -> T { (self * other).element_sum() }
    fn length_squared(self) -> T { self.dot(self) }
    fn length(self) -> T { self.length_squared().sqrt() }
    fn distance(self, other: Self) -> T { (self - other).length() }
    fn normalize(self) -> Self { self / self.length() }
    fn normalize_or_zero(self) -> Self { if self.length_squared().is_normal() { self.normalize() } else { Self::ZERO } }
    fn lerp(self, other: Self, amount: T) -> Self { self + (other - self) * amount }
    fn powf(self, exponent: T) -> Self { self.map(|lane| lane.powf(exponent)) }
}

impl<T> Vector<T, 2> {
    fn new(x: T, y: T) -> Self { Self::from_array([x, y]) }
    fn extend(self, z: T) -> Vector<T, 3> { Vector::<T, 3>::new(self.x, self.y, z) }
}

impl<T> Vector<T, 3> {
    fn new(x: T, y: T, z: T) -> Self { Self::from_array([x, y, z]) }
    fn extend(self, w: T) -> Vector<T, 4> { Vector::<T, 4>::new(self.x, self.y, self.z, w) }
    fn truncate(self) -> Vector<T, 2> { Vector::<T, 2>::new(self.x, self.y) }
    fn xy(self) -> Vector<T, 2> { self.truncate() }

    fn cross(self, other: Self) -> Self {
        let turn = |v: Self| Self::new(v.y, v.z, v.x);
        turn(self * turn(other) - turn(self) * other)
    }
}

impl<T> Vector<T, 4> {
    fn new(x: T, y: T, z: T, w: T) -> Self { Self::from_array([x, y, z, w]) }
    fn truncate(self) -> Vector<T, 3> { Vector::<T, 3>::new(self.x, self.y, self.z) }
    fn xyz(self) -> Vector<T, 3> { self.truncate() }
    fn xy(self) -> Vector<T, 2> { self.xyz().xy() }
}
