use kernel_runtime::prelude::*;

#[device]
mod shapes {
    pub trait Shape {
        const SIDES: u32 = 4;

        fn area(&self) -> f32 {
            1.0
        }
    }

    #[derive(Default, Clone)]
    pub struct Square<T>(pub T);

    impl<T> Shape for Square<T> {}

    pub struct Circle;

    impl Shape for Circle {}

    pub trait Sort {
        fn sort(&mut self) {}
    }

    impl Sort for [u32] {}
}

use shapes::{Shape, Sort, Square};

impl Square<u32> {
    const SIDES: u32 = 5;

    fn area(&self) -> f32 {
        2.0
    }

    fn default() -> Self {
        Self(1)
    }

    fn clone(&self) -> Self {
        Self(2)
    }
}

#[device]
fn hidden_by_inherent_members(square: Square<u32>, x: &mut [u32]) {
    square.area();
    square.clone();
    x[0] = Square::<u32>::SIDES + Square::<u32>::default().0;
    x.sort();
}

mod another_trait_in_scope {
    use super::shapes::Circle;

    trait Mine {
        fn area(&self) -> f32 {
            3.0
        }
    }

    impl Mine for Circle {}

    #[kernel_runtime::device]
    fn area(circle: Circle) -> f32 {
        circle.area()
    }
}

mod another_impl_on_the_host {
    #[kernel_runtime::device]
    mod sizes {
        pub struct Size(pub u32);

        impl From<u32> for Size {
            fn from(size: u32) -> Self {
                Self(size)
            }
        }
    }

    impl From<i32> for sizes::Size {
        fn from(_: i32) -> Self {
            Self(0)
        }
    }

    #[kernel_runtime::device]
    fn one() -> u32 {
        sizes::Size::from(1).0
    }
}

fn main() {}
