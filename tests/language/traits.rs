//! A user's own traits.

use std::fmt;

use fixture_renamed::interval::{Interval, Measure};
use kernel_runtime::prelude::*;

use self::extensions::Halve;
use self::shapes::{Circle, Described, Shape, Square, Union};

#[device]
mod shapes {
    use std::fmt;

    pub trait Named {
        const ID: u32;
        const TWICE: u32 = 2 * Self::ID;

        fn name() -> &'static str {
            "a shape"
        }
    }

    pub trait Shape: Named + Copy {
        fn area(&self) -> f32;

        fn grow(&mut self, by: f32);

        fn grown(mut self, by: f32) -> Self {
            self.grow(by);
            self
        }

        fn weight(&self) -> f32 {
            self.area() * Self::TWICE as f32
        }
    }

    pub trait Described {
        fn code(&self) -> u32;
    }

    impl<S: Shape> Described for S {
        fn code(&self) -> u32 {
            S::ID * 1000 + self.area() as u32
        }
    }

    #[derive(Clone, Copy, Debug)]
    #[repr(C)]
    pub struct Circle(pub f32);

    #[derive(Clone, Copy, Debug)]
    #[repr(C)]
    pub struct Square(pub f32);

    #[derive(Clone, Copy)]
    pub struct Union<A: Shape, B>(pub A, pub B);

    impl Named for Circle {
        const ID: u32 = 1;
    }

    impl Shape for Circle {
        fn area(&self) -> f32 {
            3.0 * self.0 * self.0
        }

        fn grow(&mut self, by: f32) {
            self.0 += by;
        }
    }

    impl Named for Square {
        const ID: u32 = 2;
        const TWICE: u32 = 50;

        fn name() -> &'static str {
            "a square"
        }
    }

    impl Shape for Square {
        fn area(&self) -> f32 {
            self.side() * self.side()
        }

        fn grow(&mut self, by: f32) {
            self.0 += 2.0 * by;
        }

        fn weight(&self) -> f32 {
            0.5
        }
    }

    impl Square {
        fn side(self) -> f32 {
            self.0
        }

        pub fn describe(&self) -> String {
            format!("{} of side {}", Self::name(), self.side())
        }

        pub fn checked(side: Option<f32>) -> Self {
            Self(side.unwrap())
        }
    }

    impl Square {
        /// It hides the trait's.
        pub fn code(&self) -> u32 {
            7
        }

        #[host]
        pub fn random() -> Self {
            Self(fastrand::Rng::with_seed(1).f32())
        }
    }

    impl fmt::Display for Square {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(&self.describe())
        }
    }

    impl<A: Shape, B: Shape> Named for Union<A, B> {
        const ID: u32 = A::ID * 10 + <B as Named>::ID;
    }

    impl<A, B> Shape for Union<A, B>
    where
        A: Shape,
        B: Shape,
    {
        fn area(&self) -> f32 {
            self.0.area() + Shape::area(&self.1)
        }

        fn grow(&mut self, by: f32) {
            A::grow(&mut self.0, by);
            self.1.grow(by);
        }
    }
}

#[test]
fn host_methods_stand_beside_device_ones() {
    assert_eq!(Square::checked(Some(2.0)).to_string(), "a square of side 2");
    assert!(Square::random().area() < 1.0);
}

#[device]
fn total<S: Shape>(shapes: &[S]) -> f32 {
    shapes.iter().map(Shape::weight).sum::<f32>() + shapes.iter().map(S::area).sum::<f32>()
}

#[device]
fn larger(a: impl Shape, b: &impl Shape) -> f32 {
    a.grown(1.0).area().max(b.area())
}

#[device]
fn methods_and_constants(a: u32, b: u32) -> [f32; 6] {
    let (circle, square) = (Circle(a as f32), Square(b as f32));
    let mut both = Union(circle, Union(square, circle));
    both.grow(0.5);
    let lent = &&both;
    [
        total(&[circle, circle.grown(2.0)]),
        total(&[square]),
        lent.weight(),
        larger(square, &both),
        (both.code() + circle.code()) as f32,
        (square.code() + Described::code(&square) + <Square as Described>::code(&square)) as f32,
    ]
}

