//! Which `impl` of a trait serves a receiver or an operand.

use kernel_runtime::prelude::*;

#[device]
mod corners {
    use std::fmt::{self, LowerHex};
    use std::marker::PhantomData;
    use std::ops::{Index, IndexMut, Mul};

    use kernel_runtime::prelude::*;

    /// `Self` may be unsized here.
    pub trait Counter {
        const ZERO: Self;
        type Count;

        fn get(&self) -> Option<Self::Count>;

        fn set(&mut self, value: Option<Self::Count>);

        fn renew(&mut self) {
            self.set(self.get());
        }
    }

    pub struct Tally<T>(pub [u32; 2], pub PhantomData<T>);

    impl<T> Clone for Tally<T> {
        fn clone(&self) -> Self {
            *self
        }
    }

    impl<T> Copy for Tally<T> {}

    impl<T> Counter for Tally<T> {
        const ZERO: Self = Self([0; 2], PhantomData);
        type Count = u32;

        fn get(&self) -> Option<u32> {
            Some(self.0[0])
        }

        fn set(&mut self, value: Option<u32>) {
            self.0 = [value.unwrap_or(0) + 1, self.0[1]];
        }
    }

    impl<T> LowerHex for Tally<T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0[0].fmt(f)
        }
    }

    impl<T> Index<Axis> for Tally<T> {
        type Output = u32;

        fn index(&self, axis: Axis) -> &u32 {
            &self.0[axis]
        }
    }

    impl<T> IndexMut<Axis> for Tally<T> {
        fn index_mut(&mut self, axis: Axis) -> &mut u32 {
            self.0[0] += 100;
            &mut self.0[axis as usize]
        }
    }

    #[derive(Clone, Copy, PartialEq)]
    pub enum Axis {
        X,
        Y,
    }

    impl Index<Axis> for [u32] {
        type Output = u32;

        fn index(&self, axis: Axis) -> &u32 {
            &self[axis as usize]
        }
    }

    impl PartialEq<&Axis> for Axis {
        fn eq(&self, _: &&Axis) -> bool {
            false
        }
    }

    impl Mul<Axis> for f32 {
        type Output = Axis;

        fn mul(self, axis: Axis) -> Axis {
            if self > 3.0 { Axis::Y } else { axis }
        }
    }

    pub trait Way {
        fn way(self) -> u32;
    }

    impl Way for &u32 {
        fn way(self) -> u32 {
            1
        }
    }

    impl Way for &mut u32 {
        fn way(self) -> u32 {
            *self += 7;
            2
        }
    }

    pub trait Bump {
        fn bump(self);
    }

    impl Bump for &mut u32 {
        fn bump(self) {
            *self += 1;
        }
    }

    pub trait Kind {
        fn kind(&self) -> u32;
    }

    impl<E: Element> Kind for E {
        fn kind(&self) -> u32 {
            1
        }
    }

    impl Kind for Axis {
        fn kind(&self) -> u32 {
            2
        }
    }

    pub trait Size {
        fn size(&self) -> u32;
    }

    impl<T> Size for T {
        fn size(&self) -> u32 {
            1
        }
    }

    impl Size for [u32] {
        fn size(&self) -> u32 {
            2
        }
    }
}

#[device]
fn renewed<C: corners::Counter + Copy>(mut counter: C, is_reset: bool) -> C {
    if is_reset {
        counter = C::ZERO;
    }
    counter.renew();
    counter
}

#[device]
fn scaled<V>(factor: f32, value: V) -> V
where
    f32: std::ops::Mul<V, Output = V>,
{
    factor * value
}

#[device]
#[allow(clippy::op_ref, clippy::eq_op)]
fn references_and_bounds_choose_the_impl(a: u32, mut b: u32) -> [u32; 9] {
    use corners::{Bump, Kind, Size, Way};

    let axis = scaled(a as f32, corners::Axis::X);
    let mut tally = renewed(corners::Tally::<f32>([a, b], std::marker::PhantomData), a > b);
    tally[axis].bump();
    let mut pair = (a, b);
    let (first, _) = &mut pair;
    let ways = first.way() + 10 * (&a).way() + 100 * (&mut b).way();
    [
        tally.0[corners::Axis::X],
        tally[corners::Axis::Y],
        ways,
        pair.0 + b,
        u32::from(axis == &axis),
        u32::from(&axis == &axis),
        a.kind() + 10 * axis.kind(),
        tally.0.size(),
        tally.0[..].size(),
    ]
}

agree! {
    references_and_bounds_choose_the_impl -> [u32; 9],
}
