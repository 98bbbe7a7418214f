//! Arrays, tuples, structs and enums as values.

use kernel_runtime::prelude::*;

#[device]
mod shapes {
    use std::ops::{Add, AddAssign, Mul, Neg};

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Complex {
        pub re: f32,
        pub im: f32,
    }

    impl Complex {
        pub const I: Self = Self::new(0.0, 1.0);

        pub const fn new(re: f32, im: f32) -> Self {
            Self { re, im }
        }

        pub fn norm(&self) -> f32 {
            self.re * self.re + self.im * self.im
        }

        pub fn conjugate(&mut self) {
            self.im = -self.im;
        }
    }

    impl Add for Complex {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self::new(self.re + other.re, self.im + other.im)
        }
    }

    impl AddAssign<f32> for Complex {
        fn add_assign(&mut self, other: f32) {
            self.re += other;
        }
    }

    impl Mul for Complex {
        type Output = Self;

        fn mul(self, Self { re, im }: Self) -> Self::Output {
            Self::new(self.re * re - self.im * im, self.re * im + self.im * re)
        }
    }

    impl Mul<Complex> for f32 {
        type Output = Complex;

        fn mul(self, other: Complex) -> Complex {
            Complex::new(self * other.re, self * other.im)
        }
    }

    impl Neg for Complex {
        type Output = Self;

        fn neg(self) -> Self {
            -1.0 * self
        }
    }

    pub struct Stack<T, const N: usize>(pub [T; N], pub usize);

    impl<T: Copy, const N: usize> Stack<T, N> {
        pub fn push(&mut self, value: T) {
            if self.1 < N {
                self.0[self.1] = value;
                self.1 += 1;
            }
        }

        pub fn pop(&mut self) -> Option<T> {
            self.1.checked_sub(1).map(|top| {
                self.1 = top;
                self.0[top]
            })
        }
    }

    #[derive(Clone, Copy, PartialEq)]
    pub enum Turn {
        Left = -1,
        Straight,
        Right = 5,
    }

    impl Turn {
        pub fn mirrored(self) -> Self {
            match self {
                Self::Left => Self::Right,
                Self::Right => Self::Left,
                other => other,
            }
        }
    }

    #[derive(Clone, Copy, PartialEq)]
    pub enum Shape {
        Point,
        Square(u32),
        Box { width: u32, height: f32 },
    }
}

use shapes::{Complex, Shape, Stack, Turn};

#[device]
fn structs_have_methods_and_operators(a: u32, b: u32) -> [f32; 4] {
    let mut z = Complex { im: b as f32, re: a as f32 };
    let w = if a > b { Complex { re: 2.0, ..z } } else { -z * Complex::I };
    z.conjugate();
    z += 0.5;
    let Complex { re, im: imaginary } = 2.0 * z + w * w;
    [re, imaginary, Complex::norm(&w), f32::from(w == Complex::new(2.0, 3.0))]
}

#[device]
fn generic_structs_hold_arrays(a: u32, b: u32) -> u32 {
    let mut stack = Stack([(0, false); 5], 0);
    for i in a..b {
        stack.push((i, i % 3 == 0));
    }
    let mut hash = 0;
    while let Some((value, is_marked)) = stack.pop() {
        hash = hash * 7 + if is_marked { 1 } else { value };
    }
    hash
}

#[device]
fn enums_cast_and_compare(a: u32, b: u32) -> [i32; 3] {
    let turn = [Turn::Left, Turn::Straight, Turn::Right][a as usize % 3];
    let other = if b > 5 { turn.mirrored() } else { Turn::Straight };
    [turn as i32, i32::from(other as u8), i32::from(turn == other)]
}

#[device]
fn enums_carry_fields(a: u32, b: u32) -> f32 {
    let mut shapes = [Shape::Point; 3];
    shapes[a as usize % 3] = Shape::Square(b);
    shapes[b as usize % 3] = Shape::Box { width: a, height: 0.5 };
    if let Shape::Square(side) = &mut shapes[1] {
        *side += 1;
    }
    match shapes[1] {
        Shape::Point => f32::from(shapes[0] == Shape::Square(2)),
        Shape::Square(side) => (side * side) as f32,
        Shape::Box { width: 1, .. } => -1.0,
        Shape::Box { width, height } => width as f32 * height,
    }
}

#[device]
fn arrays_nest(a: u32, b: u32) -> [[u32; 3]; 2] {
    let mut cube = [[[1; 3]; 2]; 4];
    let (i, j) = (a as usize, b as usize);
    cube[i % 4][j % 2][(i + j) % 3] = 9;
    cube[j % 4][i % 2] = core::array::from_fn(|k| k as u32 + a);
    cube[0] = cube[(i + 1) % 4];
    cube[j % 4][1][2] += u32::from(cube[0] == cube[2]) + cube[1].len() as u32;
    cube[j % 4].map(|row| row.map(|value| value * 2))
}

agree! {
    structs_have_methods_and_operators -> [f32; 4],
    generic_structs_hold_arrays -> u32,
    enums_cast_and_compare -> [i32; 3],
    enums_carry_fields -> f32,
    arrays_nest -> [[u32; 3]; 2],
}