#[device]
mod extensions {
    use kernel_runtime::prelude::*;

    pub trait Halve {
        fn halve(self) -> Self;
    }

    impl Halve for f32 {
        fn halve(self) -> f32 {
            self * 0.5
        }
    }

    impl Halve for u32 {
        fn halve(self) -> u32 {
            self >> 1
        }
    }

    impl<T: Halve, const N: usize> Halve for [T; N] {
        fn halve(self) -> Self {
            self.map(T::halve)
        }
    }

    impl<A: Halve, B: Halve> Halve for (A, B) {
        fn halve(self) -> Self {
            (self.0.halve(), self.1.halve())
        }
    }

    impl Halve for Vec2<f32> {
        fn halve(self) -> Self {
            self / 2.0
        }
    }

    pub trait Middle<T> {
        fn middle(&self) -> T;

        fn clear_middle(&mut self);
    }

    impl<T: Number> Middle<T> for [T] {
        fn middle(&self) -> T {
            self[self.len() / 2]
        }

        fn clear_middle(&mut self) {
            self[self.len() / 2] = T::ZERO;
        }
    }

    pub trait Depth {
        fn depth(self) -> u32;
    }

    impl Depth for u32 {
        fn depth(self) -> u32 {
            self
        }
    }

    impl<T: Depth + Copy> Depth for &T {
        fn depth(self) -> u32 {
            100 + T::depth(*self)
        }
    }
}

/// It never names the trait.
#[device]
fn impls_for_built_in_types(a: u32, b: u32) -> [f32; 3] {
    let (whole, [first, _]) = (a, [b as f32, 1.0]).halve();
    [whole as f32, first, vec2(first, a as f32).halve().y]
}

#[device]
#[allow(clippy::needless_borrow)]
fn receivers_are_tried_in_rusts_order(a: u32, b: u32) -> [u32; 5] {
    use extensions::{Depth, Middle as _};

    let mut values = [a, b, a + b];
    let before = values.middle();
    values[1..].clear_middle();
    [before, values[2], a.depth(), (&a).depth(), (&&b).depth()]
}

#[device]
mod folds {
    use std::ops::Add;

    use kernel_runtime::prelude::*;

    /// Its members have the names of built-in ones.
    pub trait Monoid: Copy {
        const ZERO: Self;

        fn max(self, other: Self) -> Self;
    }

    pub trait Fold {
        type Item: Monoid;
        type Output;

        fn finish(item: Self::Item) -> Self::Output;
    }

    pub trait Counted: Fold<Output = u32> {
        fn count(item: Self::Item) -> u32 {
            Self::finish(item) + 1
        }
    }

    #[derive(Clone, Copy)]
    pub struct Product(pub u32);

    impl Monoid for Product {
        const ZERO: Self = Self(1);

        fn max(self, other: Self) -> Self {
            Self(self.0 * other.0)
        }
    }

    pub struct Whole;
    pub struct Pair;

    impl Fold for Whole {
        type Item = Product;
        type Output = u32;

        fn finish(item: Self::Item) -> Self::Output {
            item.0
        }
    }

    impl Counted for Whole {}

    impl Fold for Pair {
        type Item = <Whole as Fold>::Item;
        type Output = Vec2<f32>;

        fn finish(item: Product) -> Vec2<f32> {
            vec2(item.0 as f32, 0.5)
        }
    }

    pub struct State<F: Fold> {
        pub item: F::Item,
    }

    impl<F: Fold> State<F> {
        pub fn new() -> Self {
            Self { item: F::Item::ZERO }
        }
    }

    pub trait Scale<Factor = f32> {
        fn scale(&self, factor: Factor) -> f32;
    }

    impl Scale for Product {
        fn scale(&self, factor: f32) -> f32 {
            self.0 as f32 * factor
        }
    }

    impl Scale<u32> for Product {
        fn scale(&self, shift: u32) -> f32 {
            (self.0 << shift) as f32
        }
    }

    pub trait Field: Copy + Add<Output = Self> + std::ops::Mul<f32, Output = Self> {}

