//! Names that a user's items share with built-in ones, where the kernel must still build and mean
//! what Rust means. `tests/errors/fail/names_*.rs` has those where it must not build.

use std::ops::{Add, Mul, MulAssign};

use kernel_runtime::prelude::*;

use self::cells::{Cell, Pair};

#[device]
mod cells {
    use std::ops::{Add, Mul, MulAssign, Neg};

    #[derive(Clone, Copy, PartialEq)]
    pub struct Cell {
        pub side: f32,
    }

    impl Cell {
        pub const ZERO: Self = Self { side: 0.5 };

        pub fn area(&self) -> f32 {
            self.side * self.side
        }

        pub fn grow(&mut self) {
            self.side = self.side.max(1.0) + Self::ZERO.side;
        }

        /// No operator.
        #[allow(clippy::should_implement_trait)]
        pub fn add(self, other: Self) -> Self {
            Self { side: self.side - other.side }
        }
    }

    impl Add for Cell {
        type Output = Self;

        fn add(self, other: Self) -> Self::Output {
            Self { side: self.side.abs() + other.side }
        }
    }

    impl Mul<f32> for Cell {
        type Output = Self;

        fn mul(self, factor: f32) -> Self {
            Self { side: self.side * factor }
        }
    }

    impl MulAssign<f32> for Cell {
        fn mul_assign(&mut self, factor: f32) {
            self.side *= factor.abs();
        }
    }

    impl Mul<Cell> for f32 {
        type Output = Cell;

        fn mul(self, cell: Cell) -> Cell {
            Cell { side: self.floor() * cell.area() }
        }
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Pair<T, const N: usize>(pub [T; N]);

    impl Pair<u32, 2> {
        pub const ONE: Self = Self([1, 1]);
    }

    impl<const N: usize> Neg for &Pair<u32, N> {
        type Output = u32;

        fn neg(self) -> u32 {
            self.0.iter().sum()
        }
    }
}

/// Each member comes after the inherent one in rustc's order, or at the same step.
#[allow(dead_code)]
trait Later {
    const EPSILON: f32 = 9.0;
    const ZERO: f32 = 9.0;

    fn area(&self) -> f32 {
        9.0
    }

    fn grow(&mut self) {}

    fn fract(&mut self) -> f32 {
        9.0
    }

    fn sqrt(&self) -> f32 {
        9.0
    }
}

impl Later for Cell {}

mod later_for_floats {
    use super::*;

    #[allow(dead_code)]
    trait Later: Sized {
        const EPSILON: f32 = 9.0;

        fn floor(self) -> f32 {
            9.0
        }

        fn fract(&self) -> f32 {
            9.0
        }
    }

    impl Later for f32 {}

    #[device]
    pub fn inherent(x: f32) -> f32 {
        let floors: f32 = [x, 2.5].iter().map(|item| item.floor()).sum();
        x.fract() + floors + f32::floor(x) + f32::EPSILON
    }
}

#[device]
fn inherent_members_win_as_in_rust(a: u32, b: u32) -> [f32; 4] {
    let mut cell = Cell { side: a as f32 };
    let lent = &mut cell;
    lent.grow();
    let (through_mutable, shared) = (lent.area(), &cell);
    let zero = Cell::ZERO.side + f32::ZERO;
    [through_mutable, shared.area() + cell.area(), zero, later_for_floats::inherent(b as f32 / 4.0)]
}

#[device]
fn an_operator_is_not_the_method_of_its_name(a: u32, b: u32) -> [f32; 3] {
    let (x, y) = (Cell { side: a as f32 }, Cell { side: b as f32 });
    [(x + y).side, x.add(y).side, -&Pair([a, b]) as f32]
}

#[device]
fn halved<T: Mul<f32, Output = T>>(value: T) -> T {
    value * 0.5
}

#[device]
fn blend<T>(mut a: T, b: T, amount: f32) -> T
where
    T: Add<Output = T> + MulAssign<f32>,
    f32: Mul<T, Output = T>,
{
    a *= 0.25;
    a + 2.0 * (amount * b)
}

#[device]
fn bounds_give_operators_other_operands(a: u32, b: u32) -> [f32; 6] {
    let (x, y) = (a as f32, b as f32);
    let (cell, vector) = (Cell { side: x }, vec2(x, y));
    [
        halved(x),
        halved(vector).y,
        halved(cell).side,
        blend::<f32>(x, y, 3.0),
        blend::<Vec2<f32>>(vector, vector, y).x,
        blend::<Cell>(cell, cell, y).side,
    ]
}

#[device]
fn standard_members<T: Float, I: Number + Ord + Into<u32> + From<u8>>(x: &T, i: I) -> f32 {
    let whole: u32 = i.clamp(I::ONE, I::from(9)).max(I::default()).into();
    x.abs().min(<T as Number>::MAX).to_f32() + T::to_f32(T::ONE) + whole.to_f32()
}

#[device]
fn standard_traits_are_found(a: u32, b: u32) -> [f32; 3] {
    // The type of `most` is still open at the call.
    let mut most = 0.0;
    for value in [a as f32, b as f32] {
        most = most.max(value);
    }
    const LENGTH: usize = [1u8, 2, 3].len().div_ceil(2);
    let lanes: [f32; 2] = Vec2::from([most; LENGTH]).into();
    let is_one = matches!(Pair([a, 1]), Pair::ONE) || matches!(b, u32::ZERO | u32::MAX);
    [lanes[1], standard_members(&f16::from_f32(-1.5).abs(), a as u16), f32::from(is_one)]
}

#[device]
#[allow(unused_variables, non_upper_case_globals)]
fn shadowed<const N: u32>(a: u32) -> u32 {
    let twice = |x: u32| 2 * x;
    twice(N) + {
        const N: u32 = 100;

        fn twice(x: u32) -> u32 {
            3 * x
        }

        twice(a + N)
    }
}

#[device]
fn a_blocks_items_hide_what_is_outside(a: u32, b: u32) -> [u32; 2] {
    fn max(_: u32, _: u32) -> u32 {
        77
    }

    let standard = {
        use std::cmp::max;
        max(a, b)
    };
    [shadowed::<5>(a), standard + max(a, b)]
}

#[device]
mod slots {
    #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd)]
    #[repr(u32)]
    pub enum Slot {
        #[default]
        Empty = u32::MAX,
        Full = 2u32.pow(3),
    }

