// The partial derivatives of the methods whose code is a polynomial or works on bits. Each takes its
// method's arguments and then its result, and gives a slope for each float among the arguments.
// Edges are as in PyTorch.

mod slopes {
    fn exp<T>(x: T, y: T) -> T { y }
    fn exp2<T>(x: T, y: T) -> T { y * T::LN_2 }
    fn exp_m1<T>(x: T, y: T) -> T { x.exp() }
    fn ln<T>(x: T, y: T) -> T { x.recip() }
    fn log2<T>(x: T, y: T) -> T { T::LOG2_E / x }
    fn log10<T>(x: T, y: T) -> T { T::from_f32(0.4342944819) / x }
    fn ln_1p<T>(x: T, y: T) -> T { (x + T::ONE).recip() }
    fn cbrt<T>(x: T, y: T) -> T { (y * y * 3.0).recip() }
    fn sinh<T>(x: T, y: T) -> T { x.cosh() }
    fn cosh<T>(x: T, y: T) -> T { x.sinh() }
    fn tanh<T>(x: T, y: T) -> T { T::ONE - y * y }
    fn asinh<T>(x: T, y: T) -> T { x.hypot(1.0).recip() }
    fn acosh<T>(x: T, y: T) -> T { ((x - T::ONE).sqrt() * (x + T::ONE).sqrt()).recip() }
    fn atanh<T>(x: T, y: T) -> T { ((T::ONE - x) * (T::ONE + x)).recip() }
    fn erf<T>(x: T, y: T) -> T { (-x * x).exp() * 1.1283791671 }
    fn erfc<T>(x: T, y: T) -> T { (-x * x).exp() * -1.1283791671 }
    fn sin<T>(x: T, y: T) -> T { x.cos() }
    fn cos<T>(x: T, y: T) -> T { -x.sin() }
    fn tan<T>(x: T, y: T) -> T { T::ONE + y * y }
    fn asin<T>(x: T, y: T) -> T { x.cosine_from_sine().recip() }
    fn acos<T>(x: T, y: T) -> T { -x.cosine_from_sine().recip() }
    fn atan<T>(x: T, y: T) -> T { (T::ONE + x * x).recip() }
    fn next_up<T>(x: T, y: T) -> T { 1.0 }
    fn next_down<T>(x: T, y: T) -> T { 1.0 }
    fn midpoint<T>(a: T, b: T, y: T) -> (T, T) { (0.5, 0.5) }
    fn remainder<T>(a: T, b: T, y: T) -> (T, T) { (1.0, ((y - a) / b).round_ties_even()) }
    fn hypot<T>(a: T, b: T, y: T) -> (T, T) { if y == 0.0 { (0.0, 0.0) } else { (a / y, b / y) } }
    fn length<T, const N: usize>(x: Vector<T, N>, y: T) -> Vector<T, N> { if y == 0.0 { Vector::<T, N>::ZERO } else { x / y } }

    fn atan2<T>(rise: T, run: T, y: T) -> (T, T) {
        let length = rise.hypot(run);
        if length == 0.0 { (0.0, 0.0) } else { (run / length / length, -rise / length / length) }
    }

    fn powi<T>(x: T, n: i32, y: T) -> T {
        if n == 0 { 0.0 } else if n == i32::MIN { n as T * y / x } else { n as T * x.powi(n - 1) }
    }

    // A test of the exponent alone would hide it from a second differentiation.
    fn powf<T>(x: T, n: T, y: T) -> (T, T) {
        let power = x.powf(n - T::ONE);
        let by_base: T = if n == 0.0 && !power.is_finite() { 0.0 } else { n * power };
        (by_base, if x == 0.0 && n >= 0.0 { 0.0 } else { y * x.ln() })
    }
}

// Where one of these is zero, the result does not depend on the argument at all.
mod gates {
    fn round<T>(x: T, y: T) -> T { 0.0 }
    fn signum<T>(x: T, y: T) -> T { 0.0 }
    fn div_euclid<T>(a: T, b: T, y: T) -> (T, T) { (0.0, 0.0) }
    fn copysign<T>(x: T, sign: T, y: T) -> (T, T) { (if x == 0.0 { 0.0 } else if x == y { 1.0 } else { -1.0 }, 0.0) }
    fn min<T>(a: T, b: T, y: T) -> (T, T) { shares(a, b, y) }
    fn max<T>(a: T, b: T, y: T) -> (T, T) { shares(a, b, y) }
    fn shares<T>(a: T, b: T, y: T) -> (T, T) { if a == b { (0.5, 0.5) } else if a == y { (1.0, 0.0) } else { (0.0, 1.0) } }
    fn min_element<T, const N: usize>(x: Vector<T, N>, y: T) -> Vector<T, N> { lane_shares(x, y) }
    fn max_element<T, const N: usize>(x: Vector<T, N>, y: T) -> Vector<T, N> { lane_shares(x, y) }

    fn lane_shares<T, const N: usize>(x: Vector<T, N>, y: T) -> Vector<T, N> {
        let ties = x.map(|lane| (lane == y) as u32 as T);
        ties / ties.element_sum().max(1.0)
    }

    fn clamp<T>(x: T, low: T, high: T, y: T) -> (T, T, T) {
        ((x >= low && x <= high) as u32 as T, (x < low) as u32 as T, (x > high) as u32 as T)
    }
}
