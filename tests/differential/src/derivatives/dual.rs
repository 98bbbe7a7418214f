//! Dual numbers in `f64`, with the methods of `f32` that random programs use.

use std::array::from_fn;
use std::cell::Cell;
use std::cmp::Ordering;
use std::f64::consts::{LN_2, LN_10};
use std::ops::*;

/// How many numbers a program is differentiated by.
pub const INPUTS: usize = 13;

thread_local! {
    /// If set, each result is moved at random by up to this share, and then rounded to an `f32`.
    pub static NOISE: Cell<Option<f64>> = const { Cell::new(None) };
    /// Whether a run has used the sign of a zero, which is unspecified.
    pub static IS_UNSURE: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub struct Dual {
    pub value: f64,
    pub slopes: [f64; INPUTS],
    /// The slopes if no paths cancelled, which bounds the rounding of their sum.
    pub sizes: [f64; INPUTS],
}

fn rounded(exact: f64) -> f64 {
    let moved = |noise| exact * (1.0 + noise * (2.0 * fastrand::f64() - 1.0));
    NOISE.get().map_or(exact, |noise| (moved(noise) as f32).into())
}

impl Dual {
    /// An input, or with no `position` a constant.
    pub fn new(value: f64, position: Option<usize>) -> Self {
        let slopes = from_fn(|at| f64::from(Some(at) == position));
        Self { value, slopes, sizes: slopes }
    }

    fn chain<const N: usize>(value: f64, parts: [(Self, f64); N]) -> Self {
        let mut result = Self::new(value, None);
        for (part, slope) in parts.map(|(part, slope)| (part, rounded(slope))) {
            for at in (0..INPUTS).filter(|&at| part.sizes[at] != 0.0) {
                result.slopes[at] += slope * part.slopes[at];
                // A slope of zero cuts no path, so an infinite one after it gives NaN, as in PyTorch.
                result.sizes[at] += slope.abs() * part.sizes[at] + f64::MIN_POSITIVE;
            }
        }
        result
    }

    pub fn powi(self, n: i32) -> Self {
        Self::chain(rounded(self.value.powi(n)), [(self, f64::from(n) * self.value.powi(n - 1))])
    }

    pub fn abs(self) -> Self {
        let sign = if self.value == 0.0 { 0.0 } else { self.value.signum() };
        Self::chain(self.value.abs(), [(self, sign)])
    }

    pub fn max(self, other: Self) -> Self {
        match self.partial_cmp(&other) {
            Some(Ordering::Equal) => Self::chain(self.value, [(self, 0.5), (other, 0.5)]),
            Some(Ordering::Greater) => self,
            Some(Ordering::Less) => other,
            None => self + other,
        }
    }

    pub fn min(self, other: Self) -> Self {
        -(-self).max(-other)
    }

    pub fn clamp(self, low: Self, high: Self) -> Self {
        if self < low {
            low
        } else if self > high {
            high
        } else {
            self
        }
    }

    pub fn signum(self) -> Self {
        IS_UNSURE.set(IS_UNSURE.get() || self.value == 0.0);
        Self::new(self.value.signum(), None)
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.abs() * sign.signum()
    }

    pub fn floor(self) -> Self {
        Self::new(self.value.floor(), None)
    }

    pub fn round(self) -> Self {
        Self::new(self.value.round(), None)
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    pub fn rem_euclid(self, divisor: Self) -> Self {
        let rest = self % divisor;
        if rest.value < 0.0 { rest + divisor.abs() } else { rest }
    }
}

macro_rules! unary {
    ($x:ident, $y:ident: $($name:ident $slope:expr;)*) => {
        impl Dual {$(
            pub fn $name(self) -> Self {
                #[allow(unused_variables)]
                let ($x, $y) = (self.value, rounded(self.value.$name()));
                Self::chain($y, [(self, $slope)])
            }
        )*}
    };
}

unary! {
    x, y:
    sin x.cos(); cos -x.sin(); tan 1.0 + y * y; sinh x.cosh(); cosh x.sinh(); tanh 1.0 - y * y;
    asin (1.0 - x * x).powf(-0.5); acos -(1.0 - x * x).powf(-0.5); atan 1.0 / (1.0 + x * x);
    asinh (x * x + 1.0).powf(-0.5); acosh (x * x - 1.0).powf(-0.5); atanh 1.0 / (1.0 - x * x);
    exp y; exp2 y * LN_2; exp_m1 x.exp(); ln 1.0 / x; log2 1.0 / (x * LN_2); log10 1.0 / (x * LN_10);
    ln_1p 1.0 / (1.0 + x); sqrt 0.5 / y; cbrt y / (3.0 * x); recip -y * y; fract 1.0;
}

macro_rules! binary {
    ($a:ident, $b:ident: $([$($trait:ident)?] $visibility:vis fn $name:ident $first:expr, $second:expr;)*) => {$(
        binary!(@in [$($trait)?] $visibility fn $name(self, other: Self) -> Self {
            let ($a, $b) = (self.value, other.value);
            Self::chain(rounded($a.$name($b)), [(self, $first), (other, $second)])
        });
    )*};
    (@in [] $method:item) => { impl Dual { $method } };
    (@in [$trait:ident] $method:item) => { impl $trait for Dual { type Output = Self; $method } };
}

binary! {
    a, b:
    [Add] fn add 1.0, 1.0;
    [Sub] fn sub 1.0, -1.0;
    [Mul] fn mul b, a;
    [Div] fn div 1.0 / b, -a / (b * b);
    [Rem] fn rem 1.0, -((a - a % b) / b).round();
    [] pub fn midpoint 0.5, 0.5;
    [] pub fn hypot a / a.hypot(b), b / a.hypot(b);
    [] pub fn powf b * a.powf(b - 1.0), a.powf(b) * a.ln();
}

impl Dual {
    pub fn atan2(self, run: Self) -> Self {
        let (a, b) = (self.value, run.value);
        IS_UNSURE.set(IS_UNSURE.get() || a == 0.0 && b <= 0.0);
        let angle = rounded(a.atan2(b));
        Self::chain(angle, [(self, b / (a * a + b * b)), (run, -a / (a * a + b * b))])
    }
}

macro_rules! assigning {
    ($($trait:ident $name:ident $plain:ident,)*) => {$(
        impl $trait for Dual {
            fn $name(&mut self, other: Self) {
                *self = self.$plain(other);
            }
        }
    )*};
}

assigning!(AddAssign add_assign add, SubAssign sub_assign sub, MulAssign mul_assign mul, DivAssign div_assign div,);

impl Neg for Dual {
    type Output = Self;

    fn neg(self) -> Self {
        Self { value: -self.value, slopes: self.slopes.map(f64::neg), ..self }
    }
}

impl PartialEq for Dual {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialOrd for Dual {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

#[derive(Clone, Copy)]
pub struct Vector {
    pub x: Dual,
    pub y: Dual,
    pub z: Dual,
}

impl Vector {
    fn from_fn(lane: impl Fn(usize) -> Dual) -> Self {
        Self { x: lane(0), y: lane(1), z: lane(2) }
    }

    pub fn dot(self, other: Self) -> Dual {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    pub fn length(self) -> Dual {
        self.dot(self).sqrt()
    }

    pub fn cross(self, other: Self) -> Self {
        Self::from_fn(|i| self[i + 1] * other[i + 2] - self[i + 2] * other[i + 1])
    }

    pub fn max(self, other: Self) -> Self {
        Self::from_fn(|i| self[i].max(other[i]))
    }
}

impl Index<usize> for Vector {
    type Output = Dual;

    fn index(&self, lane: usize) -> &Dual {
        [&self.x, &self.y, &self.z][lane % 3]
    }
}

impl IndexMut<usize> for Vector {
    fn index_mut(&mut self, lane: usize) -> &mut Dual {
        match lane {
            0 => &mut self.x,
            1 => &mut self.y,
            _ => &mut self.z,
        }
    }
}

macro_rules! lanewise {
    ($($trait:ident<$other:ty> $name:ident |$b:ident, $i:ident| $lane:expr;)*) => {$(
        impl $trait<$other> for Vector {
            type Output = Self;

            fn $name(self, $b: $other) -> Self {
                Self::from_fn(|$i| self[$i].$name($lane))
            }
        }
    )*};
}

lanewise! {
    Add<Vector> add |b, i| b[i];
    Mul<Vector> mul |b, i| b[i];
    Mul<Dual> mul |b, i| b;
    Div<Dual> div |b, i| b;
}
