use kernel_runtime::prelude::*;

#[device]
mod fast {
    pub const SLOTS: [usize; 2] = [0, 1];
    pub type Real = f32;

    pub struct Scale<T>(pub T);

    pub trait Step {
        fn step() -> f32 {
            1.0
        }
    }

    impl Step for f32 {}

    pub fn gelu(x: &[f32]) -> f32 {
        x[0]
    }
}

mod ops {
    pub use super::fast::*;

    pub const SLOTS: [usize; 2] = [0, 7];
    pub type Real = f64;

    pub struct Scale<T>(pub T);

    pub trait Step {
        fn step() -> f32 {
            2.0
        }
    }

    impl Step for f32 {}

    pub fn gelu(_: &[f32]) -> f32 {
        0.0
    }
}

use ops::{Real, SLOTS, Scale, Step, gelu};

#[kernel(workgroup_size = 1)]
fn hidden(y: &mut [f32]) {
    y[SLOTS[1]] = Scale(gelu(y)).0 + <f32 as Step>::step() + (y[0] as Real / 3.0) as f32;
}

fn main() {}
