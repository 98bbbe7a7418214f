use kernel_runtime::prelude::*;

#[device]
mod cells {
    #[derive(Clone, Copy)]
    pub struct Cell(pub f32);

    impl Cell {
        pub fn area(&self) -> f32 {
            self.0 * self.0
        }

        fn hidden(&self) -> f32 {
            self.0
        }
    }
}

use cells::Cell;

trait Shape: Sized {
    fn area(self) -> f32 {
        1.0
    }

    fn hidden(&self) -> f32 {
        1.0
    }
}

impl Shape for Cell {}

trait Mine {
    fn fract(&self) -> f32 {
        1.0
    }

    fn sqrt(&self) -> u32 {
        1
    }
}

impl Mine for f32 {}
impl Mine for u32 {}

trait Count {
    fn len(&self) -> usize {
        1
    }
}

impl Count for [f32; 2] {}

#[kernel(workgroup_size = 1)]
fn by_value_first(x: &mut [f32]) {
    x[0] = Cell(x[1]).area();
}

#[kernel(workgroup_size = 1)]
fn private(x: &mut [f32]) {
    x[0] = Cell(x[1]).hidden();
}

#[kernel(workgroup_size = 1)]
fn through_a_reference(x: &[f32], y: &mut [f32]) {
    y[0] = x.iter().map(|item| item.fract()).sum();
}

#[device]
fn in_a_macro(x: &f32) {
    assert!(x.fract() > 0.0);
}

#[device]
fn before_the_slice(pair: [f32; 2]) -> usize {
    pair.len()
}

#[device]
fn of_another_type(n: u32) -> u32 {
    n.sqrt()
}

fn main() {}
