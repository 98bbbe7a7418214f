// Vectors. A scalar method that is not listed here applies to each lane.

impl<T, const N: usize> Vector<T, N> {
    fn from_array(lanes: [T; N]) -> Self { intrinsic!(assemble) }
    fn to_array(self) -> [T; N] { from_fn(|lane| self[lane]) }
    fn splat(value: T) -> Self { Self::from_array([value; N]) }
    fn map<U>(self, apply: impl Fn(T) -> U) -> Vector<U, N> { Vector::<U, N>::from_array(self.to_array().map(apply)) }

    const ZERO: Self = Self::splat(0);
    const ONE: Self = Self::splat(1);
    const NEG_ONE: Self = -Self::ONE;
    const MIN: Self = Self::splat(T::MIN);
    const MAX: Self = Self::splat(T::MAX);
    const INFINITY: Self = Self::splat(T::INFINITY);
    const NEG_INFINITY: Self = -Self::INFINITY;
    const AXES: [Self; N] = from_fn(|axis| Self::ZERO.with_lane(axis, 1));
    const X: Self = Self::ZERO.with_lane(0, 1);
    const Y: Self = Self::ZERO.with_lane(1, 1);
    const Z: Self = Self::ZERO.with_lane(2, 1);
    const W: Self = Self::ZERO.with_lane(3, 1);
    const NEG_X: Self = Self::ZERO.with_lane(0, -T::ONE);
    const NEG_Y: Self = Self::ZERO.with_lane(1, -T::ONE);
    const NEG_Z: Self = Self::ZERO.with_lane(2, -T::ONE);
    const NEG_W: Self = Self::ZERO.with_lane(3, -T::ONE);

    fn from_lanes(lane: impl Fn(usize) -> T) -> Self { Self::from_array(from_fn(lane)) }
    fn with_lane(self, index: usize, value: T) -> Self { Self::from_lanes(|lane| if lane == index { value } else { self[lane] }) }
    fn with_x(self, value: T) -> Self { self.with_lane(0, value) }
    fn with_y(self, value: T) -> Self { self.with_lane(1, value) }
    fn with_z(self, value: T) -> Self { self.with_lane(2, value) }
    fn with_w(self, value: T) -> Self { self.with_lane(3, value) }

    // A name such as `zyx` stands for one of these, with its lanes as the const arguments.
    fn swizzle2<const A: usize, const B: usize>(self) -> Vector<T, 2> { Vector::<T, 2>::new(self[A], self[B]) }
    fn swizzle3<const A: usize, const B: usize, const C: usize>(self) -> Vector<T, 3> { self.swizzle2::<A, B>().extend(self[C]) }

    fn swizzle4<const A: usize, const B: usize, const C: usize, const D: usize>(self) -> Vector<T, 4> {
        self.swizzle3::<A, B, C>().extend(self[D])
    }

    fn cast_lanes<U>(self) -> Vector<U, N> { self.map(|lane| lane as U) }
    fn as_vec2(self) -> Vector<f32, N> { self.cast_lanes() }
    fn as_vec3(self) -> Vector<f32, N> { self.cast_lanes() }
    fn as_vec4(self) -> Vector<f32, N> { self.cast_lanes() }
    fn as_dvec2(self) -> Vector<f64, N> { self.cast_lanes() }
    fn as_dvec3(self) -> Vector<f64, N> { self.cast_lanes() }
    fn as_dvec4(self) -> Vector<f64, N> { self.cast_lanes() }
    fn as_ivec2(self) -> Vector<i32, N> { self.cast_lanes() }
    fn as_ivec3(self) -> Vector<i32, N> { self.cast_lanes() }
    fn as_ivec4(self) -> Vector<i32, N> { self.cast_lanes() }
    fn as_uvec2(self) -> Vector<u32, N> { self.cast_lanes() }
    fn as_uvec3(self) -> Vector<u32, N> { self.cast_lanes() }
    fn as_uvec4(self) -> Vector<u32, N> { self.cast_lanes() }
    fn as_usizevec2(self) -> Vector<usize, N> { self.cast_lanes() }
    fn as_usizevec3(self) -> Vector<usize, N> { self.cast_lanes() }
    fn as_usizevec4(self) -> Vector<usize, N> { self.cast_lanes() }

    fn cmpeq(self, other: Self) -> Vector<bool, N> { Vector::<bool, N>::from_lanes(|i| self[i] == other[i]) }
    fn cmpne(self, other: Self) -> Vector<bool, N> { Vector::<bool, N>::from_lanes(|i| self[i] != other[i]) }
    fn cmplt(self, other: Self) -> Vector<bool, N> { Vector::<bool, N>::from_lanes(|i| self[i] < other[i]) }
    fn cmple(self, other: Self) -> Vector<bool, N> { Vector::<bool, N>::from_lanes(|i| self[i] <= other[i]) }
    fn cmpgt(self, other: Self) -> Vector<bool, N> { Vector::<bool, N>::from_lanes(|i| self[i] > other[i]) }
    fn cmpge(self, other: Self) -> Vector<bool, N> { Vector::<bool, N>::from_lanes(|i| self[i] >= other[i]) }

    fn select(mask: Vector<bool, N>, if_true: Self, if_false: Self) -> Self {
        Self::from_lanes(|i| if mask[i] { if_true[i] } else { if_false[i] })
    }

    fn best_lane(self, beats: impl Fn(T, T) -> bool) -> usize {
        (1..N).fold((0, self[0]), |best: (usize, T), i| if beats(self[i], best.1) { (i, self[i]) } else { best }).0
    }

