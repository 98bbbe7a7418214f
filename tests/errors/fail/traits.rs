use kernel_runtime::prelude::*;

#[device]
mod shapes {
    pub trait Shape {
        fn area(&self) -> f32;

        fn name(&self) -> &'static str {
            "shape"
        }

        fn depth(&self) -> u32 {
            1 + self.height()
        }

        fn height(&self) -> u32 {
            0
        }
    }

    pub trait Land {
        fn area(&self) -> f32 {
            2.0
        }
    }

    pub struct Square(pub f32);
    pub struct Line;
    pub struct Blob;

    impl Shape for Square {
        fn area(&self) -> f32 {
            Some(self.0).unwrap()
        }

        fn height(&self) -> u32 {
            self.depth()
        }
    }

    impl Shape for Blob {
        fn area(&self) -> f32 {
            1.0
        }
    }

    impl Land for Blob {}
}

use shapes::{Blob, Line, Shape, Square};

impl Shape for Line {
    fn area(&self) -> f32 {
        0.0
    }
}

#[device]
fn measure(shape: impl Shape) -> f32 {
    shape.area()
}

#[kernel(workgroup_size = 1)]
fn impl_on_the_host(y: &mut [f32]) {
    y[0] = measure(Line);
}

#[kernel(workgroup_size = 1)]
fn method_on_the_host(y: &mut [f32]) {
    y[0] = measure(Square(1.0));
}

#[device]
fn signature_on_the_host() {
    Blob.name();
}

#[kernel(workgroup_size = 1)]
fn recursion_through_a_trait(y: &mut [u32]) {
    y[0] = Square(1.0).depth();
}

#[device]
fn two_traits() -> f32 {
    Blob.area()
}

#[device]
fn dynamic(shape: &dyn Shape) -> impl Shape {
    use shapes::*;
    Square(shape.area())
}

#[device]
mod strict {
    pub struct Label;

    impl Label {
        #[device]
        pub fn length(&self) -> usize {
            vec![0].len()
        }
    }
}

fn main() {}