    impl Field for f32 {}

    impl Field for Vec2<f32> {}

    pub trait Unary {
        fn apply(&self, x: u32) -> u32;
    }

    impl<F: Fn(u32) -> u32> Unary for F {
        fn apply(&self, x: u32) -> u32 {
            self(x)
        }
    }
}

#[device]
fn fold<F: folds::Fold>(items: &[F::Item]) -> F::Output {
    let mut state = folds::State::<F>::new();
    for &item in items {
        state.item = folds::Monoid::max(state.item, item);
    }
    F::finish(state.item)
}

#[device]
fn square<M: folds::Monoid>(value: M) -> M {
    M::ZERO.max(value).max(value)
}

#[device]
fn count<C>(item: C::Item) -> u32
where
    C: folds::Counted,
{
    C::count(item).pow(2) + C::finish(item).count_ones()
}

#[device]
fn mean<T: folds::Field>(a: T, b: T) -> T {
    (a + b) * 0.5
}

#[device]
fn twice(step: impl folds::Unary, x: u32) -> u32 {
    step.apply(step.apply(x))
}

#[device]
fn associated_types_and_generic_traits(a: u32, b: u32) -> [f32; 8] {
    use folds::Scale;

    let items = [folds::Product(a), square(folds::Product(b))];
    [
        fold::<folds::Whole>(&items) as f32,
        fold::<folds::Pair>(&items).element_sum(),
        count::<folds::Whole>(items[0]) as f32,
        items[0].scale(1.5),
        items[1].scale(a % 4),
        mean(a as f32, 2.0),
        mean(vec2(1.0, b as f32), Vec2::ONE).y,
        twice(|x| x * a + 1, b) as f32,
    ]
}

/// Implements another crate's trait, and another module's, and has a trait for another crate's type.
#[device]
mod abroad {
    use fixture_renamed::interval::{Interval, Measure};

    use super::extensions::Halve;

    #[derive(Clone, Copy)]
    pub struct Pole(pub u32);

    impl Measure for Pole {
        fn size(&self) -> u32 {
            self.0
        }
    }

    impl Halve for Pole {
        fn halve(self) -> Self {
            Self(self.0.halve())
        }
    }

    pub trait Centre {
        fn centre(&self) -> u32;
    }

    impl Centre for Interval {
        fn centre(&self) -> u32 {
            self.low + self.size().halve()
        }
    }
}

use self::abroad::*;

#[device]
fn across_crates(a: u32, b: u32) -> [u32; 4] {
    let (interval, pole) = (Interval { low: a, high: a + b }, Pole(b).halve());
    [
        interval.centre(),
        interval.doubled(),
        pole.doubled(),
        fixture_renamed::sizes(&[pole, Pole(a)]),
    ]
}

agree! {
    methods_and_constants -> [f32; 6],
    impls_for_built_in_types -> [f32; 3],
    receivers_are_tried_in_rusts_order -> [u32; 5],
    associated_types_and_generic_traits -> [f32; 8],
    across_crates -> [u32; 4],
}

#[kernel(workgroup_size = S::ID * 8, instances(S = [Circle, Square]))]
fn areas<S: Shape + fmt::Debug + Element>(extra: S, shapes: &[S], y: &mut [f32]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] = shapes[i].area() + extra.area();
    }
}

#[test]
fn a_kernel_has_an_instance_for_each_impl() -> Result<(), Error> {
    let device = device_or_skip!();
    let mut y = device.zeros(2)?;
    let circles = device.upload(&[Circle(1.0), Circle(2.0)])?;
    areas::launch(&device, Grid::threads(2), Circle(1.0), &circles, &mut y)?;
    assert_eq!(y.to_vec()?, [6.0, 15.0]);
    let squares = device.upload(&[Square(1.0), Square(2.0)])?;
    areas::launch(&device, Grid::threads(2), Square(3.0), &squares, &mut y)?;
    assert_eq!(y.to_vec()?, [10.0, 13.0]);
    assert_eq!(areas::Bindings::<Square>::KERNEL.workgroup_size(), [16, 1, 1]);
    Ok(())
}
