use kernel_runtime::prelude::*;

#[device]
mod wrappers {
    use std::ops::Neg;

    pub trait Real {}

    pub struct Wrapper<T, U>(pub T, pub U);

    impl<T: Real> Wrapper<T, u32> {
        pub const ID: u32 = 1;

        pub fn kind(self) -> u32 {
            1
        }
    }

    impl<T: Real> Neg for Wrapper<T, u32> {
        type Output = u32;

        fn neg(self) -> u32 {
            1
        }
    }
}

use wrappers::Wrapper;

impl Wrapper<u32, u32> {
    const ID: u32 = 2;

    fn kind(self) -> u32 {
        2
    }
}

impl std::ops::Neg for Wrapper<u32, u32> {
    type Output = u32;

    fn neg(self) -> u32 {
        2
    }
}

#[device]
fn members() -> u32 {
    Wrapper(1u32, 1u32).kind() + Wrapper::<u32, u32>::ID
}

#[kernel(workgroup_size = 1)]
fn operator(y: &mut [u32]) {
    y[0] = -Wrapper(y[0], y[1]);
}

fn main() {}