    /// Its derive needs an `impl` that is written by hand.
    #[derive(Copy)]
    pub struct Row(pub [u32; 2usize.pow(1)]);

    impl Clone for Row {
        fn clone(&self) -> Self {
            *self
        }
    }
}

#[device]
fn derives_keep_what_they_need(a: u32, b: u32) -> [u32; 3] {
    #[derive(Clone, Copy, Default)]
    enum Side {
        #[default]
        Left = 2isize.pow(2),
        Right,
    }

    let side = if a.is_multiple_of(2) { Side::Left } else { Side::Right };
    let slot = if a < b { slots::Slot::Empty } else { slots::Slot::Full };
    [side as u32, slot as u32, slots::Row([a, b]).0[1]]
}

mod aliases {
    use super::device;

    type Result<T, E = String> = std::result::Result<T, E>;
    type Option<T> = std::option::Option<T>;
    type Range<T = usize> = std::ops::Range<T>;

    #[device]
    pub fn halve(a: u32, b: u32) -> u32 {
        let (range, half): (Range<u32>, Option<u32>) = (a..b, Option::Some(a / 2));
        let result: Result<u32, u32> = if range.contains(&4) { Result::Ok(a) } else { Err(b) };
        result.unwrap_or(half.unwrap_or(0))
    }
}

#[device]
fn aliases_of_standard_types_are_those_types(a: u32, b: u32) -> u32 {
    aliases::halve(a, b)
}

#[device]
mod bounded {
    use std::ops::Neg;

    pub trait Real: Copy {}

    impl Real for f32 {}

    #[derive(Clone, Copy)]
    pub struct Wrapper<T>(pub T);

    impl<T: Real> Wrapper<T> {
        pub const ID: u32 = 10;

        pub const fn kind(self) -> u32 {
            Self::ID + 1
        }
    }

    impl Wrapper<u32> {
        pub const ID: u32 = 20;

        pub const fn kind(self) -> u32 {
            2
        }
    }

    impl Neg for Wrapper<u32> {
        type Output = u32;

        fn neg(self) -> u32 {
            3
        }
    }

    impl<T: Real> Neg for Wrapper<T> {
        type Output = u32;

        fn neg(self) -> u32 {
            4
        }
    }
}

#[device]
fn bounds_choose_among_impls(a: u32, b: u32) -> [u32; 8] {
    const KIND: u32 = bounded::Wrapper(1f32).kind();
    let (whole, real) = (bounded::Wrapper(a), bounded::Wrapper(b as f32));
    let is_id = matches!(whole.0, bounded::Wrapper::<f32>::ID) as u32;
    let by_path = bounded::Wrapper::<f32>::kind(real);
    [whole.kind(), real.kind(), -whole, -real, bounded::Wrapper::<u32>::ID, is_id, by_path, KIND]
}

macro_rules! in_own_loop {
    ($name:ident, $label:lifetime, $count:ident, $exit:expr) => {
        #[device]
        fn $name(a: u32, b: u32) -> u32 {
            let mut $count = 0;
            $label: for _ in 0..a {
                'outer: for _ in 0..b {
                    $count += 1;
                    if $count == 2 {
                        continue 'outer;
                    }
                    $exit;
                }
            }
            $count
        }
    };
}

in_own_loop!(a_macros_label_is_its_own, 'outer, count, if count > 4 { break 'outer });

agree! {
    derives_keep_what_they_need -> [u32; 3],
    aliases_of_standard_types_are_those_types -> u32,
    bounds_choose_among_impls -> [u32; 8],
    a_macros_label_is_its_own -> u32,
    inherent_members_win_as_in_rust -> [f32; 4],
    an_operator_is_not_the_method_of_its_name -> [f32; 3],
    bounds_give_operators_other_operands -> [f32; 6],
    standard_traits_are_found -> [f32; 3],
    a_blocks_items_hide_what_is_outside -> [u32; 2],
}