    fn reduce(self, combine: impl Fn(T, T) -> T) -> T { (1..N).fold(self[0], |all, lane| combine(all, self[lane])) }
    fn element_sum(self) -> T { self.reduce(|a, b| a + b) }
    fn element_product(self) -> T { self.reduce(|a, b| a * b) }
    fn min_element(self) -> T { self.reduce(|a, b| a.min(b)) }
    fn max_element(self) -> T { self.reduce(|a, b| a.max(b)) }
    fn min_position(self) -> usize { self.best_lane(|a, b| a < b) }
    fn max_position(self) -> usize { self.best_lane(|a, b| a > b) }
    fn dot(self, other: Self) -> T { (self * other).element_sum() }
    fn length_squared(self) -> T { self.dot(self) }
    fn length(self) -> T { self.length_squared().sqrt() }
    fn length_recip(self) -> T { self.length().recip() }
    fn distance_squared(self, other: Self) -> T { (self - other).length_squared() }
    fn distance(self, other: Self) -> T { (self - other).length() }
    fn normalize(self) -> Self { self / self.length() }
    fn try_normalize(self) -> Option<Self> { self.length_squared().is_normal().then(|| self.normalize()) }
    fn normalize_or(self, fallback: Self) -> Self { if self.length_squared().is_normal() { self.normalize() } else { fallback } }
    fn normalize_or_zero(self) -> Self { self.normalize_or(Self::ZERO) }
    fn clamp_length_max(self, most: T) -> Self { if self.length_squared() > most * most { self.normalize() * most } else { self } }
    fn lerp(self, other: Self, amount: T) -> Self { self + (other - self) * amount }
    fn powf(self, exponent: T) -> Self { self.map(|lane| lane.powf(exponent)) }
    fn fract_gl(self) -> Self { self - self.floor() }
    fn saturate(self) -> Self { self.clamp(Self::ZERO, Self::ONE) }
    fn is_finite(self) -> bool { self.map(|lane| lane.is_finite()).all() }
    fn is_nan(self) -> bool { self.map(|lane| lane.is_nan()).any() }
    fn abs_diff_eq(self, other: Self, most: T) -> bool { (self - other).abs().cmple(Self::splat(most)).all() }
    fn project_onto(self, other: Self) -> Self { other * (self.dot(other) / other.length_squared()) }
    fn project_onto_normalized(self, unit: Self) -> Self { unit * self.dot(unit) }
    fn reject_from(self, other: Self) -> Self { self - self.project_onto(other) }
    fn reject_from_normalized(self, unit: Self) -> Self { self - self.project_onto_normalized(unit) }
    fn reflect(self, normal: Self) -> Self { self - normal * (self.dot(normal) * 2.0) }

    fn refract(self, normal: Self, eta: T) -> Self {
        let cosine = self.dot(normal);
        let square = T::ONE - eta * eta * (T::ONE - cosine * cosine);
        if square >= 0.0 { self * eta - normal * (eta * cosine + square.sqrt()) } else { Self::ZERO }
    }

    fn smoothstep(self, low: Self, high: Self) -> Self {
        let t = ((self - low) / (high - low)).saturate();
        t * t * (Self::splat(3.0) - t * 2.0)
    }
}

impl<const N: usize> Vector<bool, N> {
    const FALSE: Self = Self::splat(false);
    const TRUE: Self = Self::splat(true);

    fn any(self) -> bool { self.reduce(|a, b| a | b) }
    fn all(self) -> bool { self.reduce(|a, b| a & b) }
    fn bitmask(self) -> u32 { (0..N).fold(0, |bits: u32, lane| bits | (self[lane] as u32) << lane) }
}

impl<T> Vector<T, 2> {
    fn new(x: T, y: T) -> Self { Self::from_array([x, y]) }
    fn extend(self, z: T) -> Vector<T, 3> { Vector::<T, 3>::new(self.x, self.y, z) }
    fn from_angle(angle: T) -> Self { Self::new(angle.cos(), angle.sin()) }
    fn to_angle(self) -> T { self.y.atan2(self.x) }
    fn angle_to(self, other: Self) -> T { self.perp_dot(other).atan2(self.dot(other)) }
    fn perp(self) -> Self { Self::new(-self.y, self.x) }
    fn perp_dot(self, other: Self) -> T { self.perp().dot(other) }
    fn rotate(self, other: Self) -> Self { other * self.x + other.perp() * self.y }
}

impl<T> Vector<T, 3> {
    fn new(x: T, y: T, z: T) -> Self { Self::from_array([x, y, z]) }
    fn extend(self, w: T) -> Vector<T, 4> { Vector::<T, 4>::new(self.x, self.y, self.z, w) }
    fn truncate(self) -> Vector<T, 2> { Vector::<T, 2>::new(self.x, self.y) }
    fn angle_between(self, other: Self) -> T { self.cross(other).length().atan2(self.dot(other)) }

    fn any_orthonormal_pair(self) -> (Self, Self) {
        let sign = T::ONE.copysign(self.z);
        let bent = (self.xy() / (sign + self.z)).extend(1.0);
        (Self::X - bent * (sign * self.x), Self::Y * sign - bent * self.y)
    }

    fn cross(self, other: Self) -> Self {
        let turn = |v: Self| Self::new(v.y, v.z, v.x);
        turn(self * turn(other) - turn(self) * other)
    }
}

impl<T> Vector<T, 4> {
    fn new(x: T, y: T, z: T, w: T) -> Self { Self::from_array([x, y, z, w]) }
    fn truncate(self) -> Vector<T, 3> { Vector::<T, 3>::new(self.x, self.y, self.z) }
}
